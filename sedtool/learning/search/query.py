"""What one label's examples have in common, and how like them an excerpt is.

Three likenesses are joined, each a cosine, weighted by how little it varies on the searched audio itself:
the base's layers, the spectrogram whitened, and the spectrogram above its background.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sedtool.learning.bands import agreeing_bands
from sedtool.learning.search.stretches import EXCERPT_ROWS, REACH, Excerpts, joined
from sedtool.learning.warping import align, barycentre, span_weights, stretched, warped
from sedtool.records import LEVEL_STEP_DB, Numbers

USUAL_ROWS = EXCERPT_ROWS / (2 * REACH)
USUAL_SPAN = np.array([EXCERPT_ROWS - USUAL_ROWS, EXCERPT_ROWS + USUAL_ROWS], np.float32) / 2
_STEPS, SEGMENTS = 12, 6  # of an event, as it is aligned and as it is then compared

# Chosen on the annotated sets' train and tune splits; see docs/find.md.
_BAND = 2  # the most steps by which warping moves one
_WEIGHTS = (3.0, 1.0, 0.5)  # of the views
_LEAST_LAYER_SHARE, _LONE_SAMENESS = 0.1, 0.4
_NEAREST_SHARE = 0.4  # of a likeness: to the nearest example, and not to the barycentre
_SHRINKAGE = 6.0  # only directions that vary more than this are whitened away
_LEAST_BANDS, _SPARE_BANDS = 20, 3
_UNLIKE_COST, _UNLIKE_MARGIN = 2.0, 0.05  # for a counter-example that is about as near as any example
_CLEAR_DB = 18  # the bands of a fainter sound are too unsure to ignore the rest
_MOST_EXAMPLES = 32  # that stand for themselves, and not only in the barycentre


def unit(rows: Numbers) -> Numbers:
    lengths = np.sqrt(np.einsum("...i,...i->...", rows, rows))
    return np.asarray(rows / (lengths[..., None] + np.float32(1e-6)))


def steps_of(levels: Numbers, spans: Numbers, steps: int) -> Numbers:
    """Each excerpt's levels as that many equal steps of its span of rows."""
    edges = spans[..., :1] + np.diff(spans) * np.linspace(0, 1, steps + 1)
    return span_weights(edges[..., :-1], edges[..., 1:], EXCERPT_ROWS) @ levels


def excess_around(excerpts: Excerpts) -> Numbers:
    """Above the background, in each segment and in one more on each side."""
    span = USUAL_SPAN + np.array([-1, 1], np.float32) * USUAL_ROWS / SEGMENTS
    return (steps_of(excerpts.levels, span, SEGMENTS + 2) - excerpts.floors).clip(0)


class Views(NamedTuple):
    """Unit vectors, as places x numbers."""

    layers: Numbers
    whitened: Numbers
    excess: Numbers


@dataclass(frozen=True)
class Lens:
    """Turns excerpts into views. It knows the label's bands, and what is usual in the searched audio."""

    bands: NDArray[np.intp]
    layer_sizes: tuple[int, ...]
    layer_means: Numbers
    layer_scales: Numbers
    shape_mean: Numbers
    whitening: Numbers

    @classmethod
    def of(cls, bands: NDArray[np.intp], usual: Excerpts, layer_sizes: tuple[int, ...]) -> Self:
        shapes = _centred(steps_of(usual.levels[..., bands], USUAL_SPAN, SEGMENTS))
        spreads = shapes.std(axis=0) + 1
        standard = (shapes - shapes.mean(axis=0)) / spreads
        variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
        whitening = axes / np.sqrt(variances + _SHRINKAGE) / spreads[:, None]
        scales = 1 / (usual.layers.std(axis=0) + 1)
        return cls(bands, layer_sizes, usual.layers.mean(axis=0), scales, shapes.mean(axis=0), whitening)

    def by_layer(self, numbers: Numbers) -> list[Numbers]:
        return np.split(numbers, np.cumsum(self.layer_sizes)[:-1], axis=-1)

    def layers(self, means: Numbers) -> Numbers:
        parts = self.by_layer((means - self.layer_means) * self.layer_scales)
        return np.asarray(np.hstack([unit(part) for part in parts]) / np.float32(len(parts) ** 0.5))

    def shapes(self, segments: Numbers, floors: Numbers) -> tuple[Numbers, Numbers]:
        """The whitened and the excess view, from levels in the label's bands."""
        centred = _centred(segments) - self.shape_mean
        whitened = (centred.reshape(-1, len(self.whitening)) @ self.whitening).reshape(centred.shape)
        return unit(whitened), unit(_centred((segments - floors).clip(0)))


