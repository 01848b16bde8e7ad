"""DTW and DBA against dtaidistance, and the training events that are made with them."""

import numpy as np
import pytest
from dtaidistance import dtw_barycenter, dtw_ndim

from sedtool.learning.augment import dba, gan, guided
from sedtool.learning.bands import agreeing_bands
from sedtool.learning.summary import remarks
from sedtool.learning.warping import align, barycentre
from sedtool.models.catalogue import model_spec
from tests.learning.conftest import limit_steps


def walks(seed, count=6, steps=20, features=3):
    return np.random.default_rng(seed).normal(size=(count, steps, features)).cumsum(axis=1)


@pytest.mark.parametrize("band", [0, 1, 4, 30])
@pytest.mark.parametrize("seed", range(3))
def test_distances_and_paths_equal_dtaidistances(seed, band):
    series, targets = walks(seed), walks(seed + 10)
    for one, target, distance, path in zip(series, targets, *align(series, targets, band), strict=True):
        assert distance == pytest.approx(dtw_ndim.distance(target, one, window=band + 1))
        assert list(map(tuple, np.argwhere(path))) == dtw_ndim.warping_path(target, one, window=band + 1)


@pytest.mark.parametrize("weights", [None, (3, 1, 1, 2, 1, 1)])
@pytest.mark.parametrize("band", [2, 30])
def test_barycentres_equal_dtaidistances(band, weights):
    series = walks(band)
    repeated, expected = np.repeat(series, weights or 1, axis=0), series[0]
    for _ in range(5):
        expected = dtw_barycenter.dba(list(repeated), expected, window=band + 1)
    assert barycentre(series, band, weights and np.array(weights), series[0]) == pytest.approx(
        np.array(expected)
    )


def test_bands_are_kept_where_the_examples_rise_and_fall_together():
    rng = np.random.default_rng(0)
    excess = rng.uniform(0, 3, (8, 8, 64))
    excess[:, 1:-1, 20:30] += 30
    excess[np.arange(8), rng.permutation(8), 45:55] += 200  # louder, but at another time in each
    kept = np.flatnonzero(agreeing_bands(excess))
    assert set(range(20, 30)) <= set(kept) <= set(range(18, 32))


def test_dba_weighs_an_event_a_half_and_two_of_its_five_nearest_much(monkeypatch):
    events, weighed = np.arange(9.0)[:, None, None] ** 2 * np.ones((9, 32, 2)), []
    monkeypatch.setattr(dba, "barycentre", lambda _, __, weights, start: weighed.append(weights))
    for made, weights in zip(
        list(dba.make({"a": events}, 20, np.random.default_rng(0))), weighed, strict=True
    ):
        nearest = np.abs(events - events[made.number])[:, 0, 0].argsort(kind="stable")[1:6]
        assert sorted(weights) == pytest.approx([0.2 / 6] * 6 + [0.15, 0.15, 0.5])
        assert weights[made.number] == 0.5 and set(np.flatnonzero(np.isclose(weights, 0.15))) < set(nearest)


def bump(middle, height=1.0):
    return height * np.exp(-(((np.arange(32.0) - middle) / 2) ** 2))[:, None]


def test_guided_warping_gives_an_event_the_timing_of_the_most_telling_one():
    own = np.stack([bump(15, 1.0), bump(15, 1.2), bump(15, 1.1)])
    assert np.array_equal(guided.teacher(own, [bump(15, 0.1)]), own[1])
    assert np.array_equal(guided.teacher(own, []), own[2])
    for _, number, made in guided.make(
        {"a": np.stack([bump(14), bump(17, 0.9)])}, 6, np.random.default_rng(0)
    ):
        assert made.argmax() == (17, 14)[number] and made.max() == pytest.approx((1, 0.9)[number], abs=0.12)


def test_generated_events_are_used_only_if_they_lie_where_the_real_ones_do(monkeypatch):
    corners = np.array([[0.0, 0, 0], [4, 0, 0], [0, 2, 0], [4, 2, 0]])
    assert gan.overlap(corners, corners + np.array([2, 0, 9])) == pytest.approx(1 / 3)
    rng = np.random.default_rng(0)
    series = {
        "a": (rng.normal(size=(30, 2)) @ rng.normal(size=(2, 32 * 64))).reshape(30, 32, 64).astype(np.float32)
    }
    made = np.stack([one.series for one in gan.make(series, 30, rng)])
    assert len(np.unique(made[:, 0, 0])) == 30 and not np.isin(made[:, 0, 0], series["a"][:, 0, 0]).any()
    monkeypatch.setattr(gan, "_ROUNDS", 0)
    assert list(gan.make(series, 30, rng)) == []


def test_each_method_trains_another_model_and_the_same_one_again(sedtool, taught, tmp_path, monkeypatch):
    monkeypatch.setattr(gan, "_ROUNDS", 20)
    monkeypatch.setattr(gan, "_LEAST_OVERLAP", 0)
    limit_steps(monkeypatch, 8)

    def weights(name, augment):
        sedtool("train", *taught.given, "--augment", augment, "-o", path := tmp_path / f"{name}.safetensors")
        return path.read_bytes()[-100_000:]

    each = [weights("one", augment) for augment in ("none", "dba", "guided", "gan")]
    assert len(set(each)) == 4 and weights("other", "gan") == each[-1]


def test_train_reports_each_labels_band_and_raven_gives_it(sedtool, taught, fresh, model):
    bands = {label.name: label.band_hz for label in model_spec(model).card.labels}
    assert all(1200 < low <= 2100 and 3800 <= high < 5500 for low, high in bands.values())
    assert "'fall' {:,}-{:,} Hz".format(*bands["fall"]) in "".join(remarks(model_spec(model).card.labels))
    _, *rows = sedtool("detect", fresh.audio, "--model", model, "--format", "raven").out.splitlines()
    assert {
        (row[9], (int(row[5]), int(row[6]))) for row in (row.split("\t") for row in rows)
    } == bands.items()
