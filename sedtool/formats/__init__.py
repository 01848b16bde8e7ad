"""One module for each file format, read and written at the edge."""
