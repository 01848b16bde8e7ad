"""The short-time Fourier transform, and features made from it."""
