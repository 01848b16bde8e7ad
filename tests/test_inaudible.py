"""What nobody can hear changes nothing, and what the model cannot hear is named."""

import av
import numpy as np
import pytest
import soundfile

from sedtool.audio.amr import decode_amr
from sedtool.audio.mono import load_mono
from tests.conftest import CASES, SAMPLE_AUDIO
from tests.sounds import RATE, STARTER, encode, noise, records, tone, write

EDGES = ("onset_s", "offset_s")
STREET = load_mono(SAMPLE_AUDIO / "street.ogg")


@pytest.fixture(params=["starter", "mn04"])
def detect(request, sedtool):
    model = STARTER if request.param == "starter" else request.getfixturevalue("mn04")
    return lambda *words: records(sedtool("detect", *words, *model, "--keep", "all", "--format", "jsonl"))


def spans(record, within_s=0.0):
    return [
        (e["label"], *(pytest.approx(e[edge], abs=within_s) if within_s else e[edge] for edge in EDGES))
        for e in record["events"]
    ]


def test_a_few_more_samples_of_faint_noise_are_no_event(detect, tmp_path):
    for extra in (0, 1, 64, 330, 640, 1000, 2700, 5200):
        write(tmp_path / f"{extra}.wav", noise(6, level=0.0003)[: 163_840 + extra])
    assert [record["events"] for record in detect(tmp_path)] == [[]] * 8


def test_an_offset_in_faint_noise_is_no_event(detect, tmp_path):
    for name, offset in (("none", 0), ("small", 0.003), ("drifting", np.linspace(0.05, 0.02, 5 * RATE))):
        write(tmp_path / f"{name}.flac", noise(5, level=0.001) + offset)
    assert [record["events"] for record in detect(tmp_path)] == [[]] * 3


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x + 0.1,
        lambda x: np.rint(x * 2**15),
        lambda x: x * 2**23,
        lambda x: x * 2**31,
        lambda x: np.column_stack([x + 0.2, x - 0.2]),
        lambda x: x[:, None] + np.outer(tone(len(x) / RATE, 50, level=0.4), (1, -1)),
    ],
    ids=["offset", "16 bits", "24 bits", "32 bits", "opposed offsets", "opposed hum"],
)
def test_the_events_are_those_of_the_clean_recording(detect, tmp_path, change):
    write(tmp_path / "a.wav", STREET, subtype="FLOAT")
    write(tmp_path / "b.wav", change(STREET), subtype="FLOAT")
    clean, changed = detect(tmp_path)
    assert spans(changed) == spans(clean, 0.011) != []


def test_plain_scores_the_samples_untouched(sedtool, tmp_path):
    write(tmp_path / "a.wav", noise(5, level=0.001), subtype="FLOAT")
    write(tmp_path / "b.wav", noise(5, level=0.001) + 0.003, subtype="FLOAT")

    def difference(*options):
        sedtool("detect", tmp_path, *STARTER, "--save-scores", tmp_path, *options)
        return np.abs(np.subtract(*(np.load(path)["scores"] for path in tmp_path.glob("*.npz")))).max()

    assert difference() < 1e-4 and difference("--plain") > 0.1


@pytest.mark.parametrize("gain", [1, 20])
def test_floats_past_full_scale_and_a_glitch_are_not_taken_for_integers(tmp_path, gain):
    samples = noise(5) * gain
    samples[31] = 30_000
    np.testing.assert_array_equal(load_mono(write(tmp_path / "x.wav", samples, subtype="FLOAT")), samples)


@pytest.mark.parametrize("hum", [0, 0.1])
def test_speech_in_one_channel_survives_opposed_offsets_and_hum(detect, tmp_path, hum):
    samples, rate = soundfile.read(CASES / "opposed-offsets" / "stereo.flac")
    buzz = np.outer(tone(4, 60, rate, hum) + tone(4, 180, rate, hum / 3), (1, -1))
    (record,) = detect(write(tmp_path / "x.flac", samples + buzz, rate))
    best = max(record["events"], key=lambda event: event["confidence"])
    assert (best["label"], best["onset_s"], best["offset_s"]) == (
        "Speech",
        *map(pytest.approx, (1, 4), [0.1] * 2),
    )


def test_an_opposed_sound_under_louder_common_hum_is_kept(tmp_path):
    samples = np.outer(tone(2, 1000, level=0.02), (1, -1)) + tone(2, 50)[:, None]
    assert load_mono(write(tmp_path / "x.wav", samples)) @ tone(2, 1000, level=1) / RATE > 0.015


def test_a_phones_silence_frames_are_time_and_no_damage(detect):
    for record in detect(CASES / "amr-silence-frames", "--label", "Speech"):
        assert (record["duration_s"], record["warnings"]) == (100, [])
        assert spans(record, 0.25) == [("Speech", 2, 4), ("Speech", 90, 92)]


def test_silence_frames_that_share_a_packet_with_speech():
    def decoded(frames_per_packet):
        with av.open(str(CASES / "amr-silence-frames" / "call.amr")) as file:
            frames, codec = list(map(bytes, file.demux())), file.streams.audio[0].codec_context
            groups = (frames[start : start + frames_per_packet] for start in range(0, 300, frames_per_packet))
            packets = (av.Packet(b"".join(group)) for group in groups)
            return np.hstack(
                [frame.to_ndarray() for packet in packets for frame in decode_amr(codec, packet)]
            )

    assert decoded(10).shape == (1, 48_000) and (decoded(10) == decoded(1)).all() and decoded(1).any()


def test_a_triggered_audiomoth_file_keeps_a_players_times_and_says_what_is_missing(detect):
    (record,) = detect(CASES / "audiomoth-triggered", "--label", "Glass")
    assert [event["onset_s"] for event in record["events"]] == pytest.approx([0.5, 3.016], abs=0.05)
    assert "left out 20.0 s" in record["warnings"][0]


def test_a_recording_above_the_models_hearing_is_named(detect, tmp_path):
    hiss = noise(1, rate=256_000, level=0.002)
    write(tmp_path / "bat.wav", hiss + 0.2 + tone(1, 45_000, 256_000), 256_000)
    write(tmp_path / "bird.wav", hiss + tone(1, 6000, 256_000), 256_000)
    write(tmp_path / "hiss.wav", hiss, 256_000)
    bat, *others = detect(tmp_path)
    assert bat["events"] == [] and "above 16 kHz" in bat["warnings"][0]
    assert [record["warnings"] for record in others] == [[], []]


def test_tags_that_are_not_utf_8_do_no_harm(tmp_path):
    path = encode(tmp_path / "x.flac", tone(1), "flac")
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"\xe9\xff\xfe!"))
    assert len(load_mono(path)) == RATE


def test_an_offset_does_not_raise_the_level_of_added_noise(sedtool, tmp_path):
    sedtool(
        "noise", write(tmp_path / "a.wav", tone(2, level=0.01) + 0.3), "--snr", 0, "-o", tmp_path / "b.wav"
    )
    added = soundfile.read(tmp_path / "b.wav")[0] - soundfile.read(tmp_path / "a.wav")[0]
    assert added.std() == pytest.approx(0.01 / 2**0.5, rel=0.02)
