"""From lessons to a model's file: pieces, folds, learners, and their rules."""

import importlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO, cast

import torch

from sedtool.errors import SedtoolError
from sedtool.events.intervals import difference, length, union
from sedtool.formats.text import encode
from sedtool.learning.calibration import calibrate
from sedtool.learning.fitting import Recipe, fit_learners
from sedtool.learning.folds import in_folds
from sedtool.learning.held_out import HeldOut
from sedtool.learning.label_bands import with_bands
from sedtool.learning.lessons import ADD_ABSENCE, Lesson, Teaching
from sedtool.learning.pieces import Piece, read_pieces
from sedtool.learning.workers import Workers
from sedtool.messages import note, warn
from sedtool.models.card import Card, TrainedLabel
from sedtool.models.frontend import level_bands_hz
from sedtool.models.hearing import Listener
from sedtool.models.loading import chosen_device, load_on
from sedtool.models.network import Backend, Base, is_out_of_memory
from sedtool.models.settings import ModelSettings
from sedtool.models.trained import to_bytes
from sedtool.records import Failure
from sedtool.store.identity import digest
from sedtool.wording import duration_text, plural, quoted_few

_LEAST_ABSENCE_SHARE = 0.2  # of the time in which a label is there


def run_steps(
    lessons: Sequence[Lesson],
    labels: Sequence[TrainedLabel],
    model: ModelSettings,
    weights: Path,
    teaching: Teaching,
    inputs: str,
    file: BinaryIO | None,
    page: BinaryIO | None,
    on_failure: Callable[[Failure], object],
) -> Card:
    spec, backend = model.spec, Backend(chosen_device(model.device), loading_threads=model.thread_count)
    device, seed = backend.any_shape_device, teaching.seed
    with (
        Workers(model.thread_count) as workers,
        torch.backends.cudnn.flags(True, deterministic=True, allow_tf32=False),
    ):
        base = cast(Base, load_on(spec, weights, backend))
        pieces, is_whole = read_pieces(lessons, model, base.front_end, seed, workers, on_failure)
        inputs = inputs if is_whole else digest(inputs)  # so that the next run tries the rest again
        labels = with_bands(_teachable(labels, pieces), pieces, level_bands_hz(base.front_end, spec.rate_hz))
        pieces, names = in_folds(pieces), tuple(label.name for label in labels)
        listener = Listener(base, spec, [label.starts_from for label in labels])
        recipe = Recipe.suiting(pieces, teaching.augment)
        note(f"learning {plural(len(labels), 'label')} from {_amount(pieces)} on {backend.device}")
        try:
            learners = fit_learners(pieces, names, listener, recipe, device, seed, workers)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise SedtoolError(
                f"{backend.device} ran out of memory; free some, or use --device cpu"
            ) from None
        held_out = HeldOut(listener, learners, names, device)
        card = Card(
            spec.name, tuple(calibrate(labels, pieces, held_out, workers)), recipe.slice_frames, inputs
        )
        if page:
            from sedtool.learning.mistakes import find_mistakes
            from sedtool.learning.page import report_page

            page.write(encode(report_page(card, find_mistakes(card, pieces, held_out, seed, workers), model)))
    if file:
        file.write(
            to_bytes(card, importlib.import_module(spec.module).read(weights), list(learners.values()))
        )
    return card


def _teachable(labels: Sequence[TrainedLabel], pieces: Sequence[Piece]) -> list[TrainedLabel]:
    """Those of which some audio could be read."""
    heard = {label for piece in pieces for label in piece.truth.labels}
    if not heard:
        raise SedtoolError("there is nothing to learn: no labelled audio could be read")
    if unheard := [label.name for label in labels if label.name not in heard]:
        warn(f"left out {quoted_few(unheard)}, of which no audio could be read")
    labels = [label for label in labels if label.name in heard]
    if unopposed := [label.name for label in labels if not _is_ever_absent(label.name, pieces)]:
        warn(
            f"little checked audio is without {quoted_few(unopposed)}, so expect false alarms; {ADD_ABSENCE}"
        )
    return labels


def _is_ever_absent(label: str, pieces: Sequence[Piece]) -> bool:
    present_s = absent_s = 0.0
    for truth in (piece.truth for piece in pieces if label not in piece.truth.tags):
        there, unsure = (
            [(e.onset_s, e.offset_s) for e in kind if e.label == label]
            for kind in (truth.events, truth.unsure)
        )
        present_s += length(union(there))
        absent_s += length(difference(union(truth.checked_s), union(there + unsure)))
    return absent_s > _LEAST_ABSENCE_SHARE * present_s


def _amount(pieces: Sequence[Piece]) -> str:
    kept_s = [piece.kept_s[1] - piece.kept_s[0] for piece in pieces]
    sampled = "a sample of " * any(piece.weight > 1 for piece in pieces)
    return (
        f"{sampled}{duration_text(sum(kept_s))} in {plural(len({p.recording for p in pieces}), 'recording')}"
    )
