"""EfficientAT mn04 as a teacher. The starter learns from its outputs, and takes none of its weights."""

from pathlib import Path

import torch
from torch import Tensor

from sedtool import audioset
from sedtool.models import efficientat
from sedtool.models.catalogue import MODELS
from sedtool.models.conv import has_native_bfloat16
from sedtool.models.network import Backend
from sedtool.models.starter import SPEC

FEATURES = 384
STEP_FRAMES = 32
_COLUMNS = [audioset.LABELS.index(label) for label in SPEC.labels]


class Teacher:
    def __init__(self, data: Path) -> None:
        dtype = torch.bfloat16 if has_native_bfloat16() else torch.float32
        self._model = efficientat.build(
            MODELS["mn04"],
            efficientat.read(data / "models" / "mn04_as.pt"),
            Backend(torch.device("cpu"), dtype),
        )

    @torch.no_grad()
    def scores(self, mel_power: Tensor) -> Tensor:
        """One score for each of the starter's labels."""
        return self._model.clip_scores(mel_power)[_COLUMNS]

    @torch.no_grad()
    def features(self, mel_power: Tensor) -> Tensor:
        """Steps x FEATURES, from just before the teacher's classifier."""
        return self._model.clip_features(mel_power)
