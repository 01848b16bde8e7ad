"""Reading JSON objects from a file or a pipe, each as soon as it has arrived."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import ijson

from sedtool.errors import SedtoolError

Json = dict[str, Any]

_DEEPEST = 100
_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
# Python's json writes two things that would stop ijson: NaN, and the odd bytes of a name that is not UTF-8.
_NOT_A_NUMBER = re.compile(r'":(?<=\w":)\s*(NaN|-?Infinity)')
_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))")


def read_objects(texts: Iterable[str], name: str) -> Iterator[Json]:
    """From arrays of objects, single objects, or any number of either in a row, as `cat` joins them."""
    builder, depth, count = ijson.ObjectBuilder(), 0, 0
    has_begun = False

    def fault(why: str) -> SedtoolError:
        place = f"{name}, after record {count}," if count else name
        return SedtoolError(f"{place} is not whole JSON: {why}. Export or write it again")

    try:
        for events in _events(texts):
            for event, value in events:
                if not depth and event != "start_map":
                    if event not in _NESTING:
                        raise fault(f"{value!r:.40} stands in place of an object")
                    has_begun = True
                    continue
                builder.event(event, value)
                if event in _NESTING:
                    depth += _NESTING[event]
                    if depth > _DEEPEST:
                        raise fault("it is nested too deep")
                    if not depth:
                        yield builder.value
                        builder, count = ijson.ObjectBuilder(), count + 1
    except ijson.JSONError as error:
        said = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        cause = said.partition("\n")[0].rstrip(".")  # the rest quotes the text, which may hold a signed URL
        if "premature EOF" in cause and not (has_begun or depth or count):
            raise SedtoolError(
                f"{name} is empty; if it comes from `sedtool detect`, see why that stopped"
            ) from None
        raise fault("it is cut short" if "premature EOF" in cause else cause) from None


def _events(texts: Iterable[str]) -> Iterator[list[tuple[str, Any]]]:
    """What came before a fault is still given."""
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True, use_float=True)
    try:
        for text in _ending_at_braces(texts):
            text = _ESCAPE.sub(lambda escape: "\\" + escape[0] if escape[1] else escape[0], text)
            parser.send(_NOT_A_NUMBER.sub(r'": "\1"', text).encode())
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
