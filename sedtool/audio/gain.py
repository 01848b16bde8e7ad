"""How much to raise a quiet recording, so that a model hears it at the level that it was trained on."""

import numpy as np

from sedtool.records import Floats

_SLICE_S = 0.1
_LOUD_SLICES = 3  # a click is shorter, and must not set the level
_BACKGROUND_SHARE = 0.1
_SILENT_DB = -130
# Hiss must not be raised into a sound. The more that stands out of the background, the higher it may go.
_STEADY_DB, _DB_PER_DB_OF_CONTRAST = -52, 4
_FORGETTING_DB_PER_S = 0.05


class Gain:
    """Follows one recording. It remembers loud sounds for minutes, so the pauses between them stay quiet."""

    def __init__(self, rate_hz: int, usual_db: float) -> None:
        self._rate_hz, self._usual_db, self._loud_db = rate_hz, usual_db, -np.inf

    def next_db(self, samples: Floats) -> float:
        """For the recording's next stretch. It is never negative."""
        size = min(len(samples), round(_SLICE_S * self._rate_hz))
        slices = samples[: len(samples) // size * size].reshape(-1, size)
        powers = np.sort(np.vecdot(slices, slices)) / size
        levels_db = 10 * np.log10(powers[powers > 10 ** (_SILENT_DB / 10)])
        self._loud_db -= _FORGETTING_DB_PER_S * len(samples) / self._rate_hz
        if not len(levels_db):
            return 0.0
        self._loud_db = max(self._loud_db, float(levels_db[-_LOUD_SLICES:][0]))
        contrast_db = self._loud_db - float(levels_db[int(_BACKGROUND_SHARE * len(levels_db))])
        return max(
            0.0, min(self._usual_db, _STEADY_DB + _DB_PER_DB_OF_CONTRAST * contrast_db) - self._loud_db
        )
