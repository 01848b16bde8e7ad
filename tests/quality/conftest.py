import json
from dataclasses import dataclass
from pathlib import Path

import pytest

CASES = Path(__file__).with_name("cases")
TWO_DOGS = "filename\tonset\toffset\tevent_label\na.wav\t1\t2\tDog\na.wav\t65\t66.5\tDog\n"


@dataclass
class Scored:
    """Each level's hits, predicted and true events."""

    err: str
    label: tuple = ()
    segment: tuple = ()
    event: tuple = ()
    overlap: tuple = ()


@pytest.fixture
def score(sedtool, tmp_path):
    """Runs evaluate. Each side is a path, a file's text, or a folder as a dict from name to text."""

    def saved(side, name):
        if isinstance(side, Path):
            return side
        path = tmp_path / name
        for file, text in side.items() if isinstance(side, dict) else [("", side)]:
            (path / file).parent.mkdir(parents=True, exist_ok=True)
            (path / file).write_text(text, encoding="utf-8", newline="")
        return path

    def call(reference, *options, predictions=TWO_DOGS, name="a.txt", code=0):
        sides = saved(predictions, "predicted"), "--reference", saved(reference, name)
        outcome = sedtool("evaluate", *sides, "--format", "json", *options, code=code)
        levels = {} if code else json.loads(outcome.out)["overall"]
        counts = {level: (n["hits"], n["predicted"], n["reference"]) for level, n in levels.items()}
        return Scored(outcome.err, **counts)

    return call
