"""Giving a clip the surroundings that a sound has in a recording: the base and the bands both need them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sedtool.records import FRAME_S, Levels, Numbers, Span

_SURROUND_S, _FADE_S, _WINDOW_S = 0.96, 0.004, 0.008
_QUIET_SHARE, _MEAN_OVER_QUIET = 0.25, 3.5  # a noise's mean power against that quantile of it
_FLOOR_SHARE, _FLOOR_LIFT = 0.3, 4  # likewise for its levels, in their steps
# A steady peak that is narrower than this is the sound, and not its background.
_WIDEST_SOUND_HZ, _WIDEST_SOUND_BANDS = 4000, 21
# A clip is trimmed to the sound in it, if that stands out, and has quiet on both sides or much on one.
_LEAST_PEAK_DB, _SOUND_SHARE, _LONGEST_PAUSE_S = 12, 0.3, 0.3
_LEAST_QUIET_S, _MUCH_QUIET_S, _MUCH_QUIET_SHARE = 0.05, 0.75, 0.75


def surrounded(clip: Numbers, rate_hz: int) -> tuple[Numbers, Span]:
    """The clip with noise like its own background before and after it, and where its sound then lies."""
    size, margin = round(_WINDOW_S * rate_hz), round(_SURROUND_S * rate_hz)
    frames = sliding_window_view(np.pad(clip, (0, max(0, size - len(clip)))), size)[:: size // 2]
    window = np.hanning(size)
    power = np.abs(np.fft.rfft(frames * window)) ** 2 / np.square(window).sum()
    quiet = np.log(np.quantile(power, _QUIET_SHARE, axis=0) * _MEAN_OVER_QUIET + 1e-14)
    floor = _opened(_nearby(quiet, 2).mean(axis=1), round(_WIDEST_SOUND_HZ * _WINDOW_S / 2))
    spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal(length := len(clip) + 2 * margin))
    gains = np.exp(np.interp(np.linspace(0, 1, len(spectrum)), np.linspace(0, 1, len(floor)), floor) / 2)
    samples = np.fft.irfft(spectrum * gains, length).astype(np.float32)
    fade = np.minimum(1, np.minimum(places := np.arange(len(clip)), places[::-1]) / (_FADE_S * rate_hz))
    samples[margin:-margin] += fade * (clip - samples[margin:-margin])
    start_s, end_s = _sound(power / np.exp(quiet), len(clip) / rate_hz)
    return samples, (_SURROUND_S + start_s, _SURROUND_S + end_s)


def with_own_floor(levels: Levels, usual_floor: Numbers) -> Levels:
    """A surrounded clip's levels, with its own background in place of the noise, which is rougher."""
    first = round(_SURROUND_S / FRAME_S)
    stop = max(first + 1, len(levels) - first)
    quiet = np.quantile(levels[first:stop], _FLOOR_SHARE, axis=0) - usual_floor
    floor = np.minimum(
        usual_floor + _opened(quiet, _WIDEST_SOUND_BANDS // 2) + _FLOOR_LIFT,
        np.median(levels[first:stop], axis=0),
    )
    evened = np.tile(floor.round().clip(0, 255).astype(np.uint8), (len(levels), 1))
    evened[first:stop] = levels[first:stop]
    return evened


def _sound(over_quiet: Numbers, length_s: float) -> Span:
    strongest = np.sort(over_quiet, axis=1)[:, -over_quiet.shape[1] // 8 :].mean(axis=1)
    level_db, frame_s = 10 * np.log10(_nearby(strongest, 2).mean(axis=1) + 1e-9), length_s / len(over_quiet)
    level_db = level_db - np.quantile(level_db, _QUIET_SHARE)
    if level_db.max() < _LEAST_PEAK_DB:
        return 0, length_s
    loud = np.flatnonzero(level_db > _SOUND_SHARE * level_db.max())
    runs = np.split(loud, np.flatnonzero(np.diff(loud) * frame_s > _LONGEST_PAUSE_S) + 1)
    run = max(runs, key=lambda run: level_db[run].max())
    start_s, end_s = float(run[0] * frame_s), float((run[-1] + 1) * frame_s)
    has_margins = min(loud[0] * frame_s, length_s - (loud[-1] + 1) * frame_s) >= _LEAST_QUIET_S
    is_mostly_quiet = length_s - len(loud) * frame_s > max(_MUCH_QUIET_S, _MUCH_QUIET_SHARE * length_s)
    return (start_s, end_s) if has_margins or is_mostly_quiet else (0, length_s)


def _opened(values: Numbers, reach: int) -> Numbers:
    """Without its peaks, and with its slopes and edges."""
    return np.asarray(_nearby(_nearby(values, reach).min(axis=1), reach).max(axis=1))


def _nearby(values: Numbers, reach: int) -> Numbers:
    return sliding_window_view(np.pad(values, reach, mode="edge"), 2 * reach + 1)
