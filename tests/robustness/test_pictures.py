import json
import shutil
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

from sedtool.pictures.pooling import pooled
from tests.conftest import SAMPLE_AUDIO
from tests.robustness.conftest import tone, write

STREET = SAMPLE_AUDIO / "street.ogg"


@pytest.fixture
def drawn(sedtool, tmp_path, monkeypatch):
    """Runs a command, checks that the picture's parts are inside it and apart, and gives its figure."""
    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda *a, **k: (figures.append(a[0]), save(*a, **k)))

    def call(*arguments):
        sedtool(*arguments, "-o", tmp_path / "out.png")
        assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
        figure = figures.pop()
        boxes = [part.get_tightbbox() for part in (*figure.axes, *figure.legends, *figure.texts)]
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
        return figure

    return call


def test_a_short_beep_shows_at_its_time_pitch_and_level_in_a_long_recording(drawn, tmp_path):
    samples = np.zeros(600 * 8000)
    samples[400 * 8000 :][:800] = tone(0.1, 8000, 1000, 0.1)
    axes = drawn("stft", write(tmp_path / "long.wav", samples, 8000)).axes[0]
    levels, (left, right, bottom, top) = axes.images[0].get_array(), axes.images[0].get_extent()
    row, column = np.unravel_index(levels.argmax(), levels.shape)
    assert levels.shape[1] <= axes.bbox.width
    assert left + (right - left) * (column + 0.5) / levels.shape[1] == pytest.approx(400, abs=1)
    assert bottom + (top - bottom) * (row + 0.5) / levels.shape[0] == pytest.approx(1000)
    assert levels.max() == pytest.approx(-20, abs=0.1)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Time (h:mm:ss)", "Frequency (Hz)")


@pytest.mark.parametrize(
    ("options", "titles"),
    [
        ("--compare --mel", ["wideband", "narrowband"]),
        ("--compare --window rectangular,hann,blackman", ["rectangular", "hann", "blackman"]),
        ("--response", ["Shape", "Frequency response"]),
    ],
)
def test_comparisons_have_a_titled_panel_each(drawn, options, titles):
    figure = drawn("stft", STREET, *options.split())
    shown = [axes.get_title() for axes in figure.axes if axes.get_title()]
    assert [text[: len(title)] for text, title in zip(shown, titles, strict=True)] == titles


def true_bars(figure):
    """For each lane in order, and each key of the legend that it uses, the bars' spans."""
    keys = [text.get_text() for text in figure.legends[0].texts]
    return {
        lane.get_ylabel(): {
            bars.get_label(): [tuple(bar.get_extents().intervalx.round(3)) for bar in bars.get_paths()]
            for bars in lane.collections
            if bars.get_label() in keys
        }
        for lane in figure.axes[2:]
    }


def test_plot_draws_every_true_label_whether_or_not_the_model_has_it(drawn, tmp_path):
    rows = ["file,Von,end,label", "street.ogg,1,6,siren", "street.ogg,2,3,Dog", "radio.mp3,0,1,Cat"]
    rows += [f"street.ogg,{n / 2},{n / 2 + 1},Call {n}" for n in range(13)] + ["street.ogg,7,8,"]
    (reference := tmp_path / "true.csv").write_text("\n".join(rows))
    options = "--reference", reference, "--column", "onset=Von", "--default-label", "Unnamed"
    shown = true_bars(drawn("plot", STREET, "--model", "starter", *options))
    true = {"Siren": (1, 6), "Dog": (2, 3), "Unnamed": (7, 8)} | {
        f"Call {n}": (n / 2, n / 2 + 1) for n in range(13)
    }
    assert {label: bars for label, bars in shown.items() if bars} == {
        label: {"Reference": [span]} for label, span in true.items()
    }
    assert shown["Speech"] == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Audiofilename,Starttime,Endtime,Dog\nstreet.ogg,1,2,POS\nstreet.ogg,3,4,UNK\nstreet.ogg,9,10,POS",
            {"Reference": [(1, 2)], "Unsure or not checked": [(3, 4)]},
        ),
        ("filename\tevent_labels\nstreet.ogg\tDog", {"Reference, without times": [(0, 5)]}),
    ],
)
def test_plot_shows_what_the_reference_leaves_open(drawn, tmp_path, text, expected):
    (reference := tmp_path / "true.csv").write_text(text)
    figure = drawn("plot", STREET, "--model", "starter", "--reference", reference, "--end", 5, "--top", 1)
    assert true_bars(figure) == {"Dog": expected}


