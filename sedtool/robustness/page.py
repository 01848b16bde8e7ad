"""A sweep's report: one HTML file with no scripts, which loads nothing."""

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from sedtool.formats.html import add, add_player, add_table, new_page, page_text
from sedtool.robustness.conditions import CLEAN, Condition
from sedtool.robustness.curves import add_curves
from sedtool.robustness.examples import Examples
from sedtool.robustness.summary import Json, condition_table, half_lost_table

_TERMS = {
    "Score": "F1 against the baseline, from 0 to 1. The overall score is the mean over all degradations.",
    "Kept": "The baseline's labels that are still found. A label counts once for each recording.",
    "Invented": "Labels found that the baseline lacks. The curves show them as a share of all labels found.",
    "Onset and offset shift": "The mean distance from each baseline event to the one that overlaps it most.",
    "Confidence drop": "The mean fall of a label's highest score from the clean run. Lost labels count too.",
}
_LABELS_NAMED = 5


def page(summary: Json, examples: Examples | None) -> str:
    root, body = new_page(f"Robustness of {summary['model']}")
    _add_overview(body, summary, examples)
    if summary["half_lost"]:
        add(body, "h2", "The SNR at which half is lost (dB)")
        add(body, "p", "Lower is sturdier. With < or >, the point lies beyond the SNRs that were tried.")
        add_table(body, half_lost_table(summary["half_lost"]))
    for kind in dict.fromkeys(row["kind"] for row in summary["conditions"]):
        _add_kind(body, kind, [row for row in summary["conditions"] if row["kind"] == kind], examples)
    add(body, "h2", "Terms")
    terms = add(body, "dl")
    for term, meaning in _TERMS.items():
        add(terms, "dt", term)
        add(terms, "dd", meaning)
    return page_text(root)


def _add_overview(body: Element, summary: Json, examples: Examples | None) -> None:
    add(body, "h1", f"Robustness of {summary['model']}: {summary['score']:.2f}")
    baseline = summary["reference"] or "the clean run"
    add(
        body,
        "p",
        f"The mean {summary['level']} F1 over {len(summary['conditions'])} degradations, against {baseline}. "
        f"Clean audio scores {summary['clean']['score']:.2f}. "
        f"Seed {summary['seed']}; model version {summary['model_version']}.",
    )
    for title, names in (("Recordings", summary["recordings"]), ("Failed", summary["failed"])):
        if names:
            add(details := add(body, "details"), "summary", f"{title}: {len(names):,}")
            listing = add(details, "ul")
            for name in names:
                add(listing, "li", name)
    if examples:
        event = examples.event
        add(
            body,
            "p",
            f"The examples play {event.label} at {event.onset_s:.1f} s in {examples.recording_name}.",
        )
        _add_player(body, examples, CLEAN)


def _add_kind(body: Element, kind: str, rows: Sequence[Json], examples: Examples | None) -> None:
    add(body, "h2", kind)
    add_curves(both := add(body, "div", class_="row"), rows)
    add_table(both, [line[1:] for line in condition_table(rows)])
    for side in ("lost", "invented"):
        if counts := sum((Counter(row[side]) for row in rows), Counter[str]()):
            named = "; ".join(f"{label} ({count})" for label, count in counts.most_common(_LABELS_NAMED))
            add(body, "p", f"Most often {side}: {named}")
    if examples:
        players = add(body, "div", class_="row")
        for condition in examples.around_loss(kind):
            _add_player(players, examples, condition)


def _add_player(parent: Element, examples: Examples, condition: Condition) -> None:
    fate = "found" if examples.keeps(condition) else "lost"
    caption = f"{condition.strength_text or 'Clean'}: {examples.event.label} is {fate}"
    add(figure := add(parent, "figure"), "figcaption", caption)
    add_player(figure, examples.excerpts[condition], examples.rate_hz, f"{condition.kind}, {caption}")
