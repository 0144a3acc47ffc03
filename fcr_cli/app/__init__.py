"""`fcr label`: a local server, and the page on which a folder is marked."""
