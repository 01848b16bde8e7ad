"""Cutting a recording into overlapping windows whose kept parts join up into one pass."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from sedtool.audio.stream import regroup
from sedtool.models.spec import ModelSpec
from sedtool.records import Floats


@dataclass(frozen=True)
class Window:
    """`kept_samples` is the part that is not context. It starts on a step."""

    samples: Floats
    kept_samples: range

    def kept(self, unit_samples: int) -> range:
        """The steps or frames that cover the kept part."""
        return range(self.kept_samples.start // unit_samples, -(-self.kept_samples.stop // unit_samples))


def cut_windows(blocks: Iterable[Floats], spec: ModelSpec) -> Iterator[Window]:
    context = spec.context_steps * spec.step_samples
    start = 0
    for samples, last in regroup(blocks, spec.window_steps * spec.step_samples, overlap=2 * context):
        kept = range(start, len(samples) - (0 if last else context))
        if len(samples) < spec.fft_samples:  # too few to reflect at the edges
            samples = np.pad(samples, (0, spec.fft_samples - len(samples)))
        yield Window(samples, kept)
        start = context
