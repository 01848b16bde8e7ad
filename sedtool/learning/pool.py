"""Mixtures as the base hears them. The base runs once on each, and all the learners draw slices from them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from sedtool.learning.mixtures import WITHIN, Mixer
from sedtool.learning.workers import Workers
from sedtool.models.hearing import Heard, Listener
from sedtool.models.learner import highest_nearby
from sedtool.records import BLOCK_FRAMES

_TARGET_STEPS = 255  # a byte for each


class Batch(NamedTuple):
    heard: Heard
    targets: Tensor  # slices x frames x 4 x labels
    is_tagged: Tensor  # slices x labels


class _Entry(NamedTuple):
    heard: Heard
    targets: Tensor
    tags: list[int]
    anchor: int
    fold: int


class Pool:
    def __init__(self, listener: Listener, seed: int, workers: Workers) -> None:
        self._listener, self._seed, self._workers = listener, seed, workers
        self._entries: list[_Entry] = []

    def add(self, mixer: Mixer, count: int) -> range:
        """Returns their numbers."""

        def entry(number: int) -> _Entry:
            mel_power, targets, tags, anchor, fold = mixer.mixture(
                np.random.default_rng([self._seed, number])
            )
            with torch.inference_mode():
                heard, _ = self._listener(torch.from_numpy(mel_power))
            stored = torch.from_numpy((targets * _TARGET_STEPS).round().astype(np.uint8))
            return _Entry(heard.to(torch.device("cpu"), torch.float16), stored, tags, anchor, fold)

        numbers = range(len(self._entries), len(self._entries) + count)
        self._entries += self._workers.map(entry, numbers, "mixing examples")
        return numbers

    def outside(self, fold: int) -> list[int]:
        return [number for number, entry in enumerate(self._entries) if entry.fold != fold]

    def base_log_odds(self, among: Sequence[int]) -> list[Tensor]:
        """For each label, the base's best at its events in each mixture that has some."""
        best = []
        for entry in (self._entries[number] for number in among):
            nearby = highest_nearby(entry.heard.log_odds.float(), len(entry.targets))[0]
            is_within = entry.targets[:, WITHIN].unflatten(0, (len(nearby), -1)).amax(dim=1) > 0
            best.append(nearby.where(is_within, -torch.inf).amax(dim=0))
        return [column[column.isfinite()] for column in torch.stack(best).T]

    def batch(
        self, among: Sequence[int], slices: int, frames: int, rng: Generator, device: torch.device
    ) -> Batch:
        entries = [self._entries[among[place]] for place in rng.integers(len(among), size=slices).tolist()]
        whole, starts = len(entries[0].targets), []
        is_tagged = torch.zeros(slices, entries[0].targets.shape[2])
        for number, entry in enumerate(entries):
            start = rng.integers(whole - frames + BLOCK_FRAMES)
            if entry.tags:
                start = np.clip(entry.anchor - rng.uniform(0.25, 0.75) * frames, 0, whole - frames)
                is_tagged[number, entry.tags] = 1
            starts.append(int(start) // BLOCK_FRAMES * BLOCK_FRAMES)

        def sliced(each: Sequence[Tensor]) -> Tensor:
            stride = whole // each[0].shape[1]
            return torch.cat(
                [x[:, s // stride : (s + frames) // stride] for x, s in zip(each, starts, strict=True)]
            )

        levels, floors, log_odds, layers = zip(*(entry.heard for entry in entries), strict=True)
        heard = Heard(
            sliced(levels), torch.cat(floors), sliced(log_odds), tuple(map(sliced, zip(*layers, strict=True)))
        )
        targets = sliced([entry.targets[None] for entry in entries]).to(device) / _TARGET_STEPS
        return Batch(heard.to(device), targets, is_tagged.to(device))
