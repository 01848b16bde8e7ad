"""What helps people choose among tasks: the columns of the task table, and how unsure a prediction is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from sedtool.formats.json_stream import Json
from sedtool.formats.label_studio.results import Prediction, Region
from sedtool.formats.label_studio.tasks import COLUMNS, NAME_COLUMN, START_COLUMN, Task
from sedtool.formats.readers.studio_export import recording_name
from sedtool.formats.text import encode
from sedtool.store.identity import share_from
from sedtool.studio.identity import Wanted
from sedtool.studio.layout import Layout
from sedtool.wording import clock_text

ORDERED = "-uncertain"
_USUAL_S = 10
_TIE_BREAK = 1e-4  # tasks with no events come in a random order


def uncertainty(regions: Sequence[Region], audio_s: float | None) -> float:
    """From 0 to 1. It is 0.5 where the scores expect one wrong region in each 10 s."""
    doubts = sum(1 - region.score for region in regions if region.score is not None)
    rate = doubts * _USUAL_S / (audio_s or _USUAL_S)
    return rate / (1 + rate)


def shown_regions(wanted: Wanted, layout: Layout) -> list[Region]:
    return [one for one in (wanted.result.regions if wanted.result else ()) if layout.takes(one.labels[0])]


def with_columns(task: Task, wanted: Wanted, layout: Layout, *, with_findings: bool = True) -> Task:
    """A field of the task's data that someone else made is left as it is."""
    name = task.meta.get("recording") or recording_name(wanted.task).lstrip("/")
    start = clock_text(task.span[0]) if task.span else ""
    columns: Json = {NAME_COLUMN: encode(str(name)).decode(), START_COLUMN: start}
    if with_findings and wanted.result is not None:
        regions = shown_regions(wanted, layout)
        labels = Counter(
            [*(region.labels[0] for region in regions), *filter(layout.takes, wanted.result.tags)]
        )
        columns["labels"] = "; ".join(label for label, _ in labels.most_common())
        columns |= {
            "events": len(regions),
            "uncertainty": round(uncertainty(regions, wanted.task.audio_s), 2),
        }
    noted = task.meta.get(COLUMNS)
    ours = set(map(str, noted)) if isinstance(noted, list) else set()
    taken = {*task.other_data, layout.data_key} - ours
    columns = {key: value for key, value in columns.items() if key not in taken}
    meta = task.meta | {COLUMNS: sorted(ours | columns.keys())}
    return replace(task, meta=meta, other_data=task.other_data | columns)


def by_uncertainty(wanted: Wanted, layout: Layout) -> Wanted:
    """Its score becomes its place in the order, which makes another version of the prediction."""
    if not (prediction := wanted.prediction):
        return wanted
    unsure = uncertainty(shown_regions(wanted, layout), wanted.task.audio_s)
    tie_break = _TIE_BREAK * share_from(wanted.task.content or wanted.task.url)
    version = prediction.version.removesuffix(ORDERED) + ORDERED
    return replace(wanted, prediction=Prediction(version, (1 - unsure) * (1 - tie_break)))
