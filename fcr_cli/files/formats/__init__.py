"""One file reads and writes each format of maps, annotations, tables and settings."""
