"""Pages of one file, with no scripts, that load nothing. They are built as trees, so that text stays text."""

import io
from base64 import b64encode
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from sedtool.audio.encode import write_audio
from sedtool.formats.text import one_line
from sedtool.records import Floats

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; media-src data:"
_STYLE = (
    "body{font:15px/1.45 system-ui,sans-serif;color:#222;background:#fff;max-width:1160px;margin:2em auto;"
    "padding:0 1em}h2{margin:1.6em 0 .4em;border-bottom:1px solid #ccc}p,li,dd{overflow-wrap:anywhere}"
    "table{font-size:14px;border-collapse:collapse;font-variant-numeric:tabular-nums}"
    "tr{border-bottom:1px solid #e4e4e4}"
    "th,td{padding:.2em .6em;text-align:right}td{white-space:nowrap}tr :first-child{text-align:left}"
    ".row{display:flex;flex-wrap:wrap;gap:.8em 2em;margin:.8em 0}.scroll{overflow-x:auto;max-width:100%}"
    "svg{width:390px;max-width:100%;font-size:12px}figure{margin:0}audio{height:36px;max-width:100%}"
    "img{display:block;max-width:100%}dt{font-weight:600}dd{margin:0 0 .4em}"
)


def add(parent: Element, tag: str, text: object = "", **attributes: object) -> Element:
    """An underscore in an attribute's name stands for a hyphen, or at the end for nothing."""
    named = {name.rstrip("_").replace("_", "-"): str(value) for name, value in attributes.items()}
    element = SubElement(parent, tag, named)
    element.text = one_line(str(text))
    return element


def new_page(title: str, **meta: str) -> tuple[Element, Element]:
    """Its root and its body."""
    root = Element("html", lang="en")
    head, body = add(root, "head"), add(root, "body")
    add(head, "meta", charset="utf-8")
    for name, content in ({"viewport": "width=device-width, initial-scale=1"} | meta).items():
        add(head, "meta", name=name, content=content)
    add(head, "meta", http_equiv="Content-Security-Policy", content=_POLICY)
    add(head, "title", title)
    add(head, "style", _STYLE)
    return root, body


def page_text(root: Element) -> str:
    return f"<!doctype html>\n{tostring(root, 'unicode', method='html')}\n"


def add_table(parent: Element, rows: Iterable[Sequence[object]]) -> None:
    table = add(add(parent, "div", class_="scroll"), "table")
    for number, cells in enumerate(rows):
        line = add(table, "tr")
        for cell in cells:
            add(line, "td" if number else "th", cell)


def add_player(parent: Element, samples: Floats, rate_hz: int, name: str) -> None:
    write_audio(file := io.BytesIO(), ".flac", [samples[:, None]], rate_hz, (len(samples), 1), 16)
    add(parent, "audio", controls="", aria_label=name, src=_link("audio/flac", file.getvalue()))


def add_picture(parent: Element, png: bytes, description: str) -> None:
    add(parent, "img", alt=description, src=_link("image/png", png))


def _link(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
