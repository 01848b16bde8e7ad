"""Label Studio's JSON, read and written here alone, for files and for the server."""
