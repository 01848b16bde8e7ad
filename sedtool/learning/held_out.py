"""Scoring pieces with the learner that never heard them, and judging the events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from sedtool.events.find import EventFinder
from sedtool.events.intervals import intersection, union
from sedtool.events.rule import EventRule
from sedtool.learning.pieces import Piece
from sedtool.models.card import TrainedLabel
from sedtool.models.frontend import coarse_levels
from sedtool.models.hearing import Listener
from sedtool.models.learner import Learner
from sedtool.models.spec import ModelSpec
from sedtool.quality.agreement import Overlapping
from sedtool.quality.event_pairs import count_pairs
from sedtool.quality.levels import COLLAR_S, IOU
from sedtool.quality.metrics import judged_events
from sedtool.records import FRAME_S, Event, Floats, Scores

_OVERLAPPING = Overlapping(IOU)


@dataclass(frozen=True)
class HeldOut:
    listener: Listener
    learners: Mapping[int, Learner]
    labels: tuple[str, ...]
    device: torch.device

    def scores(self, mel_power: Floats, fold: int) -> tuple[Scores, Scores]:
        """The learner's, and the base's on the same frames."""
        frames, power = len(mel_power), torch.from_numpy(mel_power)
        with torch.inference_mode():
            heard, of_base = self.listener(power)
            learned = self.learners[fold](heard.to(self.device))[0].sigmoid()

        def rows(tensor: Tensor) -> Floats:
            return tensor[:frames].cpu().numpy()

        levels, edges = coarse_levels(power).numpy(), rows(learned[:, 1:].flatten(1))
        scores = Scores(rows(learned[:, 0]), self.labels, FRAME_S, frames * FRAME_S, levels, edges=edges)
        return scores, replace(
            scores, values=rows(of_base.repeat_interleave(self.listener.spec.step_frames, dim=0))
        )


def finder_for(labels: Sequence[TrainedLabel], base: ModelSpec) -> EventFinder:
    """As `detect` would make it for a model with these labels."""
    defaults = replace(
        base.events, learned=tuple(label.rule for label in labels), base_step_frames=base.step_frames
    )
    return EventFinder(EventRule(), tuple(label.name for label in labels), defaults)


class Judge:
    """For one label in one piece. An event that reaches into the next piece counts where its middle is."""

    def __init__(self, piece: Piece, label: str) -> None:
        truth, (start_s, end_s) = piece.truth, piece.kept_s
        self._events = [event for event in truth.events if event.label == label]
        self.truths = [e for e in self._events if start_s <= (e.onset_s + e.offset_s) / 2 < end_s]
        self.is_tagged = label in truth.tags
        self._unsure = [event for event in truth.unsure if event.label == label]
        self._checked_s = [] if self.is_tagged else intersection(union(truth.checked_s), [piece.kept_s])

    def is_hit(self, event: Event) -> bool:
        return bool(count_pairs([event], self.truths, _OVERLAPPING))

    def is_false(self, event: Event) -> bool:
        is_judged = judged_events([event], self._checked_s, self._unsure, COLLAR_S)
        return bool(is_judged) and not count_pairs([event], self._events, _OVERLAPPING)

    def missed(self, found: Sequence[Event]) -> list[Event]:
        return [true for true in self.truths if not count_pairs([true], found, _OVERLAPPING)]
