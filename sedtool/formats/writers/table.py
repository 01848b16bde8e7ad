"""Every format that detections are written in."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

from sedtool.formats.audio_urls import AudioUrls
from sedtool.formats.text import encode
from sedtool.formats.writers import audacity, csv_table, dcase, jsonl, label_studio, raven
from sedtool.records import Detection


@dataclass(frozen=True)
class Format:
    suffix: str
    text: Callable[[Iterable[Detection], AudioUrls], Iterator[str]]
    has_urls: bool = False
    has_paths: bool = False
    holds_one_recording: bool = False
    has_tags: bool = False
    has_untimed_labels: bool = True
    has_checked_spans: bool = False

    def write(self, file: BinaryIO, detections: Iterable[Detection], urls: AudioUrls) -> None:
        for text in self.text(detections, urls):
            file.write(encode(text))
            file.flush()


FORMATS = {
    "label-studio": Format(".json", label_studio.write, has_urls=True),
    "jsonl": Format(".jsonl", jsonl.write, has_paths=True, has_checked_spans=True),
    "csv": Format(".csv", csv_table.write),
    "dcase": Format(".tsv", dcase.write),
    "audacity": Format(".txt", audacity.write, holds_one_recording=True, has_untimed_labels=False),
    "raven": Format(".selections.txt", raven.write, has_paths=True, has_untimed_labels=False),
}
TAGGED_TASKS = Format(".json", partial(label_studio.write, tags=True), has_urls=True, has_tags=True)
