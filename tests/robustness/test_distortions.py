import numpy as np
import pytest
from scipy import signal
from scipy.interpolate import CubicSpline

from sedtool.audio.sound import Sound
from sedtool.degradations.degradation import Degradation
from sedtool.degradations.degrade import Degrader
from tests.robustness.conftest import tone, write


def clicks(frames, *places):
    samples = np.zeros(frames)
    samples[list(places)] = 0.5
    return samples


@pytest.mark.parametrize("rt60_s", [0.1, 0.5, 2.0])
def test_reverb_has_its_rt60_and_keeps_the_onset(degraded, rt60_s):
    _, wet, _ = degraded(clicks(64_000, 8000), "--kind", "reverb", "--rt60", rt60_s, subtype="PCM_24")
    assert np.flatnonzero(np.abs(wet) > 1e-5)[0] == np.abs(wet).argmax() == 8000
    remaining = np.cumsum(wet[::-1] ** 2)[::-1] / np.sum(wet**2)  # Schroeder's integral
    fitted = np.flatnonzero((remaining < 10**-0.5) & (remaining > 10**-3.5))
    slope_db = np.polyfit(fitted / 16_000, 10 * np.log10(remaining[fitted]), 1)[0]
    assert -60 / slope_db == pytest.approx(rt60_s, rel=0.03)


def test_an_impulse_response_loses_its_delay_even_if_an_echo_is_louder(degraded, tmp_path):
    taps = np.zeros(3000)
    taps[[900, 2500]] = 0.6, 0.8
    room = write(tmp_path / "room.wav", taps, subtype="FLOAT")
    samples = np.random.default_rng(0).uniform(-0.2, 0.2, (300_000, 2))
    clean, wet, _ = degraded(samples, "--kind", "reverb", "--impulse-response", room)
    assert np.abs(wet - signal.fftconvolve(clean, taps[900:, None])[: len(clean)]).max() < 2**-15


@pytest.mark.parametrize(
    ("options", "passed_hz"),
    [
        ((), {400, 3000}),
        (("--low", 1000), {3000, 6000}),
        (("--high", 500), {100, 400}),
        (("--low", 200, "--high", 20_000), {400, 3000, 6000}),
    ],
)
def test_bandpass_keeps_the_band_in_phase_and_nothing_else(degraded, options, passed_hz):
    _, filtered, _ = degraded(
        sum(tone(hz=hz) for hz in (100, 400, 3000, 6000)), "--kind", "bandpass", *options
    )
    assert np.abs(filtered - sum(tone(hz=hz) for hz in passed_hz))[4000:-4000].max() < 1e-4


def test_gain(degraded):
    clean, quiet, _ = degraded(tone(), "--kind", "gain", "--gain", -60)
    assert np.abs(quiet * 1000 - clean).max() < 1e-4


def test_magnitude_warp_follows_the_cubic_spline_through_its_knots(degraded):
    clean, warped, record = degraded(tone(40), "--kind", "magnitude-warp")
    spline = CubicSpline(np.linspace(0, 1, 4), record["steps"][0]["knots"])
    assert np.abs(warped - clean * spline(np.linspace(0, 1, len(clean)))).max() < 2**-15


def test_knots_have_mean_1_and_sigma_a_fifth():
    sound, warp = Sound([tone(0.01).astype(np.float32)[:, None]], 16_000), Degradation(("magnitude-warp",))
    knots = [Degrader(sound, seed)(warp).steps[0]["knots"] for seed in range(300)]
    assert (np.mean(knots), np.std(knots)) == pytest.approx((1, 0.2), abs=0.02)


def test_time_warp_plays_at_the_speed_of_its_spline(degraded):
    places = np.arange(8000, 80_000, 8000)
    _, warped, record = degraded(clicks(80_000, *places), "--kind", "time-warp")
    travelled = CubicSpline(np.linspace(0, 80_000, 4), record["steps"][0]["knots"]).antiderivative()
    found, _ = signal.find_peaks(warped, height=0.1, distance=500)
    assert np.abs(found - places).max() > 400
    assert travelled(found) * 80_000 / travelled(80_000) == pytest.approx(places, abs=16)


@pytest.mark.parametrize("seed", range(6))
def test_time_only_moves_forward_however_strong_the_warp(seed):
    ramp = np.linspace(0.1, 0.9, 64_000, dtype=np.float32)
    result = Degrader(Sound([ramp[:, None]], 16_000), seed)(Degradation(("time-warp",), sigma=1))
    assert (np.diff(result.mono()[3000:-3000:200]) > 0).all()
    for old_s in (1, 2, 3):
        moved = result.mono()[round(result.new_time_s(old_s) * 16_000)] / result.scale
        assert moved == pytest.approx(ramp[old_s * 16_000], abs=0.002)
