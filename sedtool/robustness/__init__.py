"""Degrading recordings, looking at their spectra, and measuring where the labels break."""
