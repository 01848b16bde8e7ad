"""The time grid that every model shares."""

RATE_HZ = 32_000
FFT_SAMPLES = 1024
HOP_SAMPLES = 320
FRAME_S = HOP_SAMPLES / RATE_HZ

# The coarse spectrogram that travels with the scores: one byte for each frame and band.
LEVEL_BANDS = 64
LEVEL_FLOOR_DB = -100.0
LEVEL_STEP_DB = 2 / 3
