"""Numbers that tell stored results from those that today's code would give."""

# Raise when decoding or a network gives other scores, or the cache's layout changes.
SCORES_REVISION = 2
# Raise when the same scores and settings give other events.
EVENTS_REVISION = 2
# Raise when the same annotations and options train another model, so that `train` makes it again.
TRAINING_REVISION = 2
SEARCH_REVISION = 1  # raise it when the same examples and audio would give other hits
