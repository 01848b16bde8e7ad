"""One thin module for each command: parse, call, print. Slow imports wait until a command runs."""
