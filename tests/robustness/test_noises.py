import numpy as np
import pytest
from scipy import signal, stats

from sedtool.degradations.degradation import KINDS, NOISES, Degradation
from sedtool.degradations.degrade import degrade_samples
from tests.robustness.conftest import read, tone, write


def snr_db(clean, noisy):
    return 10 * np.log10(np.sum(clean**2) / np.sum((noisy - clean) ** 2))


@pytest.mark.parametrize("kind", [*NOISES, "pink,impulse"])
@pytest.mark.parametrize(("asked_db", "rate", "channels"), [(-20, 8000, 1), (10, 44_100, 2), (80, 16_000, 3)])
def test_the_snr_in_the_file_is_the_one_asked_for(degraded, tmp_path, kind, asked_db, rate, channels):
    source = ["--source", write(tmp_path / "hum.wav", tone(0.3, 22_050, 97), 22_050)] * (kind == "background")
    samples = np.outer(tone(1.37, rate), np.arange(1, channels + 1)).squeeze()
    clean, noisy, record = degraded(samples, "--kind", kind, "--snr", asked_db, *source, rate=rate)
    assert snr_db(clean, noisy) == pytest.approx(asked_db, abs=0.02)
    assert record["achieved_snr_db"] == pytest.approx(snr_db(clean, noisy), abs=0.02)


@pytest.mark.parametrize(("kind", "slope_db"), [("white", 0), ("gaussian", 0), ("pink", -3), ("brown", -6)])
def test_slope_for_each_octave(degraded, kind, slope_db):
    clean, noisy, _ = degraded(tone(20), "--kind", kind, "--snr", 0)
    hz, power = signal.welch(noisy - clean, 16_000, nperseg=4096)
    band = (hz > 40) & (hz < 7000)
    assert np.polyfit(np.log2(hz[band]), 10 * np.log10(power[band]), 1)[0] == pytest.approx(slope_db, abs=0.1)


@pytest.mark.parametrize(
    ("kind", "law"), [("white", stats.uniform), ("gaussian", stats.norm), ("pink", stats.norm)]
)
def test_distribution_and_independent_channels(degraded, kind, law):
    clean, noisy, _ = degraded(np.column_stack([tone(10)] * 2), "--kind", kind, "--snr", 0)
    noise = noisy - clean
    assert stats.kstest(noise.ravel(), law(*law.fit(noise.ravel())).cdf).statistic < 0.01
    assert abs(np.corrcoef(noise.T)[0, 1]) < 0.05


@pytest.mark.parametrize(("kind", "most_busy"), [("impulse", 0.01), ("transient", 0.5)])
def test_clicks_and_bursts_leave_most_of_the_recording_alone(degraded, kind, most_busy):
    clean, noisy, _ = degraded(tone(10), "--kind", kind, "--snr", 20)
    assert 0 < np.mean(np.abs(noisy - clean) > 1e-4) < most_busy


def test_bursts_come_from_the_folder(degraded, tmp_path):
    write(tmp_path / "bursts" / "beep.wav", np.pad(tone(0.2, 48_000, 3000), 100_000), 48_000)
    clean, noisy, _ = degraded(tone(5), "--kind", "transient", "--source", tmp_path / "bursts")
    hz, power = signal.welch(noisy - clean, 16_000)
    assert hz[power.argmax()] == 3000


def test_a_background_is_resampled_and_loops_without_clicks(degraded, tmp_path):
    source = write(tmp_path / "hum.wav", tone(0.525, 44_100, 50, 0.5) + 0.1, 44_100)  # ends on a crest
    clean, noisy, _ = degraded(tone(5), "--kind", "background", "--source", source, "--snr", 0)
    hz, power = signal.welch(noise := noisy - clean, 16_000, nperseg=3200)
    assert hz[power.argmax()] == 50
    assert np.abs(np.diff(noise)).max() < 0.04 * np.abs(noise).max()
    assert noise.reshape(-1, 1600).std(axis=1).min() > 0.3 * noise.std()


def test_a_chain_applies_in_order(degraded):
    def share_above_2_khz(kinds):
        _, noisy, record = degraded(tone(), "--kind", kinds, "--high", 1000, "--snr", 0)
        assert [step["kind"] for step in record["steps"]] == kinds.split(",")
        hz, power = signal.welch(noisy, 16_000)
        return power[hz > 2000].sum() / power.sum()

    assert share_above_2_khz("white,bandpass") < 1e-5
    assert share_above_2_khz("bandpass,white") == pytest.approx(0.375, abs=0.02)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("frames", [2, 700, 40_001])
def test_memory_gives_what_the_command_writes(degraded, tmp_path, kind, frames):
    sources = (write(tmp_path / "hum.wav", tone(0.3, hz=97)),) * (kind == "background")
    options = [word for source in sources for word in ("--source", source)]
    clean, _, record = degraded(tone(3)[:frames], "--kind", kind, "--seed", 5, *options)
    in_memory = degrade_samples(
        clean.astype(np.float32), 16_000, Degradation((kind,), backgrounds=sources), 5
    )
    assert np.abs(in_memory - read(record["output"])).max() <= 2**-15


def test_a_recording_too_long_for_memory_gives_the_same_file(degraded, monkeypatch):
    samples = np.column_stack([tone(40), tone(40, hz=300)])
    options = "--kind", "reverb,time-warp,brown,transient"
    _, in_memory, _ = degraded(samples, *options)
    monkeypatch.setattr("sedtool.audio.sound._MEMORY_SAMPLES", 1000)
    _, on_disk, _ = degraded(samples, *options)
    assert np.abs(on_disk - in_memory).max() <= 2**-14
