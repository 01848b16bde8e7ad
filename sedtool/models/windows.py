"""Cutting a recording into overlapping windows whose kept parts join up."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from sedtool.audio.gain import Gain
from sedtool.audio.stream import regroup
from sedtool.models.spec import ModelSpec
from sedtool.records import Floats


@dataclass(frozen=True)
class Window:
    """`kept_samples` is the part that is not context. It starts on a step."""

    samples: Floats
    kept_samples: range
    gain_db: float = 0.0  # for the network alone; the levels stay as they were recorded

    def kept(self, unit_samples: int) -> range:
        """The steps or frames that cover the kept part."""
        return range(self.kept_samples.start // unit_samples, -(-self.kept_samples.stop // unit_samples))


def cut_windows(blocks: Iterable[Floats], spec: ModelSpec, *, raise_quiet: bool) -> Iterator[Window]:
    context = spec.context_steps * spec.step_samples
    start, gain = 0, Gain(spec.rate_hz, spec.least_level_db)
    for samples, last in regroup(blocks, spec.window_steps * spec.step_samples, overlap=2 * context):
        kept = range(start, len(samples) - (0 if last else context))
        gain_db = gain.next_db(samples) if raise_quiet else 0.0
        if len(samples) < spec.fft_samples:  # too few to reflect at the edges
            samples = np.pad(samples, (0, spec.fft_samples - len(samples)))
        yield Window(samples, kept, gain_db)
        start = context
