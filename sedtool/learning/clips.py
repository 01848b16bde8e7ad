"""Folders of clips as annotations: each folder's name is a label without times."""

from collections.abc import Sequence
from pathlib import Path

from sedtool.annotations import Annotations
from sedtool.audio.suffixes import AUDIO_SUFFIXES
from sedtool.events.names import fold
from sedtool.formats.readers.references import TABLE_SUFFIXES
from sedtool.messages import warn
from sedtool.records import Recording
from sedtool.wording import plural, quoted_few

NO_LABEL = ("background", "noise", "other", "silence", "negative", "none")


def holds_clips(reference: Path) -> bool:
    """A folder with audio in its subfolders. Any tables lie above them, as an index of the clips does."""
    suffixes = {path.suffix.lower() for path in reference.glob("*/**/*") if not path.name.startswith(".")}
    return not suffixes.isdisjoint(AUDIO_SUFFIXES) and suffixes.isdisjoint(TABLE_SUFFIXES)


def labelled_by_folder(recordings: Sequence[Recording]) -> dict[Recording, Annotations]:
    """The label is the first folder below the one that was named, or that one if it has no others."""
    below = {one: one.path.relative_to(one.folder or one.path.parent).parts[:-1] for one in recordings}
    nested = {one.folder for one, parts in below.items() if parts}
    if loose := [one.name for one, parts in below.items() if one.folder in nested and not parts]:
        warn(f"left out {plural(len(loose), 'clip')} in no label's folder; move them: {quoted_few(loose)}")
    labelled = {}
    for one, parts in below.items():
        if parts or one.folder not in nested:
            label = (parts[0] if parts else (one.folder or one.path.parent).name).strip()
            tags = (label,) if label and fold(label) not in NO_LABEL else ()
            labelled[one] = Annotations(one.name, tags=tags, checked_s=())
    return labelled
