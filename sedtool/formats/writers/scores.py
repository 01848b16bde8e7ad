"""One recording's scores as NumPy's .npz."""

from typing import BinaryIO

import numpy as np

from sedtool.records import Scores

SUFFIX = ".npz"


def write_scores(file: BinaryIO, scores: Scores) -> None:
    labels = np.array(scores.labels)
    np.savez(file, scores=scores.values, labels=labels, step_s=scores.step_s, duration_s=scores.duration_s)
