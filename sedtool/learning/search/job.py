"""`find`: each label's best matches in all the recordings. With all features cached, it needs no torch."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from operator import attrgetter
from statistics import median

import numpy as np

from sedtool.annotations import OVERRUN_S, around
from sedtool.errors import SedtoolError
from sedtool.events.spans import CONFIDENCE_DECIMALS
from sedtool.formats.label_studio.results import SEARCH_VERSIONS
from sedtool.learning.bands import band_range_hz
from sedtool.learning.search.examples import Example, heard_as
from sedtool.learning.search.query import Query
from sedtool.learning.search.sample import Sample, sampled
from sedtool.learning.search.scan import Scan
from sedtool.learning.search.shortlist import Shortlist
from sedtool.learning.search.stretches import Excerpts, joined, stretch_of, stretches
from sedtool.learning.search.surround import with_own_floor
from sedtool.messages import progress, warn
from sedtool.models.settings import ModelSettings
from sedtool.records import FRAME_S, AudioFacts, Detection, Event, Failure, Recording, Samples, Span
from sedtool.scoring.scorer import Computed, Scorer
from sedtool.store.identity import digest
from sedtool.versions import SEARCH_REVISION
from sedtool.wording import name_part

_SHORTEST_FRAMES = 3
_BACKGROUND_FRAMES = 3000  # on each side of an example in a recording


def find(
    recordings: Sequence[Recording],
    examples: Mapping[str | None, Sequence[Example]],
    model: ModelSettings,
    top: int,
    on_failure: Callable[[Failure], object],
) -> list[Detection]:
    """The recordings that have hits, in the order given. The counter-examples are under None."""
    heard = {label: [heard_as(one, model) for one in some] for label, some in examples.items()}
    usual_frames = {
        label: max(_SHORTEST_FRAMES, median(end - start for _, (start, end) in some) / FRAME_S)
        for label, some in heard.items()
        if label
    }
    with Scorer(model, names=("layers",)) as scorer:
        first = list(scorer.compute(sampled(recordings)))
        done = {one.recording for one in first}
        rest = scorer.compute([recording for recording in recordings if recording not in done])
        results = _good(chain(first, rest), on_failure)
        # If none of the sample could be read, the next recording that can stands in.
        usable = [one for one in first if isinstance(one, Computed)]
        if not usable:
            results = chain(usable := list(islice(results, 1)), results)
        if not usable:
            return []
        sample = Sample(usable, max(usual_frames.values()))
        excerpts, identity = _excerpts(heard, scorer, usable, sample)
        shortlists = {
            label: Shortlist(
                Query(excerpts[label], sample.excerpts(frames), sample.layer_sizes),
                excerpts.get(None),
                frames,
                top,
            )
            for label, frames in usual_frames.items()
        }
        searched: dict[Recording, AudioFacts] = {}
        for recording, audio, arrays in results:
            for scan in map(Scan, stretches(arrays, max(usual_frames.values()))):
                for shortlist in shortlists.values():
                    shortlist.add(len(searched), scan)
            searched[recording] = audio
        version = digest(SEARCH_REVISION, scorer.identity, identity, sample.identity, top)[:10]
    bands_hz = {
        label: band_range_hz(one.query.own_bands, sample.bands_hz) for label, one in shortlists.items()
    }
    name = f"{SEARCH_VERSIONS}{name_part('-'.join(shortlists))}-{version}"
    events = _events(shortlists, list(searched.items()))
    return [
        Detection(one, searched[one], events[one], name, checked_s=around(events[one]), bands_hz=bands_hz)
        for one in recordings
        if one in events
    ]


def _events(
    shortlists: Mapping[str, Shortlist], searched: Sequence[tuple[Recording, AudioFacts]]
) -> dict[Recording, tuple[Event, ...]]:
    events = defaultdict(list)
    for label, shortlist in shortlists.items():
        for number, start, end, likeness in shortlist.hits():
            recording, audio = searched[number]
            onset_s = max(0.0, round(start * FRAME_S, 3))
            if onset_s < (offset_s := min(round(end * FRAME_S, 3), audio.duration_s)):
                similarity = round(min(max(0.0, likeness), 1), CONFIDENCE_DECIMALS)
                events[recording].append(Event(label, onset_s, offset_s, similarity))
    in_order = attrgetter("onset_s", "offset_s", "label")
    return {recording: tuple(sorted(some, key=in_order)) for recording, some in events.items()}


def _good(
    results: Iterable[Computed | Failure], on_failure: Callable[[Failure], object]
) -> Iterator[Computed]:
    for result in results:
        if isinstance(result, Failure):
            progress(result.recording, 1, 1)
            on_failure(result)
            continue
        for warning in result.audio.warnings:
            warn(f"{result.recording.path}: {warning}")
        yield result
        progress(result.recording, result.audio.duration_s, result.audio.duration_s)


def _excerpts(
    heard: Mapping[str | None, Sequence[tuple[Recording, Span]]],
    scorer: Scorer,
    known: Sequence[Computed],
    sample: Sample,
) -> tuple[dict[str | None, Excerpts], str]:
    """Each label's examples, and a digest of them all."""
    wanted = defaultdict(list)
    for label, some in heard.items():
        for recording, span in some:
            wanted[recording].append((label, span))
    at_hand = [one for one in known if one.recording in wanted]
    others = sorted(wanted.keys() - {one.recording for one in at_hand}, key=attrgetter("path"))
    found = defaultdict(list)
    for result in chain(at_hand, scorer.compute(others)):
        if isinstance(result, Failure):
            raise SedtoolError(f"the example {result.recording.path}: {result.cause}")
        recording, audio, arrays = result
        if isinstance(recording, Samples):
            arrays = arrays | {"levels": with_own_floor(arrays["levels"], sample.floor)}
        for label, (start_s, end_s) in wanted[recording]:
            if end_s > audio.duration_s + OVERRUN_S:
                raise SedtoolError(
                    f"{recording.path}: an example ends at {end_s:g} s, past the recording's end"
                )
            start, frames = min(start_s, audio.duration_s - FRAME_S) / FRAME_S, (end_s - start_s) / FRAME_S
            nearby = range(max(0, int(start) - _BACKGROUND_FRAMES), int(start) + _BACKGROUND_FRAMES)
            stretch = stretch_of(arrays, nearby, frames)
            excerpt = stretch.excerpts(np.array([start - stretch.first]), np.array([frames]))
            found[label].append(((audio.sha256, start_s, end_s), excerpt))
    # By their content, so that their names do not matter.
    ordered = {label: sorted(found[label], key=lambda one: one[0]) for label in heard}
    identity = digest([(label, [key for key, _ in some]) for label, some in ordered.items()])
    return {label: joined([excerpt for _, excerpt in some]) for label, some in ordered.items()}, identity
