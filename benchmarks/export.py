"""panns-inference's own network as ONNX, for the peers."""

import warnings
from pathlib import Path

import numpy as np
import torch

from benchmarks import recipe
from sedtool.models.probe import probe_samples
from tests.panns_reference import reference_network


class _Steps(torch.nn.Module):
    """Stops at the 0.32 s steps, which spares the peers the repeating of each score 32 times."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network
        network.fc_audioset.register_forward_hook(lambda _, __, logits: setattr(self, "logits", logits))

    def forward(self, audio: torch.Tensor) -> torch.Tensor:
        self.network(audio)
        return self.logits.sigmoid()


def export_onnx(checkpoint: Path, path: Path) -> Path:
    network = reference_network()
    network.load_state_dict(torch.load(checkpoint, weights_only=True)["model"])
    steps, audio = _Steps(network).eval(), torch.from_numpy(probe_samples())[None]
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        axes = {"audio": {0: "batch", 1: "samples"}}
        torch.onnx.export(steps, (audio,), path, input_names=["audio"], dynamic_axes=axes, dynamo=False)
        expected = steps(audio).numpy()
    for engine in (recipe.onnxruntime, recipe.openvino):
        error = np.abs(engine(str(path))(audio.numpy()) - expected).max()
        print(f"{engine.__name__}: largest score error {error:.2g}")
    return path
