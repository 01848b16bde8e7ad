"""Telling which names, paths and URLs in two lists mean the same recording."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import TypeAlias
from urllib.parse import unquote, unquote_plus

from sedtool.audio.suffixes import AUDIO_SUFFIXES
from sedtool.errors import SedtoolError
from sedtool.messages import warn

Names: TypeAlias = Mapping[int, str]  # by number, since two recordings may have one name
_Parts: TypeAlias = tuple[str, ...]
_Side: TypeAlias = dict[int, _Parts]
_Rank: TypeAlias = tuple[int, bool, bool, bool]

_ROOTED = re.compile(r"[/\\]|\w+:[/\\]")
_URL = re.compile(r"\w{2,}://[^/]*(/[^?#]*)")
_LOCAL_FILE = re.compile(r"/data/local-files/?\?d=([^&#]+)")
_UPLOAD_FOLDER = re.compile(r".*/data/upload/\d+/([0-9a-f]{8}-)?")
_DROPPED_ON_UPLOAD = re.compile(r"[^-\w.]")
_LABEL_FILE_ENDING = re.compile(
    r"([-_.]+(labels?|annot(ations?)?|selections?|events|regions|audacity|raven|results|predictions|detections))+$"
)


def match_names(names: Names, others: Names) -> dict[int, int]:
    """The other that each name means, for those that have one. Raises if that is ambiguous.

    Two match if one is the end of the other, so day1/a.wav never matches day2/a.wav.
    """
    ours, theirs = ({number: parts_of(name) for number, name in side.items()} for side in (names, others))
    return _pair(ours, theirs, names, others)


def match_moved_names(names: Names, others: Names) -> dict[int, int]:
    """For recordings that have all moved: the folder that all the paths of a list share is ignored."""
    if pairs := _pair(_moved(names), _moved(others), names, others):
        name, other = min((names[ours], others[theirs]) for ours, theirs in pairs.items())
        warn(f"the folders differ, so {name!r} is taken to be {other!r}, and so on")
    return pairs


def path_in_url(name: str) -> str:
    """The recording's own path, from the root of whatever serves it. A plain name stays as it is."""
    if served := _LOCAL_FILE.search(name):
        return "/" + unquote_plus(served[1], errors="surrogateescape").lstrip("/")
    if url := _URL.match(name):
        return unquote(url[1], errors="surrogateescape")
    return name


def parts_of(name: str) -> _Parts:
    path = _UPLOAD_FOLDER.sub("", unicodedata.normalize("NFC", path_in_url(name)))
    return tuple(part for part in re.split(r"[/\\]", path) if part not in ("", ".", "..")) or (name,)


def file_name_forms(last_part: str) -> list[str]:
    """The name without what copying or converting changes, and then what else it may have been or become.

    Label Studio drops most punctuation from an upload's name, and people call a label file a_labels.txt.
    """
    loose = _stem(name := last_part.casefold().replace(" ", "_"))
    unlabelled = _stem(_LABEL_FILE_ENDING.sub("", name))
    return list(dict.fromkeys([loose, *filter(None, [_DROPPED_ON_UPLOAD.sub("", loose), unlabelled])]))


def _stem(name: str) -> str:
    stem, suffix = os.path.splitext(name)
    return stem if suffix in AUDIO_SUFFIXES else name


def _forms(parts: _Parts) -> list[_Parts]:
    folders = [part.casefold().replace(" ", "_") for part in parts[:-1]]
    return [(*folders, form) for form in file_name_forms(parts[-1])]


def _shared_depth(side: _Side) -> int:
    levels = zip(*(parts[:-1] for parts in side.values()), strict=False)
    return len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))


def _moved(names: Names) -> _Side:
    depth = _shared_depth(side := {number: parts_of(name) for number, name in names.items()})
    return {
        number: parts[depth:] if _ROOTED.match(names[number]) else parts for number, parts in side.items()
    }


def _endings(longs: _Side, shorts: _Side) -> Iterator[tuple[_Rank, int, int]]:
    """Each short name that ends a long one, ranked by length, spelling, and starting at the top."""
    index = defaultdict(list)
    for short, parts in shorts.items():
        for is_altered, form in enumerate(_forms(parts)):
            index[form].append((short, bool(is_altered)))
    depth = _shared_depth(longs)
    for long, parts in longs.items():
        for is_altered, form in enumerate(_forms(parts)):
            for start in range(len(parts)):
                for short, other_is_altered in index.get(form[start:], ()):
                    if not (is_altered and other_is_altered):  # a+1.wav is not a(1).wav
                        spelling = parts[start:] == shorts[short], not (is_altered or other_is_altered)
                        yield (len(parts) - start, *spelling, start in (0, depth)), long, short


def _pair(ours: _Side, theirs: _Side, names: Names, others: Names) -> dict[int, int]:
    candidates = defaultdict(set)
    for rank, name, other in _endings(ours, theirs):
        candidates[rank].add((name, other))
    for rank, other, name in _endings(theirs, ours):
        candidates[rank].add((name, other))
    pairs: dict[int, int] = {}
    taken: dict[int, int] = {}
    for rank in sorted(candidates, reverse=True):
        for name, other in sorted(p for p in candidates[rank] if p[0] not in pairs and p[1] not in taken):
            if name in pairs:
                raise _ambiguity(names[name], others[pairs[name]], others[other])
            if other in taken:
                raise _ambiguity(others[other], names[taken[other]], names[name])
            pairs[name], taken[other] = other, name
    return pairs


def _ambiguity(name: str, one: str, other: str) -> SedtoolError:
    if one == other:
        return SedtoolError(
            f"{name!r} could be either of two recordings called {one!r}, which only their SHA-256 tells "
            "apart; give results that carry it, such as the tasks that `sedtool detect` writes"
        )
    return SedtoolError(f"{name!r} could be {one!r} or {other!r}; name it with its folder")
