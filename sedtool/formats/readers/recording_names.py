"""Telling which names, paths and URLs in two lists mean the same recording."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import TypeAlias
from urllib.parse import unquote, unquote_plus

from sedtool.audio.suffixes import AUDIO_SUFFIXES
from sedtool.errors import SedtoolError
from sedtool.messages import warn

_Parts: TypeAlias = tuple[str, ...]
_Side: TypeAlias = dict[str, _Parts]

_ROOTED = re.compile(r"[/\\]|\w+:[/\\]")
_URL = re.compile(r"\w{2,}://[^/]*(/[^?#]*)")
_LOCAL_FILE = re.compile(r"/data/local-files/?\?d=([^&#]+)")


def match_names(names: Sequence[str], others: Sequence[str]) -> dict[str, str]:
    """The other that each name means, for those that have one. Raises if that is ambiguous, or none has.

    Two match if one is the end of the other, so day1/a.wav never matches day2/a.wav. Only where nothing
    matches so, the recordings are taken to have moved, and the folder that all of a list share is ignored.
    """
    ours, theirs = ({name: _parts(name) for name in side} for side in (names, others))
    if pairs := _pair(ours, theirs):
        return pairs
    if pairs := _pair(_moved(ours), _moved(theirs)):
        warn("the folders differ, so {!r} is taken to be {!r}, and so on".format(*min(pairs.items())))
        return pairs
    examples = " and ".join(repr(side[0]) for side in (names, others) if side)
    raise SedtoolError(f"no recording is in the reference: the names look like {examples}")


def path_in_url(name: str) -> str:
    """The recording's own path, from the root of whatever serves it. A plain name stays as it is."""
    if served := _LOCAL_FILE.search(name):
        return "/" + unquote_plus(served[1], errors="surrogateescape").lstrip("/")
    if url := _URL.match(name):
        return unquote(url[1], errors="surrogateescape")
    return name


def _parts(name: str) -> _Parts:
    parts = re.split(r"[/\\]", unicodedata.normalize("NFC", path_in_url(name)))
    return tuple(part for part in parts if part not in ("", ".", "..")) or (name,)


def _loose(parts: _Parts) -> _Parts:
    """Without what copying, converting or uploading changes: letter case, the suffix, and spaces."""
    stem, suffix = os.path.splitext(parts[-1])
    last = stem if suffix.lower() in AUDIO_SUFFIXES else parts[-1]
    return tuple(part.casefold().replace(" ", "_") for part in (*parts[:-1], last))


def _shared_depth(side: _Side) -> int:
    levels = zip(*(parts[:-1] for parts in side.values()), strict=False)
    return len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))


def _moved(side: _Side) -> _Side:
    depth = _shared_depth(side)
    return {name: parts[depth:] if _ROOTED.match(name) else parts for name, parts in side.items()}


def _endings(longs: _Side, shorts: _Side) -> Iterator[tuple[tuple[int, bool, bool], str, str]]:
    """Each short name that ends a long one, ranked by length, spelling, and starting at the top."""
    index = defaultdict(list)
    for short, parts in shorts.items():
        index[_loose(parts)].append(short)
    depth = _shared_depth(longs)
    for long, parts in longs.items():
        loose = _loose(parts)
        for start in range(len(parts)):
            for short in index.get(loose[start:], ()):
                yield (len(parts) - start, parts[start:] == shorts[short], start in (0, depth)), long, short


def _pair(ours: _Side, theirs: _Side) -> dict[str, str]:
    candidates = defaultdict(set)
    for rank, name, other in _endings(ours, theirs):
        candidates[rank].add((name, other))
    for rank, other, name in _endings(theirs, ours):
        candidates[rank].add((name, other))
    pairs: dict[str, str] = {}
    taken: dict[str, str] = {}
    for rank in sorted(candidates, reverse=True):
        for name, other in sorted(p for p in candidates[rank] if p[0] not in pairs and p[1] not in taken):
            if name in pairs or other in taken:
                one, *both = (name, pairs[name], other) if name in pairs else (other, taken[other], name)
                raise SedtoolError(f"{one!r} could be {both[0]!r} or {both[1]!r}; name it with its folder")
            pairs[name], taken[other] = other, name
    return pairs
