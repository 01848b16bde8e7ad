"""Sharing the pieces among folds. Each learner is trained without one fold, and is then judged on it."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import pairwise

from sedtool.events.intervals import union
from sedtool.learning.pieces import Piece
from sedtool.messages import warn
from sedtool.records import FRAME_S

FOLDS = 4


def in_folds(pieces: Sequence[Piece]) -> list[Piece]:
    """A recording stays in one fold, with its copies, unless there are too few to fill them."""
    by_recording = len({piece.sha256 for piece in pieces if piece.truth.labels}) >= FOLDS
    if not by_recording:
        warn(
            f"fewer than {FOLDS} recordings have labels, so parts of the same recordings are held out, and "
            "the figures flatter. Annotate more recordings"
        )
        pieces = _halved(list(pieces))
    groups: defaultdict[Hashable, list[Piece]] = defaultdict(list)
    for piece in pieces:
        groups[piece.sha256 if by_recording else (piece.sha256, piece.start_s)].append(piece)
    counted = [(group, _examples(group)) for group in groups.values()]
    totals, placed = _examples(pieces), []
    taken, sizes = [Counter[str]() for _ in range(FOLDS)], [0] * FOLDS
    # The groups that hold most of some label go first, each to the fold that has the least of its labels.
    for group, examples in sorted(
        counted, key=lambda one: -max((n / totals[x] for x, n in one[1].items()), default=0)
    ):
        crowding = [
            sum(has[label] * n / totals[label] ** 2 for label, n in examples.items()) for has in taken
        ]
        fold = min(range(FOLDS), key=lambda fold: (crowding[fold], sizes[fold]))
        taken[fold] += examples
        sizes[fold] += len(group)
        placed += [replace(piece, fold=fold) for piece in group]
    return placed


def _examples(pieces: Sequence[Piece]) -> Counter[str]:
    return Counter(
        label for one in pieces for label in (*one.truth.tags, *(e.label for e in one.truth.events))
    )


def _halved(pieces: list[Piece]) -> list[Piece]:
    """Cut between events, until each fold can have a labelled piece."""
    while sum(bool(piece.truth.labels) for piece in pieces) < FOLDS:
        fullest = max(pieces, key=lambda piece: len(_gaps(piece)))
        if not (gaps := _gaps(fullest)):
            break
        place, middle = pieces.index(fullest), gaps[len(gaps) // 2]
        pieces[place : place + 1] = fullest.part(0, middle), fullest.part(middle, len(fullest.mel_power))
    return pieces


def _gaps(piece: Piece) -> list[int]:
    busy = union((event.onset_s, event.offset_s) for event in piece.truth.events)
    middles = (round((before[1] + after[0]) / 2 / FRAME_S) for before, after in pairwise(busy))
    return [frame for frame in middles if 0 < frame < len(piece.mel_power)]