class Query:
    """`usual` are excerpts from all over the searched audio."""

    def __init__(self, like: Excerpts, usual: Excerpts, layer_sizes: tuple[int, ...]) -> None:
        self.own_bands = agreeing_bands(excess := excess_around(like))
        is_clear = excess.mean(axis=0).max() * LEVEL_STEP_DB >= _CLEAR_DB
        self.lens = lens = Lens.of(_with_neighbours(self.own_bands | (not is_clear)), usual, layer_sizes)
        levels, floors = like.levels[..., lens.bands], like.floors[..., lens.bands]
        self._timing = barycentre(_contours(steps_of(levels, USUAL_SPAN, _STEPS), floors), _BAND)
        views = self._views(like, USUAL_SPAN)
        self.centre = Views(*(view.mean(axis=0) for view in views))
        self._like = Views(*(view[:: -(-len(view) // _MOST_EXAMPLES)] for view in views))
        self._unlike: Views | None = None
        self.layer_targets = unit(self.centre.layers)[None]  # and after it, any counter-examples'
        spreads = [
            (view @ unit(centre)).std()
            for view, centre in zip(self._views(usual, USUAL_SPAN), self.centre, strict=True)
        ]
        weights = np.array(_WEIGHTS, np.float32) / (np.array(spreads, np.float32) + 0.02)
        weights[0] *= max(_LEAST_LAYER_SHARE, (1 - _sameness(views.whitened)) ** 2)
        self.weights = weights / weights.sum()

    def oppose(self, unlike: Excerpts, spans: Numbers) -> None:
        """Counter-examples, as given and with these spans: those that they would have as hits."""
        self._unlike = self._views(
            joined([unlike, unlike]), np.vstack([np.broadcast_to(USUAL_SPAN, spans.shape), spans])
        )
        self.layer_targets = np.vstack([self.layer_targets, self._unlike.layers[: len(spans)]])

    def shape_likeness(self, levels: Numbers, floors: Numbers, spans: Numbers) -> Numbers:
        """Without warping, which makes it quick enough to try many spans. The levels are in its bands."""
        whitened, excess = self.lens.shapes(steps_of(levels, spans, SEGMENTS), floors)
        fits = whitened @ unit(self.centre.whitened), excess @ unit(self.centre.excess)
        return np.tensordot(self.weights[1:], fits, 1)

    def likeness(self, excerpts: Excerpts, spans: Numbers) -> Numbers:
        """Up to 1."""
        views = self._views(excerpts, spans)
        nearest = self._to_each(views, self._like).max(axis=1)
        to_centre = self._to_each(views, Views(*(unit(view)[None] for view in self.centre)))[:, 0]
        likeness: Numbers = _NEAREST_SHARE * nearest + (1 - _NEAREST_SHARE) * to_centre
        if self._unlike:
            likeness -= _UNLIKE_COST * (
                self._to_each(views, self._unlike).max(axis=1) - nearest + _UNLIKE_MARGIN
            ).clip(0)
        return likeness

    def _to_each(self, views: Views, examples: Views) -> Numbers:
        return np.tensordot(
            self.weights, [ours @ theirs.T for ours, theirs in zip(views, examples, strict=True)], 1
        )

    def _views(self, excerpts: Excerpts, spans: Numbers) -> Views:
        """Warped to the timing of the examples' barycentre."""
        levels, floors = excerpts.levels[..., self.lens.bands], excerpts.floors[..., self.lens.bands]
        steps = steps_of(levels, spans, _STEPS)
        steps = warped(steps, align(_contours(steps, floors), self._timing, _BAND).paths)
        return Views(self.lens.layers(excerpts.layers), *self.lens.shapes(stretched(steps, SEGMENTS), floors))


def _sameness(units: Numbers) -> float:
    """The mean cosine of all pairs. The more a sound keeps one shape, the less the base's layers add."""
    if (count := len(units)) == 1:
        return _LONE_SAMENESS
    return max(0.0, float(np.square(units.sum(axis=0)).sum() - count) / (count**2 - count))


def _centred(segments: Numbers) -> Numbers:
    flat = segments.reshape(*segments.shape[:-2], -1)
    return np.asarray(flat - flat.mean(axis=-1, keepdims=True))


def _contours(steps: Numbers, floors: Numbers) -> Numbers:
    """The same however loud the sound is."""
    return unit(_centred((steps - floors).clip(0))).reshape(steps.shape)


def _with_neighbours(kept: NDArray[np.bool]) -> NDArray[np.intp]:
    """A shape needs some quiet bands beside its own."""
    distances = np.abs(np.arange(len(kept))[:, None] - np.flatnonzero(kept)).min(axis=1)
    return np.flatnonzero(distances <= max(_SPARE_BANDS, np.sort(distances)[_LEAST_BANDS - 1]))
