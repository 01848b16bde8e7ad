"""How good a trained model is, and what would make it better."""

from collections.abc import Iterable, Sequence

from sedtool.models.card import Figures, TrainedLabel
from sedtool.wording import first_few, quoted_few

_GOOD_F1 = 0.6
_ENOUGH_EXAMPLES = 5
_NAMES_SHOWN = 20


def overall(labels: Iterable[TrainedLabel]) -> Figures | None:
    """Micro-averaged."""
    counts = [(one.hits, one.predicted, one.reference) for label in labels if (one := label.held_out)]
    return Figures(*map(sum, zip(*counts, strict=True))) if counts else None


def needing_examples(labels: Iterable[TrainedLabel]) -> list[str]:
    return [
        label.name
        for label in labels
        if label.examples < _ENOUGH_EXAMPLES or not label.held_out or label.held_out.f1 < _GOOD_F1
    ]


def figures_table(labels: Sequence[TrainedLabel]) -> list[list[object]]:
    def shares(figures: Figures | None) -> list[str]:
        values = (
            (figures.precision, figures.recall, figures.f1, figures.untrained_f1) if figures else [None] * 4
        )
        return ["-" if value is None else f"{value:.2f}" for value in values]

    rows: list[list[object]] = [
        ["held out", "examples", "recordings", "precision", "recall", "F1", "untrained F1"]
    ]
    rows += [[label.name, label.examples, label.recordings, *shares(label.held_out)] for label in labels]
    if len(labels) > 1:
        rows.append(["overall", sum(label.examples for label in labels), "", *shares(overall(labels))])
    return rows


def remarks(labels: Sequence[TrainedLabel]) -> list[str]:
    named = {
        "Training did not beat the base on {}, so its scores stand there.": [
            label.name for label in labels if label.rule.base_labels
        ],
        "There are no times for {}, so the figures count recordings, and the edges are rough.": [
            label.name for label in labels if not label.is_timed
        ],
        "More examples are needed of {}, best from other recordings.": needing_examples(labels),
    }
    bands = [f"{label.name!r} {hz[0]:,}-{hz[1]:,} Hz" for label in labels if (hz := label.band_hz)]
    agreeing = [f"The examples agree in these bands: {first_few(bands, _NAMES_SHOWN)}."] if bands else []
    return agreeing + [text.format(quoted_few(names, _NAMES_SHOWN)) for text, names in named.items() if names]
