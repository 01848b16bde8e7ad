"""One kind's curves as inline SVG. Drawn with matplotlib, a small sweep took 2.2 s instead of 1.8 s."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from sedtool.formats.html import add
from sedtool.robustness.conditions import STRENGTHS
from sedtool.robustness.summary import Json

_WIDTH, _HEIGHT = 390, 250
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 372, 34, 204
_LEAST_TICK_GAP = 28
# Each curve's name, colour and dashes.
_CURVES = (("Score", "#1f4e79", "none"), ("Kept", "#2e8b57", "7 4"), ("Invented", "#c0392b", "2 3"))


def add_curves(parent: Element, rows: Sequence[Json]) -> None:
    """Harsher is always to the right. Invented labels are a share of those found."""
    kind, strength = rows[0]["kind"], STRENGTHS[rows[0]["kind"]]
    chart = add(parent, "svg", viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=f"Curves for {kind}")
    values = [row[strength.field] for row in rows]
    reach = values[-1] - values[0]
    xs = [
        round(_LEFT + (_RIGHT - _LEFT) * ((value - values[0]) / reach if reach else 0.5), 1)
        for value in values
    ]
    for share in (0, 0.25, 0.5, 0.75, 1):
        add(chart, "line", x1=_LEFT, x2=_RIGHT, y1=_y(share), y2=_y(share), stroke="#ddd")
        add(chart, "text", f"{share:.0%}", x=_LEFT - 6, y=_y(share) + 4, text_anchor="end")
    labelled_x = 0.0
    for value, x in zip(values, xs, strict=True):
        if x - labelled_x >= _LEAST_TICK_GAP:
            add(chart, "text", f"{value:g}", x=x, y=_BOTTOM + 18, text_anchor="middle")
            labelled_x = x
    add(chart, "text", strength.axis_label, x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 8, text_anchor="middle")
    turned = f"translate(11 {(_TOP + _BOTTOM) / 2}) rotate(-90)"
    add(chart, "text", "Score, or share of labels (%)", transform=turned, text_anchor="middle")
    for place, (name, colour, dashes) in enumerate(_CURVES):
        pen = {"stroke": colour, "stroke_width": 2, "stroke_dasharray": dashes, "fill": "none"}
        points = [(x, _y(_shares(row)[place])) for x, row in zip(xs, rows, strict=True)]
        add(chart, "polyline", points=" ".join(f"{x},{y}" for x, y in points), **pen)
        for x, y in points:
            add(chart, "circle", cx=x, cy=y, r=2.5, fill=colour)
        key_x = _LEFT + 100 * place
        add(chart, "line", x1=key_x, x2=key_x + 26, y1=12, y2=12, **pen)
        add(chart, "text", name, x=key_x + 32, y=16)


def _shares(row: Json) -> tuple[float, float, float]:
    kept, invented = row["labels_kept"], row["labels_invented"]
    return row["score"], kept / max(1, row["labels_expected"]), invented / max(1, kept + invented)


def _y(share: float) -> float:
    return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)
