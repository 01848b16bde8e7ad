"""Recordings as they really come: any container, any channels, and damaged."""

import csv
import re
import struct

import librosa
import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from sedtool.audio.mono import load_mono, resample
from tests.sounds import RATE, STARTER, encode, noise, records, tone, write

CODECS = {
    "flac": "flac",
    "mp3": "libmp3lame",
    "m4a": "aac",
    "opus": "libopus",
    "webm": "libopus",
    "aac": "aac",
}


@pytest.fixture
def read(sedtool):
    def run(path, *arguments):
        outcome = sedtool("detect", path, *STARTER, "--format", "jsonl", *arguments)
        (record,) = records(outcome)
        assert all(warning in outcome.err for warning in record["warnings"])
        return record["duration_s"], " ".join(record["warnings"])

    return run


def test_every_shared_format_that_holds_audio_decodes(sedtool, data):
    with open(data / "formats" / "SOURCES.tsv") as file:
        facts = {row["filename"]: row["pyav"] for row in csv.DictReader(file, delimiter="\t")}
    outcome = sedtool(
        "detect", *(data / "formats" / name for name in facts), *STARTER, "--format", "jsonl", code=1
    )
    found = {record["recording"]: record for record in records(outcome)}
    silent = {"sample.oggtheora", "sample_640x360.mov", "issue-744.mp4"}
    assert facts.keys() - found.keys() == silent
    assert outcome.err.count("failed: ") == len(silent)
    for name, record in found.items():
        if stated := re.search(r"([\d.]+)s", facts[name].split("ch ")[-1]):
            # FFmpeg's releases differ in how much of an encoder's padding they trim.
            assert record["duration_s"] == pytest.approx(float(stated[1]), abs=0.01), name
    warned = {name for name, record in found.items() if record["warnings"]}
    assert warned == {"adts-mpeg4.aac", "female_scrub.spx", "ffmpeg-missing-chunksize.wav"}


def test_the_same_sound_in_any_container_or_rate_gives_the_same_events(sedtool, data, mn04, tmp_path):
    samples, rate = soundfile.read(data / "real" / "telephone_speech.wav", dtype="float32")
    at_48k = soxr.resample(samples, rate, 48_000)
    for suffix in ("flac", "mp3", "m4a", "opus"):
        encode(tmp_path / f"x.{suffix}", at_48k, CODECS[suffix], 48_000, 192_000)
    write(tmp_path / "x.wav", samples, rate)
    write(tmp_path / "x.aiff", np.column_stack([soxr.resample(samples, rate, 96_000)] * 2), 96_000)
    found = records(sedtool("detect", tmp_path, *mn04, "--label", "Speech", "--format", "jsonl"))
    spans = np.array([[(e["onset_s"], e["offset_s"]) for e in record["events"]] for record in found])
    assert spans.shape == (6, 1, 2)
    assert np.ptp(spans, axis=0).max() < 0.1


@pytest.mark.parametrize("suffix", ["wav", "mp3"])
def test_nothing_drifts_over_an_hour(tmp_path, suffix):
    rate = 11_025
    samples = np.zeros(3600 * rate, np.float32)
    samples[3599 * rate] = 0.9
    with soundfile.SoundFile(path := tmp_path / f"hour.{suffix}", "w", rate, 1) as file:
        for minute in samples.reshape(60, -1):
            file.write(minute)
    decoded = load_mono(path)
    assert len(decoded) == 3600 * RATE
    assert abs(decoded.argmax() - 3599 * RATE) <= 2


@settings(max_examples=25)
@given(
    rate=st.sampled_from([8000, 22_050, 44_100, 48_000]),
    length=st.integers(1, 20_000),
    block=st.integers(50, 5000),
)
def test_streamed_resampling_equals_librosas(rate, length, block):
    samples = noise(length / rate, rate=rate)
    streamed = np.concatenate(list(resample(np.split(samples, range(block, length, block)), rate, RATE)))
    np.testing.assert_allclose(streamed, librosa.resample(samples, orig_sr=rate, target_sr=RATE), atol=1e-6)


