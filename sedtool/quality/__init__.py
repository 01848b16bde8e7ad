"""Measuring detections against reference labels, tuning thresholds on them, and auditing them."""
