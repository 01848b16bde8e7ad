"""Where results go, and what a file's name asks for."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any, BinaryIO

from typer import Option

from sedtool.audio.suffixes import AUDIO_SUFFIXES
from sedtool.cli.report import Report
from sedtool.errors import RecordingError, SedtoolError
from sedtool.formats.audio_urls import AudioUrls
from sedtool.formats.text import encode
from sedtool.formats.writers.table import FORMATS, Format
from sedtool.records import Detection, Failure
from sedtool.store.outputs import Outputs

_ANY_FORMAT = (".bak", ".log", ".new", ".out", ".part", ".temp", ".tmp")

OutputFile = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Default: stdout.")]
OutDir = Annotated[Path | None, Option(metavar="DIR", help="One file for each recording.")]


def file_or_stdout(outputs: Outputs, output: Path | None) -> AbstractContextManager[BinaryIO]:
    return outputs.named(output) if output and str(output) != "-" else nullcontext(sys.stdout.buffer)


def print_result(text: str) -> None:
    sys.stdout.buffer.write(encode(text + "\n"))
    sys.stdout.buffer.flush()


def format_of(output: Path | None, names_by_suffix: Mapping[str, str], default: str) -> str:
    """The format that the file's name asks for."""
    name = output.name.lower() if output else ""
    if fitting := [suffix for suffix in names_by_suffix if name.endswith(suffix)]:
        return names_by_suffix[max(fitting, key=len)]
    if (suffix := Path(name).suffix)[1:2].isalpha() and suffix not in _ANY_FORMAT:
        raise SedtoolError(
            f"cannot write a {suffix} file; give a name that ends in {' or '.join(names_by_suffix)}"
        )
    return default


def format_option(default: str) -> Any:
    return Option(
        "--format",
        metavar="NAME",
        help=f"{', '.join(FORMATS)}. Default: the one with -o's suffix, or else {default}.",
        autocompletion=lambda: list(FORMATS),
    )


def choose_format(name: str | None, output: Path | None, out_dir: Path | None, default: str) -> Format:
    """For events."""
    if output and out_dir:
        raise SedtoolError("give either -o FILE or --out-dir DIR")
    if output and output.suffix.lower() in AUDIO_SUFFIXES:  # as after `-o *.wav`
        raise SedtoolError(f"{output} is named like a recording; choose another output file")
    if name is None:
        name = format_of(output, {form.suffix: name for name, form in FORMATS.items()}, default)
    if name.lower() not in FORMATS:
        raise SedtoolError(f"there is no format {name!r}; choose from {', '.join(FORMATS)}")
    return FORMATS[name.lower()]


def require_room(form: Format, recordings: int, out_dir: Path | None) -> None:
    if form.holds_one_recording and recordings > 1 and not out_dir:
        raise SedtoolError("this format holds one recording to a file; use --out-dir DIR")


@contextmanager
def results_writer(
    form: Format, output: Path | None, out_dir: Path | None, urls: AudioUrls, outputs: Outputs, report: Report
) -> Iterator[Callable[[Sequence[Detection]], None]]:
    """For results that all come at the end. A file that cannot be written shows before the work."""

    def write(results: Sequence[Detection]) -> None:
        require_room(form, len(results), out_dir)
        if not out_dir:
            return form.write(file, results, urls)
        for result in results:
            try:
                with outputs.derived(out_dir, result.recording.name + form.suffix) as own:
                    form.write(own, [result], urls)
            except RecordingError as error:
                report.done -= 1
                report.fail(Failure(result.recording, str(error)))
        return None

    with file_or_stdout(outputs, output) as file:
        yield write