def test_mp3_has_no_faults_at_block_edges(tmp_path):
    path = encode(tmp_path / "x.mp3", tone(40), "libmp3lame")
    np.testing.assert_allclose(load_mono(path), soundfile.read(path)[0], atol=1e-4)


def test_ordinary_stereo_is_the_mean_as_in_librosa(tmp_path):
    samples = np.column_stack([noise(20, 1) + tone(20), 0.5 * noise(20, 2) + 0.2 * tone(20)])
    samples[: 3 * RATE, 1] = 0
    path = write(tmp_path / "x.wav", samples, subtype="FLOAT")
    np.testing.assert_allclose(load_mono(path), samples.mean(axis=1), atol=1e-6)


@pytest.mark.parametrize("gains", [(1, -1), (1, -0.8), (1, 1, -1, -1), (0,) * 31 + (1,)])
def test_the_mix_keeps_a_sound_that_the_mean_would_lose(tmp_path, gains):
    sound = np.concatenate([np.zeros(RATE), tone(1), np.zeros(RATE)])
    samples = np.outer(sound, gains) + noise(3, level=0.003)[:, None]
    mixed = load_mono(write(tmp_path / "x.wav", samples))
    assert mixed @ sound / (sound @ sound) > 0.45


def test_channel_picks_one_channel(sedtool, tmp_path):
    samples = np.column_stack([tone(2), noise(2)])
    write(tmp_path / "both.wav", samples)
    write(tmp_path / "second.wav", samples[:, 1])
    sedtool("detect", tmp_path / "both.wav", *STARTER, "--channel", 2, "--save-scores", tmp_path)
    sedtool("detect", tmp_path / "second.wav", *STARTER, "--save-scores", tmp_path)
    np.testing.assert_array_equal(*(np.load(path)["scores"] for path in tmp_path.glob("*.npz")))
    assert "no channel 3" in sedtool("detect", tmp_path / "both.wav", *STARTER, "--channel", 3, code=2).err


@pytest.mark.parametrize(
    "kind",
    [
        {"format": "WAV", "subtype": "PCM_24"},
        {"format": "WAV", "subtype": "PCM_16", "endian": "BIG"},
        {"format": "WAV", "subtype": "FLOAT"},
        {"format": "WAV", "subtype": "IMA_ADPCM"},
        {"format": "AIFF", "subtype": "PCM_16"},
    ],
    ids=lambda kind: "-".join(kind.values()),
)
@pytest.mark.parametrize(("share", "warning"), [(0, "no length"), (0.25, "only 1.0"), (2, "cut short")])
def test_a_header_with_the_wrong_length_loses_nothing(read, tmp_path, kind, share, warning):
    path = write(tmp_path / "x.wav", tone(4), **kind)
    expected = load_mono(path)
    raw = bytearray(path.read_bytes())
    field = raw.index(b"SSND" if kind["format"] == "AIFF" else b"data") + 4
    layout = "<I" if raw[:4] == b"RIFF" else ">I"
    struct.pack_into(layout, raw, field, int(struct.unpack_from(layout, raw, field)[0] * share))
    path.write_bytes(raw)
    duration_s, warnings = read(path)
    assert duration_s == len(expected) / RATE
    assert warning in warnings and f"{duration_s:.2f} s" in warnings
    np.testing.assert_allclose(load_mono(path), expected, atol=0.01)


def test_what_only_libsndfile_reads_is_read(read, tmp_path):
    assert read(write(tmp_path / "x.snd", tone(1), format="MAT5")) == (1, "")


def test_tags_after_the_samples_are_not_read_as_audio(read, tmp_path):
    path = write(tmp_path / "x.wav", tone(1))
    path.write_bytes(
        path.read_bytes() + b"guan" + struct.pack("<I", 501) + b"x" * 501 + b"\0TAG" + b" " * 125
    )
    assert read(path) == (1, "")


