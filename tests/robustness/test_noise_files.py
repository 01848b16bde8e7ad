import json
import os
import shutil

import numpy as np
import pytest
import soundfile

from tests.conftest import SAMPLE_AUDIO, spawn
from tests.robustness.conftest import read, tone, write


def test_the_seed_and_the_recording_alone_fix_the_noise(sedtool, tmp_path):
    for name, hz in (("a/x.wav", 300), ("b/x.wav", 400), ("c.wav", 500)):
        write(tmp_path / "in" / name, tone(hz=hz))
    lines = sedtool("noise", tmp_path / "in", "--seed", 3, "--out-dir", tmp_path / "all").out.splitlines()
    assert [json.loads(line)["recording"] for line in lines] == ["a/x.wav", "b/x.wav", "c.wav"]
    renamed = shutil.copy(tmp_path / "in/b/x.wav", tmp_path / "renamed.wav")
    for seed, same in ((3, True), (4, False)):
        sedtool("noise", renamed, "--seed", seed, "-o", tmp_path / "one.wav")
        assert ((tmp_path / "one.wav").read_bytes() == (tmp_path / "all/b/x.wav").read_bytes()) == same
    noises = [read(tmp_path / "all" / name) - read(tmp_path / "in" / name) for name in ("a/x.wav", "c.wav")]
    assert abs(np.corrcoef(noises)[0, 1]) < 0.05


def test_every_format_keeps_its_rate_channels_and_length(sedtool, tmp_path):
    lines = sedtool("noise", SAMPLE_AUDIO, "--out-dir", tmp_path).out.splitlines()
    assert {path.name for path in tmp_path.iterdir()} >= {"breaking_glass.flac", "street.ogg.wav"}
    for record in map(json.loads, lines):
        before, after = soundfile.info(record["path"]), soundfile.info(record["output"])
        assert (after.samplerate, after.channels) == (before.samplerate, before.channels)
        assert after.frames == before.frames


@pytest.mark.parametrize(
    ("subtype", "snr", "written"),
    [("PCM_16", 10, "PCM_16"), ("PCM_24", 10, "PCM_24"), ("PCM_16", 60, "PCM_24")],
)
def test_the_depth_is_as_fine_as_the_input_and_the_noise_need(degraded, subtype, snr, written):
    *_, record = degraded(tone(), "--snr", snr, subtype=subtype)
    assert soundfile.info(record["output"]).subtype == written


def test_a_mix_that_would_clip_is_scaled_and_says_so(sedtool, tmp_path):
    loud = write(tmp_path / "loud.wav", tone(level=0.99))
    outcome = sedtool("noise", loud, "--kind", "gaussian", "--snr", 0, "-q", "-o", tmp_path / "out.flac")
    assert "to avoid clipping" in outcome.err and json.loads(outcome.out)["scale"] < 0.5
    assert np.sum(np.abs(read(tmp_path / "out.flac")) > 0.9999) == 1


@pytest.mark.parametrize("level", [0, 0.25])
def test_silence_and_damage_fail_alone(sedtool, tmp_path, level):
    write(tmp_path / "in/good.wav", tone())
    silent = write(tmp_path / "in/silent.wav", np.full(8000, float(level)))
    (tmp_path / "in/text.wav").write_text("no audio")
    outcome = sedtool("noise", tmp_path / "in", "--out-dir", tmp_path / "out", code=1)
    assert "silent.wav: it is silent" in outcome.err and "text.wav" in outcome.err
    assert sorted(os.listdir(tmp_path / "out")) == [".sedtool", "good.wav"]
    sedtool("noise", silent, "--kind", "gain", "-o", tmp_path / "none.wav", code=2)
    assert not (tmp_path / "none.wav").exists()


@pytest.mark.parametrize(
    "options",
    [
        "-o in/a.wav",
        "--out-dir in",
        "--out-dir link",
        "-o hard.wav",
        "--kind background --source b.wav -o b.wav",
    ],
)
def test_no_input_is_overwritten(sedtool, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    inputs = {path: write(path, tone()).read_bytes() for path in (tmp_path / "in/a.wav", tmp_path / "b.wav")}
    os.symlink("in", "link")
    os.link("in/a.wav", "hard.wav")
    assert "one of the inputs" in sedtool("noise", "in", *options.split(), code=2).err
    assert all(path.read_bytes() == before for path, before in inputs.items())


def test_an_input_left_for_another_run_is_not_overwritten(sedtool, tmp_path):
    os.utime(write(tmp_path / "a.wav", tone()), (0, 0))
    write(tmp_path / "new/a.wav", tone())
    outcome = sedtool("noise", tmp_path, "--settle", 3600, "--out-dir", tmp_path / "new", code=2)
    assert "one of the inputs" in outcome.err


def test_two_recordings_never_share_an_output(sedtool, tmp_path):
    write(tmp_path / "in/a.ogg", tone(), subtype="VORBIS")
    write(tmp_path / "in/a.ogg.wav", tone())
    assert "would both" in sedtool("noise", tmp_path / "in", "--out-dir", tmp_path / "out", code=2).err
    assert "--out-dir" in sedtool("noise", tmp_path / "in", "-o", tmp_path / "out.wav", code=2).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--out-dir"),
        ("-o x.mp3", ".flac"),
        ("-o x.wav --kind purple", "choose from"),
        ("-o x.wav --snr nan", "--snr is nan"),
        ("-o x.wav --rt60 1", "--kind reverb"),
        ("-o x.wav --kind background", "--source"),
        ("-o x.wav --kind background --source silent.wav", "silent.wav: it is silent"),
        ("-o x.wav --kind background --source missing", "missing"),
        ("-o x.wav --kind bandpass --low 900 --high 800", "lower --low"),
        ("-o x.wav --kind bandpass --low 9000", "nothing above 8000 Hz"),
    ],
)
def test_mistakes_are_explained(sedtool, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "silent.wav", np.zeros(100))
    assert message in sedtool("noise", write(tmp_path / "a.wav", tone()), *options.split(), code=2).err
    assert sorted(os.listdir()) == ["a.wav", "silent.wav"]


@pytest.mark.parametrize("suffix", [".wav", ".flac"])
def test_a_write_that_fails_leaves_the_old_file(sedtool, tmp_path, suffix):
    resource = pytest.importorskip("resource")
    (output := tmp_path / f"out{suffix}").write_text("old")
    source = write(tmp_path / "a.wav", tone())
    sedtool("noise", source, "-o", whole := tmp_path / f"whole{suffix}")
    for most_bytes in (whole.stat().st_size - 10, 1000):
        limit = lambda most=most_bytes: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))  # noqa: E731
        assert "cannot write" in spawn("noise", source, "-o", output, code=2, preexec_fn=limit).err
        assert output.read_text() == "old"


@pytest.mark.parametrize(
    "options", ["noise --kind reverb,pink,time-warp -o x.wav", "stft --mel --whiten zca -o x.npz"]
)
def test_nothing_slow_is_imported(tmp_path, options):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    listing = spawn(*options.split(), SAMPLE_AUDIO / "reading.wav", env=environment, cwd=tmp_path).err
    imported = {line.rpartition("| ")[2].strip() for line in listing.splitlines()}
    assert imported & {"numpy", "torch", "librosa", "matplotlib", "scipy"} == {"numpy"}
