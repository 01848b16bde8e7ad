import re

import librosa
import numpy as np
import pytest

from tests.conftest import SAMPLE_AUDIO
from tests.robustness.conftest import read, tone, write

READING = SAMPLE_AUDIO / "reading.wav"


@pytest.fixture
def exported(sedtool, tmp_path):
    def call(options, path=READING):
        sedtool("stft", path, *options.split(), "-o", tmp_path / "out.npz")
        with np.load(tmp_path / "out.npz") as arrays:
            return dict(arrays)

    return call


def assert_close(ours, theirs):
    assert ours.shape == theirs.shape
    assert np.abs(ours - theirs).max() <= 1e-5 * np.abs(theirs).max()


@pytest.mark.parametrize("window", ["rectangular", "hamming", "hann", "blackman"])
@pytest.mark.parametrize(("length", "hop", "n_fft"), [(512, 128, 512), (51, 20, 256), (400, 1000, 401)])
def test_the_transform_equals_librosas(exported, window, length, hop, n_fft):
    ours = exported(
        f"--window {window} --window-length {length} --hop {hop} --n-fft {n_fft} --values complex"
    )
    theirs = librosa.stft(read(READING), n_fft=n_fft, hop_length=hop, win_length=length, window=window)
    assert_close(ours["spectrogram"], theirs)
    assert ours["times_s"] == pytest.approx(librosa.times_like(theirs, sr=16_000, hop_length=hop))
    assert ours["frequencies_hz"] == pytest.approx(librosa.fft_frequencies(sr=16_000, n_fft=n_fft))


def test_magnitudes_of_a_band_and_a_stretch(exported):
    ours = exported("--fmin 1000 --fmax 2000 --start 2 --end 0:03.5")
    assert_close(ours["spectrogram"], np.abs(librosa.stft(read(READING)[32_000:56_000], n_fft=512))[32:65])
    assert (ours["frequencies_hz"][[0, -1]].tolist(), ours["times_s"][0]) == ([1000, 2000], 2)


def test_mel_bands_equal_librosas(exported):
    ours = exported("--mel-bands 40 --fmin 50 --fmax 7000 --window-length 25ms --hop 10ms")
    scale = {"n_mels": 40, "fmin": 50, "fmax": 7000}
    frames = {"n_fft": 512, "win_length": 400, "hop_length": 160}
    assert_close(
        ours["spectrogram"], librosa.feature.melspectrogram(y=read(READING), sr=16_000, **scale, **frames)
    )
    assert ours["frequencies_hz"] == pytest.approx(librosa.mel_frequencies(42, fmin=50, fmax=7000)[1:-1])


def test_a_short_window_leaves_no_mel_band_empty(exported):
    assert exported("--mel --preset wideband")["spectrogram"].max(axis=1).min() > 0


@pytest.mark.parametrize("method", ["pca", "zca", "std"])
@pytest.mark.parametrize("features", ["", "--mel-bands 64"])
def test_whitened_covariance_is_the_identity(exported, method, features):
    ours, plain = (
        exported(f"--whiten {method} {features}"),
        exported(f"--values db {features}")["spectrogram"],
    )
    whitened = ours["spectrogram"]
    expected = np.corrcoef(plain) if method == "std" else np.eye(len(plain))
    assert np.abs(np.cov(whitened) - expected).max() < 1e-3
    assert np.abs(whitened.mean(axis=1)).max() < 1e-4
    matrix = np.diag(ours["matrix"]) if method == "std" else ours["matrix"]
    assert_close(whitened, matrix @ (plain - ours["mean"][:, None]))
    assert np.allclose(matrix, matrix.T) == (method != "pca")


def test_components_are_the_strongest_and_epsilon_is_added_to_their_variance(exported):
    variances = np.linalg.svd(np.cov(exported("--values db")["spectrogram"]), compute_uv=False)[:12]
    whitened = exported("--components 12 --epsilon 500")["spectrogram"]
    assert np.abs(np.cov(whitened) - np.diag(variances / (variances + 500))).max() < 1e-4


def test_whitening_says_when_there_are_too_few_frames(sedtool, tmp_path):
    command = "stft", READING, "--end", 1, "--whiten", "zca", "-o", tmp_path / "out.npz"
    assert "132 of 257 directions" in sedtool(*command).err
    assert "--epsilon above 0" in sedtool(*command, "--epsilon", 0, code=2).err


def test_resolution_is_printed(sedtool):
    wide, narrow = sedtool("stft", READING, "--compare").out.splitlines()
    assert "time resolution 5.0 ms" in wide and "frequency resolution 200.0 Hz" in wide
    assert "time resolution 40.0 ms" in narrow and "frequency resolution 25.0 Hz" in narrow


def test_the_textbook_window_responses(sedtool):
    printed = sedtool("stft", "--response", "--window-length", 51, "--rate", 10_000).out
    found = {
        name: (float(hz), float(db)) for name, hz, db in re.findall(r"(\w+): .* (\S+) Hz.* (\S+) dB", printed)
    }
    assert found["rectangular"] == (196, -13.3)
    assert found["hamming"][0] == pytest.approx(2 * 196, rel=0.05) and found["hamming"][1] < -40
    assert "at 16,000 Hz" in sedtool("stft", READING, "--response").out


def test_a_folder_gives_the_same_bytes_as_each_file_alone(sedtool, tmp_path):
    write(tmp_path / "in/a/x.wav", tone())
    one = write(tmp_path / "in/b/x.wav", tone(0.0001))
    (tmp_path / "in/text.wav").write_text("no audio")
    sedtool("stft", tmp_path / "in", "--format", "npz", "--out-dir", tmp_path / "out", code=1)
    sedtool("stft", one, "-o", tmp_path / "one.npz")
    assert (tmp_path / "one.npz").read_bytes() == (tmp_path / "out/b/x.wav.npz").read_bytes()
    assert np.load(tmp_path / "out/a/x.wav.npz")["spectrogram"].shape == (257, 251)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o x.jpg", ".png"),
        ("--window kaiser", "choose from"),
        ("--window hann --window hamming", "--compare"),
        ("--window-length 1024 --n-fft 512", "the --n-fft"),
        ("--hop 0", "such as 512"),
        ("--fmin 9000", "nothing above 8000 Hz"),
        ("--mel --n-fft 64", "hold no FFT bin"),
        ("--whiten pca -o x.png", ".npz"),
        ("--compare -o x.npz", ".png"),
        ("--whiten zca --components 3 -o x.npz", "needs pca"),
        ("--components 999 -o x.npz", "only 257"),
        ("--start 99 -o x.png", "ends at 16.00 s"),
    ],
)
def test_mistakes_are_explained(sedtool, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    assert message in sedtool("stft", READING, *options.split(), code=2).err
    assert not list(tmp_path.iterdir())