@pytest.mark.parametrize("suffix", ["wav", "rf64", "w64", "au", "caf", "ogg", *CODECS])
def test_a_file_cut_short_gives_what_it_holds_and_says_where_it_ends(read, tmp_path, suffix):
    path, samples = tmp_path / f"x.{suffix}", noise(20, rate=48_000)
    if suffix in CODECS:
        encode(
            path, samples, CODECS[suffix], 48_000, **({"movflags": "faststart"} if suffix == "m4a" else {})
        )
    else:
        write(path, samples, 48_000)
    assert read(path)[1] == ""
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 7])
    duration_s, warnings = read(path)
    assert 8.5 < duration_s < 10.5
    assert f"{duration_s:.2f} s" in warnings


@pytest.mark.parametrize("filler", [b"\0", b"\x55"])
@pytest.mark.parametrize("suffix", ["flac", "mp3", "m4a", "opus"])
def test_damage_in_the_middle_is_named_and_later_sounds_keep_their_time(read, tmp_path, suffix, filler):
    samples = noise(20, rate=48_000, level=0.02)
    samples[18 * 48_000 :][:4800] += tone(0.1, rate=48_000, level=0.8)
    path = encode(tmp_path / f"x.{suffix}", samples, CODECS[suffix], 48_000)
    raw = bytearray(path.read_bytes())
    raw[len(raw) // 2 : len(raw) // 2 + len(raw) // 20] = filler * (len(raw) // 20)
    path.write_bytes(raw)
    duration_s, warnings = read(path)
    assert duration_s == pytest.approx(20, abs=0.1)
    assert 8.5 < float(re.search(r"damaged or missing audio at ([\d.]+)-", warnings)[1]) < 10.5
    assert 14 + np.argmax(load_mono(path)[14 * RATE :] > 0.4) / RATE == pytest.approx(18, abs=0.1)


@pytest.mark.parametrize(("suffix", "second_rate"), [("mp3", 44_100), ("mp3", 48_000), ("opus", 48_000)])
def test_files_joined_end_to_end_are_read_whole(read, tmp_path, suffix, second_rate):
    first = encode(tmp_path / f"a.{suffix}", tone(3, rate=48_000), CODECS[suffix], 48_000)
    second = encode(tmp_path / f"b.{suffix}", tone(5, rate=second_rate), CODECS[suffix], second_rate)
    first.write_bytes(first.read_bytes() + second.read_bytes())
    assert read(first)[0] == pytest.approx(8, abs=0.2)


def test_nan_samples_are_named_and_never_reach_the_output(read, tmp_path):
    samples = noise(3)
    samples[RATE : RATE + 3200] = [np.nan, np.inf, -np.inf, 1e30] * 800
    _, warnings = read(write(tmp_path / "x.wav", samples, subtype="FLOAT"), "--save-scores", tmp_path)
    assert "NaN or infinite samples within 1.00-1.10 s" in warnings
    assert np.isfinite(np.load(tmp_path / "x.wav.npz")["scores"]).all()


def test_unreadable_files_fail_alone_each_with_its_cause(sedtool, tmp_path):
    write(tmp_path / "good.wav", np.zeros(RATE))
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.mp3").write_text("not audio " * 100)
    (tmp_path / "dangling.wav").symlink_to(tmp_path / "gone")
    write(tmp_path / "header.wav", np.zeros(0))
    write(tmp_path / "nan.wav", np.full(100, np.nan), subtype="FLOAT")
    write(tmp_path / "slow.wav", np.zeros(100), rate=1)
    write(tmp_path / "wide.wav", np.zeros((10, 300)))
    with open(write(tmp_path / "long.wav", np.zeros(100), rate=100, subtype="PCM_U8"), "r+b") as file:
        file.truncate(169 * 3600 * 100)
    outcome = sedtool("detect", tmp_path, *STARTER, "--format", "jsonl", code=1)
    assert [(record["recording"], record["events"]) for record in records(outcome)] == [("good.wav", [])]
    causes = {"empty.wav": "is empty", "text.mp3": "not audio", "dangling.wav": "No such file"}
    causes |= {"header.wav": "no samples", "nan.wav": "NaN", "slow.wav": "rate", "wide.wav": "channels"}
    for name, cause in (causes | {"long.wav": "168 hours"}).items():
        assert re.search(f"failed: .*{name}: .*{cause}", outcome.err), name
