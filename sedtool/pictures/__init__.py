"""Pictures of sound. The only place with matplotlib."""

PICTURE_SUFFIXES = (".png", ".svg")
