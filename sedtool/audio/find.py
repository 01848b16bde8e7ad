"""From the paths that a user names to a sorted list of recordings, each once."""

import glob
import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from sedtool.audio.suffixes import AUDIO_SUFFIXES, is_other_recording
from sedtool.errors import SedtoolError, cause_of
from sedtool.messages import warn
from sedtool.records import Failure, Recording
from sedtool.wording import first_few, plural

# What Windows and file servers keep on a drive, hidden without a leading dot.
_SYSTEM_FOLDERS = {"$RECYCLE.BIN", "System Volume Information", "lost+found", "@eaDir", "__MACOSX"}


def find_recordings(
    paths: Iterable[str | os.PathLike[str]], listed: Iterable[str] = ()
) -> tuple[list[Recording], list[Failure]]:
    """The recordings in and under the paths, in path order, and the paths that could not be searched.

    Names start below the deepest folder that holds every input. A `listed` set of files differs from run
    to run, so there the working folder anchors the names instead.
    """
    listed = list(listed)
    inputs = sorted({os.path.abspath(path) for path in (*paths, *listed)})
    if not inputs:
        raise SedtoolError("no recordings given: name files or folders, or use --files-from")
    search = _Search()
    found = [path for start in inputs for path in search.under(start)]
    if skipped := sorted(search.skipped.difference(inputs)):
        warn(
            f"skipped {plural(len(skipped), 'recording')} of a kind that is not read from folders; convert "
            f"such files to WAV or FLAC: {first_few(skipped)}"
        )
    if not found:
        raise SedtoolError(_nothing_found(inputs, search.faults))
    folders = set(filter(os.path.isdir, inputs))
    anchors = [path if path in folders else os.path.dirname(path) for path in inputs if os.path.exists(path)]
    name_of = namer([*anchors, os.getcwd()] if listed else anchors)

    @cache
    def named_folder(parent: str) -> Path | None:
        return next((p for p in reversed([Path(parent), *Path(parent).parents]) if str(p) in folders), None)

    def recording(path: str) -> Recording:
        return Recording(Path(path), name_of(path), named_folder(os.path.dirname(path)))

    # Of two ways to one file, the one without links gives it its name.
    unique = {real: path for path, real in sorted(found, key=lambda way: (way[0] == way[1], way[0]))}
    ordered = sorted(unique.values(), key=lambda path: path.replace(os.sep, "\0"))
    return list(map(recording, ordered)), [
        Failure(recording(path), why) for path, why in search.faults.items()
    ]


def expand_wildcards(paths: Iterable[str]) -> list[str]:
    """Windows' shells leave * and ? to the program. A pattern that matches nothing stays, and fails later."""
    expanded = []
    for path in paths:
        is_pattern = ("*" in path or "?" in path) and not os.path.lexists(path)
        expanded += (is_pattern and sorted(glob.glob(path.replace("[", "[[]")))) or [path]
    return expanded


def namer(anchors: list[str]) -> Callable[[str], str]:
    """Names paths from below the anchors' shared folder. On several drives, each name starts with its own."""
    try:
        root = os.path.commonpath(anchors).rstrip(os.sep) + os.sep
    except ValueError:
        return lambda path: path.replace(":", "", 1).replace(os.sep, "/").lstrip("/?")
    key = os.path.normcase(root)
    return lambda path: path[len(root) * os.path.normcase(path).startswith(key) :].replace(os.sep, "/")


class _Search:
    def __init__(self) -> None:
        self.faults: dict[str, str] = {}
        self.skipped: set[str] = set()
        self._seen_folders: set[str] = set()

    def under(self, start: str) -> Iterator[tuple[str, str]]:
        """Each audio file as (path, path without links). A file named outright may have any suffix."""
        waiting, linked = [start], list[str]()
        while waiting or linked:
            path = (waiting or linked).pop()
            try:
                real = os.path.realpath(path, strict=True)
                if not os.path.isdir(real):
                    yield path, real
                elif real not in self._seen_folders:
                    self._seen_folders.add(real)
                    for entry in sorted(os.scandir(path), key=lambda entry: entry.name, reverse=True):
                        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                            continue
                        suffix = os.path.splitext(entry.name)[1].lower()
                        is_audio = suffix in AUDIO_SUFFIXES
                        if not is_audio and is_other_recording(entry.path, suffix):
                            self.skipped.add(entry.path)
                        if entry.is_symlink():
                            if is_audio or os.path.isdir(entry.path):
                                linked.append(entry.path)
                        elif entry.is_dir():
                            waiting.append(entry.path)
                        elif is_audio:
                            yield entry.path, os.path.join(real, entry.name)
            except (OSError, ValueError) as error:
                self.faults[path] = cause_of(error)


def _nothing_found(inputs: list[str], faults: dict[str, str]) -> str:
    places = first_few(f"{path} ({faults[path]})" if path in faults else path for path in inputs)
    return (
        f"no audio found in {places}. Folders are searched for .wav, .flac, .mp3 and other "
        "audio and video suffixes, leaving out hidden files. A file named outright may have any suffix"
    )