def test_plot_needs_its_recording_in_the_reference_and_never_replaces_that(sedtool, tmp_path):
    (folder := tmp_path / "true").mkdir()
    shutil.copy(SAMPLE_AUDIO / "labels.tsv", folder)
    (link := tmp_path / "link.png").symlink_to(folder / "labels.tsv")
    for reference in (folder, folder / "labels.tsv"):
        plot = "plot", "--model", "starter", "--reference", reference
        assert "is one of the inputs" in sedtool(*plot, STREET, "-o", link, code=2).err
    assert "warning" not in sedtool(*plot, STREET, "-o", tmp_path / "a.png").err
    other = write(tmp_path / "other.wav", tone())
    assert "no recording is in the reference" in sedtool(*plot, other, "-o", tmp_path / "a.png", code=2).err


def test_plot_draws_the_events_that_detect_finds(drawn, sedtool):
    options = STREET, "--model", "starter", "--keep", "all", "--threshold", 0.3
    events = json.loads(sedtool("detect", *options, "--format", "jsonl").out)["events"]
    figure, shown = drawn("plot", *options), []
    for lane in figure.axes[2:]:
        assert lane.lines[0].get_ydata()[0] == 0.3
        label = lane.get_ylabel().replace("\n", " ")
        for bar in lane.collections[0].get_paths():
            shown.append((label, *bar.get_extents().intervalx.round(3)))
    assert events
    assert sorted(shown) == sorted((e["label"], *np.round([e["onset_s"], e["offset_s"]], 3)) for e in events)


def test_plot_zooms_every_panel(drawn):
    figure = drawn("plot", STREET, "--model", "starter", "--start", 8, "--end", "0:09.5", "--top", 16)
    assert [axes.get_xlim() for axes in figure.axes] == [(8, 9.5)] * 18
    assert figure.axes[2].get_ylabel() == "Speech"


@pytest.mark.parametrize("command", [("stft",), ("plot", "--model", "starter")])
@pytest.mark.parametrize("samples", [np.zeros(8000), np.array([0.5])])
def test_silence_and_a_single_sample_can_be_drawn(drawn, tmp_path, command, samples):
    assert drawn(*command, write(tmp_path / f"{'long ' * 45}.wav", samples)).axes


@pytest.mark.filterwarnings("error")
def test_an_svg_is_repeatable_and_its_title_stays_text(sedtool, tmp_path):
    path = shutil.copy(STREET, tmp_path / "$\\x$ --><script>鳥.ogg")
    for name in ("a.svg", "b.svg"):
        sedtool("stft", path, "-o", tmp_path / name)
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()
    assert not ElementTree.parse(tmp_path / "a.svg").findall(".//{*}script")


@pytest.mark.parametrize(
    ("options", "message"),
    [("--start 5 --end 4", "later --end"), ("--start 60", "ends at 12.00 s"), ("--end soon", "such as 1:30")],
)
def test_plot_explains_a_bad_span(sedtool, tmp_path, options, message):
    outcome = sedtool(
        "plot", STREET, "--model", "starter", *options.split(), "-o", tmp_path / "x.png", code=2
    )
    assert message in outcome.err and not list(tmp_path.iterdir())


def test_pooling_is_the_same_however_the_blocks_fall():
    values = np.random.default_rng(0).random((1000, 3), np.float32)
    blocks = np.split(values, [1, 7, 7, 333])
    assert (pooled(blocks, 1000, 50) == values.reshape(50, 20, 3).max(axis=1)).all()
