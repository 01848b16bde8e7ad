"""Training one learner for each fold, on the mixtures of the other folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from statistics import median
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sedtool.learning.augment import Augment
from sedtool.learning.augment.pieces import made_pieces
from sedtool.learning.folds import FOLDS
from sedtool.learning.loop import fit
from sedtool.learning.mixtures import KNOWN, WITHIN, Mixer, noise_powers
from sedtool.learning.pieces import Piece
from sedtool.learning.pool import Batch, Pool
from sedtool.learning.workers import Workers
from sedtool.messages import progress
from sedtool.models.card import SLICE_FRAMES
from sedtool.models.hearing import Listener
from sedtool.models.learner import Dropout, Learner

# Chosen by cross-validation; see docs/training.md.
LEAST_STEPS, MOST_STEPS, _STEPS_PER_S = 200, 700, 1.4
_RATE = 0.007
_BATCH_FRAMES = 2048
_MIXTURES_PER_STEP, _SPARE_FRAMES = 1.4, 256
_MADE_SHARE = 0.3  # of the real mixtures, for each learner
_LONG_EVENT_S = 1.0
_EVENT_WEIGHT, _TAG_WEIGHT = 2.0, 0.3
_VETOED_SHARE, _VETO_MARGIN, _HIGHEST_VETO = 0.05, 1.0, -2.5
_SAMPLE_SLICES = 128  # for the means and spreads of the base's layers


@dataclass(frozen=True)
class Recipe:
    """More audio gets more steps, up to a limit, and long events get longer slices."""

    steps: int
    slice_frames: int
    augment: Augment

    @classmethod
    def suiting(cls, pieces: Sequence[Piece], augment: Augment) -> Self:
        labelled_s = sum(piece.duration_s for piece in pieces if piece.truth.labels)
        lengths_s = [event.duration_s for piece in pieces for event in piece.truth.events]
        is_long = median(lengths_s or [0]) > _LONG_EVENT_S
        return cls(
            min(LEAST_STEPS + round(_STEPS_PER_S * labelled_s), MOST_STEPS), SLICE_FRAMES[is_long], augment
        )


def fit_learners(
    pieces: Sequence[Piece],
    labels: Sequence[str],
    listener: Listener,
    recipe: Recipe,
    device: torch.device,
    seed: int,
    workers: Workers,
) -> dict[int, Learner]:
    """By the fold that each was trained without. A fold that holds all the audio has none."""
    rng, frames = np.random.default_rng(seed), recipe.slice_frames
    noises = noise_powers(listener.base.front_end, listener.spec.rate_hz, rng)
    mixer = Mixer(pieces, labels, frames + _SPARE_FRAMES, noises)
    pool, size = Pool(listener, seed, workers), round(_MIXTURES_PER_STEP * recipe.steps)
    pool.add(mixer, size)
    entries = {fold: among for fold in range(FOLDS) if (among := pool.outside(fold))}
    for fold, among in entries.items() if recipe.augment != "none" else ():
        # Each learner gets its own, or events that it is to be checked on would reach it through these.
        seen = [piece for piece in pieces if piece.fold != fold]
        if made := list(made_pieces(recipe.augment, seen, np.random.default_rng([seed, fold, 2]))):
            among += pool.add(Mixer(made, labels, frames + _SPARE_FRAMES, noises), round(_MADE_SHARE * size))

    def untrained(among: Sequence[int]) -> Learner:
        sample = pool.batch(among, _SAMPLE_SLICES, frames, rng, device).heard
        return Learner(sample, listener.is_known, frames).to(device)

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        learners = {fold: untrained(among) for fold, among in entries.items()}
    steps_done = count(1)

    def train(fold: int) -> None:
        learner, rng = learners[fold], np.random.default_rng([seed, fold, 1])
        taught = {label for piece in pieces if piece.fold != fold for label in piece.truth.labels}
        learner.is_taught.copy_(torch.tensor([label in taught for label in labels]))
        for column, of_base in enumerate(pool.base_log_odds(entries[fold])):
            if listener.is_known[column] and len(of_base):
                learner.veto[column] = min(
                    float(of_base.quantile(_VETOED_SHARE)) - _VETO_MARGIN, _HIGHEST_VETO
                )
        drop = Dropout(torch.Generator().manual_seed(int(rng.integers(2**63))))

        def next_loss() -> Tensor:
            batch = pool.batch(entries[fold], _BATCH_FRAMES // frames, frames, rng, device)
            return _loss(learner(batch.heard, drop), batch)

        hidden = [
            w for name, w in learner.named_parameters() if w.ndim > 1 and not name.startswith("outputs.")
        ]
        for _ in fit(learner, hidden, next_loss, recipe.steps, _RATE):
            workers.stop_if_asked()
            progress("training", next(steps_done), recipe.steps * len(learners))

    list(workers.map(train, list(learners)))
    return learners


def _loss(log_odds: Tensor, batch: Batch) -> Tensor:
    targets, is_known = batch.targets[:, :, :KNOWN], batch.targets[:, :, KNOWN:]
    weight = log_odds.new_tensor(_EVENT_WEIGHT)
    loss = functional.binary_cross_entropy_with_logits(log_odds, targets, is_known, pos_weight=weight)
    if batch.is_tagged.any():
        # Linear softmax pooling (Wang et al. 2019): a tag raises a slice's high scores, and lowers the rest.
        scores = log_odds[:, :, WITHIN].sigmoid() + 1e-6
        pooled = scores.square().sum(dim=1) / scores.sum(dim=1)
        loss = loss - _TAG_WEIGHT * (pooled.log() * batch.is_tagged).mean()
    return loss * log_odds.shape[3]
