"""From the paths that a user names to a sorted list of recordings, each once."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from sedtool.errors import SedtoolError, cause_of
from sedtool.records import Failure, Recording
from sedtool.wording import first_few

_SOUND = "3g2 3ga 3gp aac ac3 aif aifc aiff amr ape au awb bwf caf eac3 flac m4a m4b mka mp2 mp3 oga ogg"
_MORE_SOUND = "oggflac opus rf64 snd sph spx w64 wav wave weba wma wv"
_VIDEO = "asf avi flv m2ts m4v mkv mov mp4 mpeg mpg mts ogv webm wmv"
AUDIO_SUFFIXES = frozenset(f".{suffix}" for suffix in f"{_SOUND} {_MORE_SOUND} {_VIDEO}".split())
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
    if not found:
        raise SedtoolError(_nothing_found(inputs, search.faults))
    anchors = [
        path if os.path.isdir(path) else os.path.dirname(path) for path in inputs if os.path.exists(path)
    ]
    root = os.path.commonpath([*anchors, os.getcwd()] if listed else anchors).rstrip(os.sep) + os.sep

    def recording(path: str) -> Recording:
        return Recording(Path(path), path.removeprefix(root).replace(os.sep, "/"))

    # Of two ways to one file, the one without links gives it its name.
    unique = {real: path for path, real in sorted(found, key=lambda way: (way[0] == way[1], way[0]))}
    ordered = sorted(unique.values(), key=lambda path: path.replace(os.sep, "\0"))
    return list(map(recording, ordered)), [
        Failure(recording(path), why) for path, why in search.faults.items()
    ]


class _Search:
    def __init__(self) -> None:
        self.faults: dict[str, str] = {}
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
                        is_audio = os.path.splitext(entry.name)[1].lower() in AUDIO_SUFFIXES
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
