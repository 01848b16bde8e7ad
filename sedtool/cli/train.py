"""sedtool train"""

import time
from pathlib import Path
from typing import Annotated

from typer import Option

from sedtool.annotations import Checked
from sedtool.cli.options.event import ExcludedLabels, OnlyLabels
from sedtool.cli.options.input import FilesFrom, Inputs, Paths
from sedtool.cli.options.model import Channel, Checkpoint, DeviceName, Threads
from sedtool.cli.options.output import NamedOutputOptions
from sedtool.cli.options.reference import TableOptions, refuse_shared_stdin
from sedtool.cli.options.server import ProjectOptions
from sedtool.cli.output import print_result
from sedtool.cli.report import ReportOptions
from sedtool.cli.stderr import end_progress
from sedtool.formats.text import one_line
from sedtool.learning.augment import Augment
from sedtool.models.catalogue import MODELS
from sedtool.models.settings import DEFAULT_BASE, ModelSettings


def train(
    paths: Paths = None,
    *,
    references: Annotated[
        list[Path] | None,
        Option(
            "--reference",
            metavar="REF",
            help="Annotations, as for `evaluate`, or a folder with a folder of clips for each label. "
            "Repeatable. With no --project either, the paths are such folders.",
        ),
    ] = None,
    project: ProjectOptions,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The model, a .safetensors file.")],
    page: Annotated[
        Path | None,
        Option("--report", metavar="FILE", help="An .html page with the worst mistakes, and their audio."),
    ] = None,
    base: Annotated[
        str, Option("--model", metavar="|".join(MODELS), help="The base to build on.")
    ] = DEFAULT_BASE,
    checkpoint: Checkpoint = None,
    label: OnlyLabels = None,
    exclude: ExcludedLabels = None,
    label_map: Annotated[
        Path | None,
        Option("--labels", metavar="FILE", help="A label map: the base's labels that yours start from."),
    ] = None,
    checked: Annotated[
        Checked, Option(help="between: in each recording, only from the first annotation to the last.")
    ] = "all",
    augment: Annotated[
        Augment, Option(help="Also learn from events that are made from the annotated ones.")
    ] = "none",
    tables: TableOptions,
    seed: Annotated[int, Option(metavar="N", min=0, help="The same seed gives the same file.")] = 0,
    device: DeviceName = "auto",
    threads: Threads = None,
    channel: Channel = None,
    files_from: FilesFrom = None,
    outputs: NamedOutputOptions,
    report: ReportOptions,
) -> None:
    """Learn your own labels from annotated recordings, and write a model for --model.

    \b
    Example:
      sedtool train recordings/ --reference export.json -o ours.safetensors
      sedtool train recordings/ --project Birds -o birds.safetensors
      sedtool detect new/ --model ours.safetensors
    """
    from sedtool.formats.label_map import read_label_map
    from sedtool.learning import job
    from sedtool.learning.lessons import Teaching
    from sedtool.learning.summary import figures_table, remarks
    from sedtool.quality.tables import aligned

    started = time.monotonic()
    refuse_shared_stdin(references or (), files_from)
    model = ModelSettings(base, checkpoint, device, threads=threads, channel=channel)
    teaching = Teaching(
        tuple(references or ()),
        tables.columns,
        tables.default_label,
        tuple(label or ()),
        tuple(exclude or ()),
        read_label_map(label_map, tables.columns) if label_map else (),
        checked,
        seed,
        project,
        augment,
    )
    recordings = Inputs.of(paths, files_from).recordings(report, outputs)
    training = job.train(recordings, teaching, model, output, page, outputs, report.fail)
    end_progress()
    print_result(
        "\n".join(
            [aligned(figures_table(training.labels)), *map(one_line, remarks(training.labels))]
        ).rstrip()
    )
    report.done = len(recordings)
    wrote = f"wrote {output} in {time.monotonic() - started:.0f} s"
    report.finish(wrote if training.is_new else f"kept {output}: the annotations and options are unchanged")
