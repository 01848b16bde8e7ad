"""The sweep over degradations, and its report."""
