"""Training a model on a team's own annotations. `job.py` runs the steps."""
