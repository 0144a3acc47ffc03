"""`fcr evaluate`, from files to files."""
