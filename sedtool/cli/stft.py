"""sedtool stft"""

from collections.abc import Iterable
from typing import Annotated, Literal

from typer import Option

from sedtool.cli.each_file import TargetOptions, Targets
from sedtool.cli.options.input import InputOptions
from sedtool.cli.options.output import OutputOptions
from sedtool.cli.options.span import SpanOptions
from sedtool.cli.options.stft import AnalysisOptions
from sedtool.cli.output import print_result
from sedtool.cli.report import ReportOptions
from sedtool.errors import SedtoolError
from sedtool.formats.text import one_line
from sedtool.pictures import PICTURE_SUFFIXES
from sedtool.records import Recording
from sedtool.spectra.analysis import Analysis, Quantity, Whitening
from sedtool.store.outputs import Outputs, check_suffix
from sedtool.wording import plural

_EPSILON = 1e-5
_RESPONSE_RATE_HZ = 10_000


def stft(
    inputs: InputOptions,
    wanted: AnalysisOptions,
    span: SpanOptions,
    *,
    rate: Annotated[
        int | None,
        Option(metavar="HZ", min=100, max=384_000, help="Resample first. For --response alone: 10000."),
    ] = None,
    channel: Annotated[
        int | None, Option(metavar="N", min=1, help="Only this channel, from 1. Default: a mix.")
    ] = None,
    values: Annotated[
        Quantity | None,
        Option(help="What .npz holds. Default: magnitude; power with --mel; db with --whiten."),
    ] = None,
    whiten: Annotated[Whitening | None, Option(help="Whiten what .npz holds, for each recording.")] = None,
    epsilon: Annotated[
        float | None, Option(metavar="X", help="Added to each variance in whitening. Default: 1e-5.")
    ] = None,
    components: Annotated[
        int | None, Option(metavar="N", min=1, help="Keep the N strongest. Implies --whiten pca.")
    ] = None,
    format_name: Annotated[
        Literal["png", "svg", "npz"] | None, Option("--format", help="For --out-dir. Default: png.")
    ] = None,
    targets: TargetOptions,
    outputs: OutputOptions,
    report: ReportOptions,
) -> None:
    """Draw or export spectrograms, and print their resolution.

    -o takes a .png, .svg or .npz file.

    \b
    Example:
      sedtool stft speech.wav --compare --start 1 --end 2.5 -o bands.png
      sedtool stft recordings/ --mel --whiten zca --format npz --out-dir features/
      sedtool stft --response --window-length 51 --rate 10000 -o windows.png
    """
    from sedtool.audio.decode import open_audio
    from sedtool.audio.sound import Sound
    from sedtool.spectra.export import Export
    from sedtool.spectra.transform import transform_at
    from sedtool.spectra.whitening import WhiteningRule

    analyses, response = wanted
    whiten = whiten or ("pca" if components else None)
    rule = whiten and WhiteningRule(whiten, _EPSILON if epsilon is None else epsilon, components)
    suffix = f".{format_name or ('npz' if rule or values else 'png')}"
    if targets.output:
        suffix = check_suffix(targets.output, [suffix] if format_name else [*PICTURE_SUFFIXES, ".npz"])
    writes = bool(targets.output or targets.out_dir)
    exports = writes and suffix == ".npz"
    quantity = values or ("db" if rule else "power" if analyses[0].mel_bands else "magnitude")
    if (rule or values) and not exports:
        raise SedtoolError("--whiten, --components and --values shape an export; write to .npz")
    if epsilon is not None and not rule:
        raise SedtoolError("--epsilon would do nothing without --whiten")
    if exports and (response or len(analyses) > 1):
        raise SedtoolError("--compare and --response make pictures; write to .png or .svg")
    if quantity == "complex" and (rule or analyses[0].mel_bands):
        raise SedtoolError("mel bands and whitening need real values; leave out --values complex")
    if response:
        recordings = inputs.recordings(report, outputs) if inputs.paths or inputs.files_from else []
        _show_responses(analyses, rate, recordings, targets, outputs)
        return
    recordings = inputs.recordings(report, outputs)
    paths = targets.plan(outputs, recordings, lambda name: name + suffix) if writes else {}

    def job(recording: Recording) -> tuple[str, Iterable[str]]:
        with open_audio(recording.path) as stream:
            transforms = [transform_at(analysis, rate or stream.rate_hz) for analysis in analyses]
            lines = "\n".join(f"{one_line(recording.name)}: {each.resolution()}" for each in transforms)
            if not (path := paths.get(recording)):
                return lines, stream.warnings
            sound = Sound.mono(stream, rate or stream.rate_hz, channel, span, path.parent)
        with targets.open(outputs, path) as file:
            if exports:
                export = Export(sound, transforms[0], quantity, rule, path.parent)
                export.write(file, span[0])
                return lines, stream.warnings + export.warnings
            from sedtool.pictures.spectrogram import draw_spectrograms

            draw_spectrograms(file, suffix, recording.name, sound, transforms, span[0])
        return lines, stream.warnings

    targets.run(job, recordings, report)
    report.finish(f"wrote {plural(report.done, 'file')}" if writes else "wrote nothing; use -o or --out-dir")


def _show_responses(
    analyses: list[Analysis],
    rate_hz: int | None,
    recordings: list[Recording],
    targets: Targets,
    outputs: Outputs,
) -> None:
    from sedtool.audio.decode import open_audio
    from sedtool.spectra.windows import response

    if targets.out_dir or len(recordings) > 1:
        raise SedtoolError("--response makes one picture; use -o FILE, and one recording at most")
    for recording in recordings:
        with open_audio(recording.path) as stream:
            rate_hz = rate_hz or stream.rate_hz
    rate_hz = rate_hz or _RESPONSE_RATE_HZ
    samples = analyses[0].window_samples(rate_hz)
    responses = [response(analysis.window, samples, rate_hz) for analysis in analyses]
    if targets.output:
        from sedtool.pictures.responses import draw_responses

        with outputs.named(targets.output) as file:
            draw_responses(file, targets.output.suffix.lower(), responses, rate_hz)
    print_result("\n".join([f"{samples:,} samples at {rate_hz:,} Hz", *map(str, responses)]))
