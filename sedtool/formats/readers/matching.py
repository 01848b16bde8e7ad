"""Pairing a reference with predictions or with recordings, and fitting its times to their durations."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from sedtool.annotations import Annotations
from sedtool.errors import RecordingError, SedtoolError
from sedtool.formats.readers.raven import place_sequence
from sedtool.formats.readers.recording_names import file_name_forms, match_moved_names, match_names, parts_of
from sedtool.messages import warn
from sedtool.records import Recording
from sedtool.wording import plural, quoted_few


class NoMatch(SedtoolError):
    """The two sides have no recording in common."""


def match_predictions(
    references: Sequence[Annotations], predictions: Sequence[Annotations]
) -> tuple[list[tuple[Annotations, Annotations | None]], list[Annotations]]:
    """Each reference with its predictions, if any, and then the predictions that have no reference."""
    to_reference = _pair(predictions, references)
    to_prediction = {reference: prediction for prediction, reference in to_reference.items()}
    truths = _placed(references, to_prediction, predictions, lambda number: predictions[number].duration_s)
    guesses = _placed(predictions, to_reference, references, lambda number: references[number].duration_s)
    pairs = []
    for number, truth in enumerate(truths):
        guess = guesses[to_prediction[number]] if number in to_prediction else None
        if duration_s := (guess and guess.duration_s) or truth.duration_s:
            truth, guess = truth.clipped(duration_s), guess and guess.clipped(duration_s)
        pairs.append((truth, guess))
    return pairs, [guess for number, guess in enumerate(guesses) if number not in to_reference]


def match_recordings(
    references: Sequence[Annotations], recordings: Sequence[Recording], *, expects_all: bool = True
) -> dict[Recording, Annotations]:
    """In the recordings' order. Clip each to its recording's duration once that has been decoded.

    Unless it `expects_all`, those on one side only are left out with no warning.
    """
    hashed = {
        form for one in references if one.sha256 for form in file_name_forms(parts_of(one.recording)[-1])
    }
    files = [
        Annotations(
            str(r.path), sha256=None if hashed.isdisjoint(file_name_forms(r.path.name)) else _sha256(r)
        )
        for r in recordings
    ]
    to_reference = _pair(files, references)
    to_file = {reference: file for file, reference in to_reference.items()}
    placed = _placed(references, to_file, files, lambda number: _duration_s(recordings[number]))
    left_out = {
        "not in the reference": [r.name for n, r in enumerate(recordings) if n not in to_reference],
        "in the reference, but not among the recordings": [
            one.recording for number, one in enumerate(references) if number not in to_file
        ],
    }
    for why, names in left_out.items():
        if names and expects_all:
            warn(f"{len(names):,} left out as {why}: {quoted_few(names)}")
    return {recordings[file]: placed[reference] for file, reference in sorted(to_reference.items())}


def _pair(ours: Sequence[Annotations], references: Sequence[Annotations]) -> dict[int, int]:
    """By content where both sides know it, and by name otherwise. Raises if nothing matches."""
    sides = ours, references
    by_content: defaultdict[str, tuple[dict[int, str], dict[int, str]]] = defaultdict(lambda: ({}, {}))
    for place, side in enumerate(sides):
        for number, one in enumerate(side):
            if one.sha256:
                by_content[one.sha256][place][number] = one.recording
    pairs: dict[int, int] = {}
    for names, others in by_content.values():
        pairs |= {min(names): min(others)} if len(names) == len(others) == 1 else match_names(names, others)
    rest = [
        {number: one.recording for number, one in enumerate(side) if number not in paired}
        for side, paired in zip(sides, (set(pairs), set(pairs.values())), strict=True)
    ]
    named = match_names(*rest) or ({} if pairs else match_moved_names(*rest))
    changed = [n for n, r in named.items() if len({ours[n].sha256, references[r].sha256} - {None}) > 1]
    if changed:
        # Where no audio at all is the same, these are copies, such as converted or degraded ones.
        outcome = "so those labels are not used" if pairs else "but the labels are used"
        few = quoted_few(ours[number].recording for number in changed)
        warn(f"the audio of {plural(len(changed), 'recording')} is not what was labelled, {outcome}: {few}")
        for number in changed if pairs else ():
            del named[number]
    if not (pairs := pairs | named):
        examples = " and ".join(repr(side[0].recording) for side in sides if side)
        raise NoMatch(f"no recording is in the reference: the names look like {examples}")
    return pairs


def _placed(
    annotations: Sequence[Annotations],
    pairs: Mapping[int, int],
    others: Sequence[Annotations],
    duration_of: Callable[[int], float | None],
) -> list[Annotations]:
    """With Raven's running times placed in their recordings, by the durations of the other side."""
    sequences = defaultdict(list)
    for one in (one for one in annotations if one.sequence):
        sequences[one.sequence].append(one)
    if not sequences:
        return list(annotations)
    in_order = sorted(range(len(others)), key=lambda number: parts_of(others[number].recording))
    durations_s = {number: duration_s for number in in_order if (duration_s := duration_of(number))}
    numbers = {annotations[ours].recording: theirs for ours, theirs in pairs.items()}
    placed = {
        one.recording: one
        for members in sequences.values()
        for one in place_sequence(members, numbers, durations_s)
    }
    return [placed[one.recording] if one.sequence else one for one in annotations]


def _sha256(recording: Recording) -> str | None:
    from sedtool.store.notes import remembered_sha256

    try:
        return remembered_sha256(recording.path) if recording.path.is_file() else None
    except OSError:  # the run itself reports a recording that cannot be read
        return None


def _duration_s(recording: Recording) -> float | None:
    from sedtool.audio.decode import decoded_duration_s

    try:
        return decoded_duration_s(recording.path)
    except RecordingError:
        return None
