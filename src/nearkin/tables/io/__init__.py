"""Reading and writing the file formats."""
