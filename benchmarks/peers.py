"""What a team would train otherwise. Each learns from one folder, and gives its events in another."""

import importlib
import importlib.util
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from benchmarks.harness import DATA
from sedtool.annotations import Annotations, labels_of
from sedtool.audio.mono import load_mono
from sedtool.formats.readers.references import read_references
from sedtool.models import efficientat
from sedtool.models.catalogue import MODELS
from sedtool.models.network import CPU
from sedtool.quality.metrics import Tally
from sedtool.records import Event

TWEETYNET_STEPS, _TWEETYNET_FRAMES, _TWEETYNET_BATCH = 1200, 176, 8
_FRAME_S = 0.01
_PROBE_FRAMES = 96
_PROBE_THRESHOLDS = np.arange(0.1, 1, 0.1)


def tweetynet(train: Path, test: Path) -> tuple[float, float]:
    """Its overlap F1, and the seconds that its steps took."""

    def spectrogram(samples: Tensor) -> Tensor:
        spectra = torch.stft(samples, 512, 320, window=torch.hann_window(512), return_complex=True)
        return (spectra.abs() + 1e-6).log10()

    truths, sounds = zip(*_recordings(train), strict=True)
    labels, spectrograms, classes = labels_of(truths), list(map(spectrogram, sounds)), []
    for truth, one in zip(truths, spectrograms, strict=True):
        classes.append(own := torch.zeros(one.shape[1], dtype=torch.long))
        for event in truth.events:
            own[round(event.onset_s / _FRAME_S) : round(event.offset_s / _FRAME_S)] = 1 + labels.index(
                event.label
            )
    joined, targets = torch.cat(spectrograms, dim=1), torch.cat(classes)
    spread, mean = torch.std_mean(joined, dim=1, keepdim=True)
    joined = (joined - mean) / spread
    torch.manual_seed(0)
    network = _vak_network()(1 + len(labels), 1, len(joined))
    adam, started = torch.optim.Adam(network.parameters(), 1e-3), time.perf_counter()
    for _ in range(TWEETYNET_STEPS):
        frames = torch.randint(len(targets) - _TWEETYNET_FRAMES, (_TWEETYNET_BATCH, 1)) + torch.arange(
            _TWEETYNET_FRAMES
        )
        adam.zero_grad()
        functional.cross_entropy(
            network(joined[:, frames].transpose(0, 1)[:, None].contiguous()), targets[frames]
        ).backward()
        adam.step()
    seconds, tally = time.perf_counter() - started, Tally()
    for truth, samples in _recordings(test):
        one = (spectrogram(samples) - mean) / spread
        windows = functional.pad(one, (0, -one.shape[1] % _TWEETYNET_FRAMES)).split(_TWEETYNET_FRAMES, dim=1)
        with torch.no_grad():
            found = (
                network.eval()(torch.stack(windows)[:, None]).argmax(dim=1).flatten()[: one.shape[1]].numpy()
            )
        voted = ((labels[np.bincount(found[run]).argmax() - 1], run) for run in _runs(found > 0))
        tally.add(truth, [Event(label, run.start * _FRAME_S, run.stop * _FRAME_S) for label, run in voted])
    return tally.overall("overlap").f1, seconds


def linear_probe(train: Path, test: Path) -> tuple[float, float]:
    """Logistic regression on mn04's last layer in 0.96 s windows, as BirdNET trains custom classes."""
    started, window_s = time.perf_counter(), _PROBE_FRAMES * _FRAME_S
    mn04 = efficientat.build(MODELS["mn04"], efficientat.read(DATA / "models" / "mn04_as.pt"), CPU)

    @torch.no_grad()
    def embedded(folder: Path) -> list[tuple[Annotations, Tensor]]:
        return [
            (
                truth,
                torch.stack(
                    [mn04.clip_features(x).mean(dim=0) for x in mn04.front_end(samples).split(_PROBE_FRAMES)]
                ),
            )
            for truth, samples in _recordings(folder)
        ]

    def f1(recordings: list[tuple[Annotations, Tensor]], threshold: float) -> float:
        tally = Tally()
        for truth, features in recordings:
            is_found = (probe((features - mean) / spread).sigmoid() >= threshold).T.numpy()
            runs = ((label, run) for label, row in zip(labels, is_found, strict=True) for run in _runs(row))
            tally.add(truth, [Event(label, run.start * window_s, run.stop * window_s) for label, run in runs])
        return tally.overall("overlap").f1

    taught = embedded(train)
    labels, targets = labels_of(truth for truth, _ in taught), []
    for truth, features in taught:
        targets.append(own := torch.zeros(len(features), len(labels)))
        for event in truth.events:
            margin_s = min(event.duration_s, window_s) / 2
            first, last = (int(s / window_s) for s in (event.onset_s + margin_s, event.offset_s - margin_s))
            own[first : last + 1, labels.index(event.label)] = 1
    inputs, wanted = torch.cat([features for _, features in taught]), torch.cat(targets)
    mean, spread = inputs.mean(dim=0), inputs.std(dim=0) + 1e-3
    torch.manual_seed(0)
    probe = torch.nn.Linear(inputs.shape[1], len(labels))
    adam = torch.optim.AdamW(probe.parameters(), 1e-2, weight_decay=0.1)
    for _ in range(300):
        adam.zero_grad()
        functional.binary_cross_entropy_with_logits(probe((inputs - mean) / spread), wanted).backward()
        adam.step()
    threshold = max(_PROBE_THRESHOLDS, key=lambda threshold: f1(taught, threshold))
    seconds = time.perf_counter() - started
    return f1(embedded(test), threshold), seconds


def _recordings(folder: Path) -> Iterator[tuple[Annotations, Tensor]]:
    for truth in read_references(folder / "labels.tsv"):
        yield truth, torch.from_numpy(load_mono(folder / "audio" / truth.recording))


def _runs(is_on: np.ndarray) -> list[slice]:
    return [run for (run,) in ndimage.find_objects(ndimage.label(is_on)[0])]


def _vak_network() -> type[torch.nn.Module]:
    """Skips the packages' own imports, which need all of vak's many dependencies."""
    if not (found := sys.modules.get("vak") or importlib.util.find_spec("vak")):
        raise SystemExit("TweetyNet comes from vak: pip install --no-deps vak==1.0.4.post1")
    if not isinstance(found, ModuleType):
        for name in ("vak", "vak.nets", "vak.nn"):
            sys.modules[name] = ModuleType(name)
            sys.modules[name].__path__ = [str(Path(found.origin).parent.parent.joinpath(*name.split(".")))]
    return importlib.import_module("vak.nets.tweetynet").TweetyNet
