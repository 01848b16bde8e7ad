"""sedtool plot"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sedtool.audio.find import find_recordings
from sedtool.cli.options.event import EventOptions
from sedtool.cli.options.model import ModelOptions
from sedtool.cli.options.output import NamedOutputOptions
from sedtool.cli.options.reference import REFERENCE, TableOptions, read_reference
from sedtool.cli.options.span import SpanOptions
from sedtool.cli.report import ReportOptions
from sedtool.errors import SedtoolError
from sedtool.events.vocabulary import choose_sources
from sedtool.messages import warn
from sedtool.pictures import PICTURE_SUFFIXES
from sedtool.store.outputs import check_suffix
from sedtool.wording import plural

_MOST_LANES = 40
_DEFAULT_LANES = (4, 12)  # the least, and the most beside those of the reference


def plot(
    file: Annotated[Path, Argument(metavar="FILE", help="One recording.")],
    output: Annotated[Path, Option("--output", "-o", metavar="PICTURE", help="A .png or .svg file.")],
    *,
    span: SpanOptions,
    reference: Annotated[Path | None, REFERENCE] = None,
    tables: TableOptions,
    top: Annotated[
        int | None,
        Option(
            metavar="N", min=1, max=_MOST_LANES, help="Labels to draw. Default: those with events, 4 to 12."
        ),
    ] = None,
    model: ModelOptions,
    rule: EventOptions,
    outputs: NamedOutputOptions,
    report: ReportOptions,
) -> None:
    """Draw a recording with its scores and events, and the true labels beside them.

    \b
    Example:
      sedtool plot street.ogg -o street.png --reference labels.tsv
      sedtool plot night.wav -o dawn.svg --start 4:30:00 --end 4:31:00
    """
    from sedtool.formats.readers.matching import match_recordings
    from sedtool.pipeline import Pipeline

    suffix = check_suffix(output, PICTURE_SUFFIXES)
    start_s, end_s = span
    if file.is_dir():
        raise SedtoolError(f"{file} is a folder; name one recording")
    recordings, _ = find_recordings([file])
    outputs.protect(recording.path for recording in recordings)
    truth = None
    if reference:
        labels = [s.label for s in choose_sources(rule, model.spec.labels, model.spec.events)]
        references = read_reference(reference, tables, labels, outputs)
        (truth,) = match_recordings(references, recordings, expects_all=False).values()
    with Pipeline(model, rule) as pipeline, outputs.named(output) as picture:
        (detection,) = report.detections(pipeline.run, recordings)
        assert detection.scores
        if start_s >= (end_s := min(end_s, detection.audio.duration_s)):
            raise SedtoolError(f"--start is {start_s:g} s, but the recording ends at {end_s:.2f} s")
        from sedtool.pictures.lanes import lanes_in
        from sedtool.pictures.timeline import draw_timeline

        truth, view_s = truth and truth.clipped(detection.audio.duration_s), (start_s, end_s)
        lanes = lanes_in(detection.scores, detection.events, pipeline.find_events.sources, truth, view_s)
        heard = sum(bool(lane.events) or lane.is_in_reference for lane in lanes)
        most = min(_DEFAULT_LANES[1] + sum(lane.is_in_reference for lane in lanes), _MOST_LANES)
        lanes = lanes[: top or min(max(heard, _DEFAULT_LANES[0]), most)]
        if heard > len(lanes):
            warn(f"drew {len(lanes)} of the {heard} labels with events; use --top or --label for others")
        draw_timeline(picture, suffix, model.spec, detection, detection.scores, lanes, view_s)
    report.finish(f"drew {plural(sum(len(lane.events) for lane in lanes), 'event')} in {output}")
