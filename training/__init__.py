"""The recipe for the starter model and the sample recordings. See docs/starter.md."""
