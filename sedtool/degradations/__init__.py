"""Seeded noises, filters and warps."""
