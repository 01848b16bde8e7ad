"""A checkpoint with frame_mn10's layout and seeded weights, and what its authors' code made of it.

cases/frame-mn10/reference.npz holds numbers from fschmid56/PretrainedSED at commit 1aa47e4:

- `means` and `variances`: the batch norms' statistics over the sample recordings, end to end in layer order.
- `labels_sha256`: of their list of labels, one to a line.
- For each sample recording, the scores that their inference.py gives before its median, with this
  checkpoint: steps x labels, flattened, every `EVERY`th, in units of 1 / `FULL_SCALE`.
"""

import numpy as np
import torch

from tests.conftest import CASES
from tests.mobilenet_reference import seeded_mn10

REFERENCE = CASES / "frame-mn10" / "reference.npz"
EVERY = 11  # prime to 447, so every step and every label is sampled
FULL_SCALE = 65_535


def seeded_state(means, variances):
    shapes = {
        f"model.frame_mn.{name}": tensor.shape
        for name, tensor in seeded_mn10().state_dict().items()
        if name.startswith("features.")
    }
    for head in ("strong_head", "weak_head"):
        shapes |= {f"{head}.weight": (447, 960), f"{head}.bias": (447,)}
    random = np.random.RandomState(0)  # unlike torch's, its stream is promised never to change
    statistics, state = {"running_mean": iter(means), "running_var": iter(variances)}, {}
    for name, shape in shapes.items():
        kind = name.rpartition(".")[2]
        if kind == "num_batches_tracked":
            state[name] = torch.tensor(1)
            continue
        if kind in statistics:
            values = np.fromiter(statistics[kind], np.float32, *shape)
        elif kind == "bias":
            # With biases around zero, this many random layers magnify rounding until the authors' own
            # float32 and float64 scores are 1e-4 apart.
            values = random.normal(-4 if "_head" in name else 1, 0.3, shape)
        elif len(shape) == 1:
            values = random.uniform(0.3, 1, shape)
        else:
            values = random.normal(0, (2 if "_head" in name else 1) / np.sqrt(np.prod(shape[1:])), shape)
        state[name] = torch.from_numpy(np.float32(values))
    return state
