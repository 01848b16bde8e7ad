"""From recordings to scores: the cache, or else decoding threads that feed the model."""
