"""A fixed sound on which to compare precisions. It varies, so that many labels leave zero."""

import numpy as np

from sedtool.records import Floats

_PART_S = 1.25


def probe_samples(rate_hz: int) -> Floats:
    noise = np.random.RandomState(0)  # unlike the newer generator, its stream is promised never to change
    t = np.arange(round(_PART_S * rate_hz)) / rate_hz

    def wave(hz: float) -> np.ndarray:
        return np.sin(2 * np.pi * hz * t)

    def voiced(pitch_hz: np.ndarray, formants_hz: list[np.ndarray | float]) -> np.ndarray:
        phase = 2 * np.pi * np.cumsum(pitch_hz) / rate_hz
        peaks = (sum(1 / (1 + ((k * pitch_hz - f) / 120) ** 2) for f in formants_hz) for k in range(1, 25))
        return np.asarray(sum(gain * np.sin(k * phase) for k, gain in enumerate(peaks, start=1)))

    hiss = noise.standard_normal(len(t))
    parts = [
        voiced(130 + 25 * wave(1.7), [550 + 200 * wave(3), 1500 + 500 * wave(2.3), 2600]) * (1 + wave(4)),
        np.sum([wave(hz * k) / k**2 for hz in (262, 330, 392) for k in (1, 2, 3)], axis=0)
        * np.exp(-4 * (t % 0.4)),
        voiced(900 + 300 * wave(2.5), [900, 1800]),
        hiss * np.exp(-30 * (t % 0.25)),
        wave(2000) * (wave(4) > 0),
        voiced(45 + 10 * t, [150, 600]) + np.convolve(hiss, np.ones(40) / 10, "same"),
        np.sin(2 * np.pi * (3000 + 12_000 * (t % 0.15)) * (t % 0.15)) * (t % 0.3 < 0.15),
        hiss,
    ]
    sounds = np.concatenate([0.3 * part / np.abs(part).max() for part in parts])
    return np.asarray(sounds + 0.001 * noise.standard_normal(len(sounds)), np.float32)
