"""A sweep's report: one HTML file with no scripts, which loads nothing."""

from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, tostring

from sedtool.robustness.conditions import CLEAN, Condition
from sedtool.robustness.curves import add_curves
from sedtool.robustness.examples import Examples
from sedtool.robustness.markup import add
from sedtool.robustness.summary import Json, Rows, condition_table, half_lost_table

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; media-src data:"
_STYLE = (
    "body{font:15px/1.45 system-ui,sans-serif;color:#222;background:#fff;max-width:1160px;margin:2em auto;"
    "padding:0 1em}h2{margin:1.6em 0 .4em;border-bottom:1px solid #ccc}p,li,dd{overflow-wrap:anywhere}"
    "table{font-size:14px;border-collapse:collapse;font-variant-numeric:tabular-nums}"
    "tr{border-bottom:1px solid #e4e4e4}"
    "th,td{padding:.2em .6em;text-align:right}td{white-space:nowrap}tr :first-child{text-align:left}"
    ".row{display:flex;flex-wrap:wrap;gap:.8em 2em;margin:.8em 0}.scroll{overflow-x:auto;max-width:100%}"
    "svg{width:390px;max-width:100%;font-size:12px}figure{margin:0}audio{height:36px;max-width:100%}"
    "dt{font-weight:600}dd{margin:0 0 .4em}"
)
_TERMS = {
    "Score": "F1 against the baseline, from 0 to 1. The overall score is the mean over all degradations.",
    "Kept": "The baseline's labels that are still found. A label counts once for each recording.",
    "Invented": "Labels found that the baseline lacks. The curves show them as a share of all labels found.",
    "Onset and offset shift": "The mean distance from each baseline event to the one that overlaps it most.",
    "Confidence drop": "The mean fall of a label's highest score from the clean run. Lost labels count too.",
}
_LABELS_NAMED = 5


def page(summary: Json, examples: Examples | None) -> str:
    root = Element("html", lang="en")
    head, body = add(root, "head"), add(root, "body")
    add(head, "meta", charset="utf-8")
    add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    add(head, "meta", http_equiv="Content-Security-Policy", content=_POLICY)
    add(head, "title", f"Robustness of {summary['model']}")
    add(head, "style", _STYLE)
    _add_overview(body, summary, examples)
    if summary["half_lost"]:
        add(body, "h2", "The SNR at which half is lost (dB)")
        add(body, "p", "Lower is sturdier. With < or >, the point lies beyond the SNRs that were tried.")
        _add_table(body, half_lost_table(summary["half_lost"]))
    for kind in dict.fromkeys(row["kind"] for row in summary["conditions"]):
        _add_kind(body, kind, [row for row in summary["conditions"] if row["kind"] == kind], examples)
    add(body, "h2", "Terms")
    terms = add(body, "dl")
    for term, meaning in _TERMS.items():
        add(terms, "dt", term)
        add(terms, "dd", meaning)
    return f"<!doctype html>\n{tostring(root, 'unicode', method='html')}\n"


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
    _add_table(both, [line[1:] for line in condition_table(rows)])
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
    source = f"data:audio/flac;base64,{b64encode(examples.flac(condition)).decode()}"
    add(figure, "audio", controls="", aria_label=f"{condition.kind}, {caption}", src=source)


def _add_table(parent: Element, rows: Rows) -> None:
    table = add(add(parent, "div", class_="scroll"), "table")
    for number, cells in enumerate(rows):
        line = add(table, "tr")
        for cell in cells:
            add(line, "td" if number else "th", cell)
