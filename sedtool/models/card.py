"""What a trained model's file says of itself, as JSON in its safetensors header. See docs/training.md."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from sedtool.errors import SedtoolError, cause_of
from sedtool.models.spec import LearnedRule, ModelSpec
from sedtool.records import Counts

FORMAT = 1
SUFFIX = ".safetensors"
SLICE_FRAMES = (256, 512)
_KEY = "sedtool"  # the only one, as several would be written in any order
_LONGEST_USUAL_S = 60


@dataclass(frozen=True)
class Figures(Counts):
    """Of one label on held-out recordings: overlap counts, or recordings for a label without times."""

    untrained_f1: float | None = None


@dataclass(frozen=True)
class TrainedLabel:
    name: str
    starts_from: tuple[str, ...]  # the base's labels for the same sound
    rule: LearnedRule
    examples: int = 0
    recordings: int = 0
    is_timed: bool = True  # some of its examples have times
    held_out: Figures | None = None
    band_hz: tuple[int, int] | None = None  # in which its examples agree


@dataclass(frozen=True)
class Card:
    base: str
    labels: tuple[TrainedLabel, ...]
    slice_frames: int
    inputs: str  # a digest of the audio, annotations, options and recipe

    def metadata(self) -> dict[str, str]:
        return {_KEY: json.dumps({"format": FORMAT} | asdict(self), allow_nan=False)}

    def spec(self, bases: Mapping[str, ModelSpec], path: Path) -> ModelSpec:
        """It has a step for each frame, and its base's windows."""
        base, rules = bases[self.base], tuple(label.rule for label in self.labels)
        return replace(
            base,
            name="trained",
            summary=f"trained on {base.name}",
            module="sedtool.models.trained",
            weights=path,
            labels=tuple(label.name for label in self.labels),
            events=replace(base.events, learned=rules, base_step_frames=base.step_frames),
            step_frames=1,
            window_steps=base.window_steps * base.step_frames,
            context_steps=base.context_steps * base.step_frames,
            gains_from_reduced_precision=False,
            card=self,
        )


def read_card(path: Path, bases: Mapping[str, ModelSpec]) -> Card:
    """Without reading the weights."""
    try:
        with path.open("rb") as file:
            is_safetensors = file.read(9)[8:] == b"{"
        with safe_open(path, "numpy") as opened:
            text = (opened.metadata() or {}).get(_KEY)
    except OSError as error:
        raise SedtoolError(f"cannot read the model {path}: {cause_of(error)}") from None
    except SafetensorError:
        if is_safetensors or not path.stat().st_size:
            raise SedtoolError(f"{path} is cut short or damaged; copy it again, or train it again") from None
        text = None
    if text is None:
        raise SedtoolError(
            f"{path} is not a model from `sedtool train`; for a built-in model's weights, give --checkpoint"
        )
    try:
        given = json.loads(text)
        if (version := given.pop("format")) > FORMAT:
            raise SedtoolError(f"{path} has format {version}, and this sedtool reads {FORMAT}; upgrade it")
        if given["base"] not in bases:
            raise SedtoolError(
                f"{path} was trained on {given['base']!r}, which this sedtool lacks; upgrade it"
            )
        return _checked(Card(**given | {"labels": tuple(map(_label, given["labels"]))}), bases)
    except (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError):
        raise SedtoolError(f"{path} has a damaged header; copy it again, or train it again") from None


def _label(given: dict[str, Any]) -> TrainedLabel:
    rule = LearnedRule(**given["rule"] | {"base_labels": tuple(given["rule"]["base_labels"])})
    held_out = Figures(**given["held_out"]) if given["held_out"] else None
    label = replace(
        TrainedLabel(**given), starts_from=tuple(given["starts_from"]), rule=rule, held_out=held_out
    )
    if label.band_hz is None:
        return label
    low_hz, high_hz = map(int, label.band_hz)
    return replace(label, band_hz=(low_hz, high_hz))


def _checked(card: Card, bases: Mapping[str, ModelSpec]) -> Card:
    def is_sound(label: TrainedLabel) -> bool:
        rule = label.rule
        return (
            bool(label.name.strip())
            and set(rule.base_labels) <= set(label.starts_from) <= set(bases[card.base].labels)
            and 0 <= rule.threshold <= 1
            and 0 < rule.usual_s <= _LONGEST_USUAL_S
            and math.isfinite(rule.shortest_s + rule.hold_share + rule.edge_cost)
        )

    are_distinct = 0 < len(card.labels) == len({label.name for label in card.labels})
    if not (are_distinct and card.slice_frames in SLICE_FRAMES and all(map(is_sound, card.labels))):
        raise ValueError("a value is out of range")
    return card
