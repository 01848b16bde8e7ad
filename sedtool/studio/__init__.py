"""The labeling config, and the live Label Studio project."""
