"""Reading JSON objects from a file or a pipe, each as soon as it has arrived."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import ijson

from sedtool.errors import SedtoolError

Json = dict[str, Any]

_DEEPEST = 100
_ENDS = {"end_map", "end_array"}
# Python's json writes two things that would stop ijson: NaN, and the odd bytes of a name that is not UTF-8.
_NOT_A_NUMBER = re.compile(r'":(?<=\w":)\s*(NaN|-?Infinity)')
_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))")


def read_objects(texts: Iterable[str], name: str) -> Iterator[Json]:
    """From arrays of objects, single objects, or any number of either in a row, as `cat` joins them."""
    count, has_begun = 0, False
    inner: Any = None  # the object or array that is being filled
    outer: list[Any] = []  # those that are open around it
    key = None  # that the next value is for, unless it goes into an array

    def fault(why: str) -> SedtoolError:
        place = f"{name}, after record {count}," if count else name
        return SedtoolError(f"{place} is not whole JSON: {why}. Export or write it again")

    # ijson.items() cannot take both arrays and bare objects, and ijson.ObjectBuilder is slower than this.
    try:
        for event, value in chain.from_iterable(_events(texts)):
            if event == "map_key":
                key = value
            elif inner is None:
                has_begun = True
                if event == "start_map":
                    inner = {}
                elif not event.endswith("_array"):
                    raise fault(f"{value!r:.40} stands in place of an object")
            elif value is None and event in _ENDS:
                if not outer:
                    yield inner
                    count += 1
                inner = outer.pop() if outer else None
            else:
                parent = inner
                if value is None and event != "null":
                    inner = value = {} if event == "start_map" else []
                    outer.append(parent)
                    if len(outer) > _DEEPEST:
                        raise fault("it is nested too deep")
                if key is None:
                    parent.append(value)
                else:
                    parent[key], key = value, None
    except ijson.JSONError as error:
        said = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        cause = said.partition("\n")[0].rstrip(".")  # the rest quotes the text, which may hold a signed URL
        if "premature EOF" not in cause:
            raise fault(cause) from None
        empty = SedtoolError(f"{name} is empty; if it comes from `sedtool detect`, see why that stopped")
        raise (fault("it is cut short") if has_begun else empty) from None


def _events(texts: Iterable[str]) -> Iterator[list[tuple[str, Any]]]:
    """What came before a fault is still given."""
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True, use_float=True)
    try:
        for text in _ending_at_braces(texts):
            text = _ESCAPE.sub(lambda escape: "\\" + escape[0] if escape[1] else escape[0], text)
            if "NaN" in text or "Infinity" in text:  # far quicker than the pattern
                text = _NOT_A_NUMBER.sub(r'": "\1"', text)
            parser.send(text.encode())
            yield events
            events.clear()
        parser.close()
    except ijson.JSONError:
        yield events
        raise
    yield events


def _ending_at_braces(texts: Iterable[str]) -> Iterator[str]:
    """The same text, cut so that no NaN or escape is split and no whole object waits."""
    waiting: list[str] = []
    for text in texts:
        head, brace, tail = text.rpartition("}")
        if brace:
            yield "".join([*waiting, head, brace])
            waiting.clear()
        waiting.append(tail)
    if rest := "".join(waiting):
        yield rest
