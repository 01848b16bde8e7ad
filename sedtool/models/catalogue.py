"""The table of models."""

import os
from pathlib import Path

from sedtool import audioset
from sedtool.errors import SedtoolError
from sedtool.models.spec import Download, EventDefaults, ModelSpec


def _efficientat(name: str, summary: str, file_name: str, size_bytes: int, sha256: str) -> ModelSpec:
    url = f"https://github.com/fschmid56/EfficientAT/releases/download/v0.0.1/{file_name}"
    return ModelSpec(
        name=name,
        summary=summary,
        module="sedtool.models.efficientat",
        weights=Download(file_name, url, size_bytes, sha256),
        labels=audioset.LABELS,
        events=EventDefaults(0.21, is_tagger=True),
        step_frames=32,
        window_steps=48,
        context_steps=6,
    )


_SPECS = (
    ModelSpec(
        name="panns",
        summary="PANNs Cnn14_DecisionLevelMax, the default",
        module="sedtool.models.panns",
        weights=Download(
            file_name="Cnn14_DecisionLevelMax_mAP=0.385.pth",
            url="https://zenodo.org/records/3987831/files/Cnn14_DecisionLevelMax_mAP%3D0.385.pth?download=1",
            size_bytes=327_428_481,
            sha256="dd3b4043a87d4ec13df8082c0fcfee3fb5084151808e47e060987a95eabdd142",
            other_copy="~/panns_data/Cnn14_DecisionLevelMax.pth",
            lookalikes={
                "0dc499e40e9761ef5ea061ffc77697697f277f6a960894903df3ada000e34b31": "Cnn14_mAP=0.431.pth"
            },
        ),
        labels=audioset.LABELS,
        events=EventDefaults(0.1, is_tagger=True),
        step_frames=32,
        window_steps=255,  # with its gap, a window fills the network's pieces exactly
        context_steps=5,
        gains_from_reduced_precision=True,
    ),
    _efficientat(
        "mn10",
        "EfficientAT MobileNetV3, width 1.0",
        "mn10_as_mAP_471.pt",
        19_708_753,
        "0bd7dc2443af498c289a2e739f02ebb515d6aa3fd3ab9db539c86123ae368a4e",
    ),
    _efficientat(
        "mn04",
        "EfficientAT MobileNetV3, width 0.4",
        "mn04_as_mAP_432.pt",
        4_066_513,
        "899a8c6217063f6941793102a2780b3dd788ab11fce468d9cf5f0577c453321c",
    ),
    ModelSpec(
        name="frame_mn10",
        summary="PretrainedSED frame-level MobileNetV3, trained on onsets and offsets",
        module="sedtool.models.frame_mn",
        weights=Download(
            file_name="frame_mn10_strong_1.pt",
            url="https://github.com/fschmid56/PretrainedSED/releases/download/v0.0.1/frame_mn10_strong_1.pt",
            size_bytes=15_537_114,
            sha256="4a0fe320d5369987b772394c51881fb20a602967e6842f72f3e5c8181065ece7",
        ),
        labels=audioset.STRONG_LABELS,
        # Not tuned. The authors show thresholds of 0.1, 0.2 and 0.5 after a median over 9 steps, which
        # keeps runs of 5 steps and fills pauses of 4.
        events=EventDefaults(0.2, evidence_s=0.2, pause_s=0.16, spread_s=0.16),
        step_frames=4,
        window_steps=250,
        context_steps=0,
        rate_hz=16_000,
        fft_samples=512,
        hop_samples=160,
    ),
    ModelSpec(
        name="starter",
        summary="built in, with 16 labels and no download",
        module="sedtool.models.starter",
        weights=Path(__file__).with_name("starter.safetensors"),
        labels=(
            "Speech",
            "Baby cry, infant cry",
            "Snoring",
            "Sneeze",
            "Dog",
            "Cat",
            "Chicken, rooster",
            "Music",
            "Church bell",
            "Thunder",
            "Vehicle horn, car horn, honking",
            "Helicopter",
            "Chainsaw",
            "Siren",
            "Tick-tock",
            "Glass",
        ),
        events=EventDefaults(0.2, pause_s=0.64),
        step_frames=8,
        window_steps=1024,
        context_steps=54,
        least_level_db=-40,  # it was trained on quiet copies too
    ),
)
MODELS = {spec.name: spec for spec in _SPECS}


def model_spec(model: str | os.PathLike[str]) -> ModelSpec:
    """A built-in model by its name, or a trained one by its file."""
    if (name := os.fspath(model)).lower() in MODELS:
        return MODELS[name.lower()]
    path = Path(os.path.expanduser(name))
    if not (name and (os.path.lexists(path) or path.suffix or path.name != name)):
        raise SedtoolError(
            f"there is no model {name!r}; choose from {', '.join(MODELS)}, or a file from `sedtool train`"
        )
    from sedtool.models.card import read_card

    return read_card(path, MODELS).spec(MODELS, path.absolute())
