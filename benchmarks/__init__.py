"""Benchmarks: whole processes, run in turn, compared as ratios within one run."""
