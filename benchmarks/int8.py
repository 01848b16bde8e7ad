"""How far int8 would move the scores: python -m benchmarks.int8.

Each scheme is simulated in float32, with exact sums, so real kernels could only do worse. The first
convolution and the head stay in float32. Scales come from other clips, never from batch-mates.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from unittest import mock

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.harness import DATA, panns_checkpoint
from sedtool.audio.mono import load_mono
from sedtool.models import efficientat
from sedtool.models.catalogue import MODELS
from sedtool.models.loading import SCORE_TOLERANCE
from sedtool.models.network import CPU
from sedtool.models.probe import probe_samples
from tests.panns_reference import reference_network

_convolve = functional.conv2d


@dataclass(frozen=True)
class Scheme:
    name: str
    inputs: str | None = "tensor"  # one range for the whole tensor, for each channel, or for each clip
    corrects_bias: bool = False
    spared_share: float = 0  # of the layers, from the first


SCHEMES = (
    Scheme("static scales"),
    Scheme("static, for each channel", inputs="channel"),
    Scheme("the same, with bias correction", inputs="channel", corrects_bias=True),
    Scheme("scales from each clip itself", inputs="clip", corrects_bias=True),
    Scheme("the last half of the layers only", inputs="channel", corrects_bias=True, spared_share=0.5),
    Scheme("weights only", inputs=None, corrects_bias=True),
)


def simulate(name: str, score: Callable[[Tensor], Tensor], calibration: Tensor, clips: list[Tensor]) -> None:
    seen: list[tuple[Tensor, Tensor, Tensor]] = []

    def observe(x: Tensor, *arguments: object) -> Tensor:
        seen.append(tuple(f(x, dim=(0, 2, 3), keepdim=True) for f in (torch.amin, torch.amax, torch.mean)))
        return _convolve(x, *arguments)

    with mock.patch.object(functional, "conv2d", observe):
        score(calibration)
    expected = [score(clip) for clip in clips]
    print(f"\n{name}: largest score error on the probe, and on real clips (limit {SCORE_TOLERANCE})")
    for scheme in SCHEMES:
        with mock.patch.object(functional, "conv2d", _quantised(scheme, seen)):
            probe, *real = (float((score(c) - e).abs().max()) for c, e in zip(clips, expected, strict=True))
        print(f"  {scheme.name:<36}{probe:7.3f}{max(real):7.3f}", flush=True)


def _quantised(scheme: Scheme, seen: list[tuple[Tensor, Tensor, Tensor]]) -> Callable[..., Tensor]:
    layers = itertools.cycle(enumerate(seen))

    def convolve(x: Tensor, weight: Tensor, *arguments: object) -> Tensor:
        index, (low, high, mean) = next(layers)
        if index < max(1, scheme.spared_share * len(seen)):
            return _convolve(x, weight, *arguments)
        if scheme.inputs != "channel":
            low, high = x.aminmax() if scheme.inputs == "clip" else (low.min(), high.max())
        step = ((high - low) / 255).clamp(min=1e-6)
        if scheme.inputs:
            x = (x.clamp(low, high) / step).round() * step
        depthwise = weight.shape[1] == 1
        # Integer kernels take a channel's own scale only as part of the weights.
        folded = step if scheme.inputs == "channel" and not depthwise else 1
        unit = ((weight * folded).abs().amax(dim=(1, 2, 3), keepdim=True) / 127).clamp(min=1e-20)
        rounded = (weight * folded / unit).round() * unit / folded
        y = _convolve(x, rounded, *arguments)
        if scheme.corrects_bias:
            drift = (weight - rounded) * (mean.view(-1, 1, 1, 1) if depthwise else mean)
            y += drift.sum(dim=(1, 2, 3)).view(1, -1, 1, 1)
        return y

    return convolve


@torch.inference_mode()
def main() -> None:
    sounds = [torch.from_numpy(load_mono(path)) for path in sorted(DATA.glob("clips/audio/*"))[::13]]
    probe = torch.from_numpy(probe_samples(MODELS["mn04"].rate_hz))
    calibration, clips = torch.cat([probe, *(sound[:48_000] for sound in sounds[4:])]), [probe, *sounds[:4]]
    with mock.patch.object(torch.backends.mkldnn, "is_available", lambda: False):  # so that it calls conv2d
        mn04 = efficientat.build(MODELS["mn04"], efficientat.read(DATA / "models" / "mn04_as.pt"), CPU)
    simulate("mn04", lambda samples: mn04.clip_scores(mn04.front_end(samples)), calibration, clips)
    panns = reference_network()
    panns.load_state_dict(torch.load(panns_checkpoint(), weights_only=True)["model"])
    simulate("PANNs", lambda samples: panns(samples[None])["framewise_output"], calibration, clips)


if __name__ == "__main__":
    main()
