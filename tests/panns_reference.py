"""panns-inference as the oracle, and a checkpoint in its layout, since the real weights cannot be had."""

import contextlib
import csv
import io
import os
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from sedtool import audioset
from sedtool.audio.mono import load_mono
from tests.conftest import SAMPLES


def prepare_home(home):
    """Importing panns-inference runs wget unless this table is in the home folder."""
    (home / "panns_data").mkdir(parents=True, exist_ok=True)
    with open(home / "panns_data" / "class_labels_indices.csv", "w", newline="") as file:
        rows = [(index, audioset.IDS[name], name) for index, name in enumerate(audioset.LABELS)]
        csv.writer(file).writerows([("index", "mid", "display_name"), *rows])


def reference_network():
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, HOME=home, USERPROFILE=home):
        prepare_home(Path(home))
        with contextlib.redirect_stdout(io.StringIO()):
            from panns_inference.models import Cnn14_DecisionLevelMax
    return Cnn14_DecisionLevelMax(32000, 1024, 320, 64, 50, 14000, len(audioset.LABELS)).eval()


def make_checkpoint(path, data=None):
    """The network, with seeded weights and batch norms that have seen the test data or the sample audio.

    Without those statistics the scores hardly vary, and any implementation would pass.
    """
    if data:
        paths = [*sorted(data.glob("clips/audio/*"))[::32], *sorted(data.glob("speech/audio/*"))[:3]]
        audio = np.stack([load_mono(path)[:96_000] for path in [*paths, *sorted(data.glob("real/*"))]])
    else:
        joined = np.concatenate(list(map(load_mono, SAMPLES)))
        audio = joined[: len(joined) // 96_000 * 96_000].reshape(-1, 96_000)
    torch.manual_seed(0)
    network = reference_network()
    norms = [module for module in network.modules() if isinstance(module, torch.nn.BatchNorm2d)]
    with torch.no_grad():
        for norm in norms:
            norm.weight.uniform_(0.7, 1.3)
            norm.bias.normal_(0, 0.2)
            norm.momentum = 1.0
            norm.train()
        network(torch.from_numpy(audio))
        network.eval()
        # As in a trained detector, logits move by a few units and most stay far below the threshold.
        network.fc1.bias.normal_(0, 0.1)
        logits = []
        hook = network.fc_audioset.register_forward_hook(lambda _, __, y: logits.append(y.flatten(0, 1)))
        network(torch.from_numpy(audio))
        hook.remove()
        gain = 1.5 / logits[0].std(dim=0).mean()
        network.fc_audioset.weight *= gain
        network.fc_audioset.bias.normal_(-7, 1.5).sub_(gain * logits[0].mean(dim=0))
    # The authors' file is in torch's older format, which loads differently.
    torch.save({"iteration": 0, "model": network.state_dict()}, path, _use_new_zipfile_serialization=False)
    return network


def reference_scores(network, samples):
    """Steps x labels, from the 100 frames a second that the reference makes by repeating each step."""
    with torch.no_grad():
        frames = network(torch.from_numpy(np.ascontiguousarray(samples))[None])["framewise_output"][0]
    return frames[::32][: -(-len(samples) // 10240)].numpy()
