"""One module for each format that results are written in."""
