"""Reading ready tasks from files and pipes, checked for all that the server would accept and then misdraw."""

import codecs
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import cast

from sedtool.errors import RecordingError, SedtoolError, cause_of
from sedtool.formats.json_stream import read_objects
from sedtool.formats.label_studio.results import Prediction, Result
from sedtool.formats.label_studio.tasks import Task
from sedtool.records import Failure, Recording
from sedtool.studio.identity import Wanted

_READ_BYTES = 1 << 16
_LONGEST_VERSION = 200
_KINDS = {"labels", "choices", "taxonomy"}


def is_task_file(path: str) -> bool:
    return path == "-" or (path.lower().endswith((".json", ".jsonl")) and not os.path.isdir(path))


def read_task_files(paths: Iterable[str], on_failure: Callable[[Failure], None]) -> Iterator[Wanted]:
    for path in paths:
        name = "stdin" if path == "-" else path
        try:
            with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
                chunks = iter(partial(cast(BufferedReader, file).read1, _READ_BYTES), b"")
                for number, given in enumerate(read_objects(codecs.iterdecode(chunks, "utf-8-sig"), name), 1):
                    place = Recording(Path(f"{name}, task {number}"), f"{name}, task {number}")
                    try:
                        yield ready(Task.from_json(given), place)
                    except RecordingError as error:
                        on_failure(Failure(place, str(error)))
        except OSError as error:
            raise SedtoolError(f"cannot read {name}: {cause_of(error)}") from None
        except UnicodeError:
            raise SedtoolError(f"{name} is not UTF-8 text; save it as UTF-8") from None


def ready(task: Task, recording: Recording) -> Wanted:
    """Raises RecordingError."""
    if task.annotations:
        raise RecordingError("it holds annotations, which push never sends; import it in Label Studio")
    if len(task.predictions) > 1:
        raise RecordingError('its "predictions" must be a list of at most one; push each version in turn')
    if not task.predictions:
        return Wanted(recording, task)
    (given,) = task.predictions
    prediction = Prediction(given.version.strip()[:_LONGEST_VERSION], _checked_score(given.score))
    return Wanted(
        recording, replace(task, predictions=()), prediction, _drawable(given, task.audio_s or math.inf)
    )


def _drawable(prediction: Prediction, duration_s: float) -> Result:
    """Each region gets one label and an id of its own, and ends within the audio."""
    result, regions, ids = prediction.read(), [], set[str]()
    if not _KINDS.issuperset(str(item.get("type")).lower() for item in prediction.items or ()):
        raise RecordingError("its prediction holds something other than regions and choices")
    for number, region in enumerate(result.regions, 1):
        id_, labels, onset_s, offset_s, score = region[:5]
        if not (labels and 0 <= onset_s < min(offset_s, duration_s)):
            raise RecordingError(
                f"region {number} has the labels {list(labels)} and runs from {onset_s} to {offset_s} s; "
                "give a label, and times that are in order and within the audio"
            )
        _checked_score(score)
        for label in labels:
            # The editor ignores what follows a # in an id, and keeps one region of each id.
            name = (id_ or f"region{number}").replace("#", "-")
            while name in ids:
                name += f"-{len(ids)}"
            ids.add(name)
            if name != id_ or len(labels) > 1 or offset_s > duration_s:
                region = region._replace(id=name, labels=(label,), offset_s=min(offset_s, duration_s))
            regions.append(region)
    return Result(tuple(regions), result.tags)


def _checked_score(score: float | None) -> float | None:
    if score is not None and not (type(score) in (int, float) and 0 <= score <= 1):
        raise RecordingError(f"it has a score of {score!r}; give a number from 0 to 1")
    return score
