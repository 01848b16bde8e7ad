"""Finding recordings, and reading them as streams of samples."""
