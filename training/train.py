"""Train the starter: `python -m training.train --cache DIR`. See docs/starter.md."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

from sedtool.learning.loop import fit
from sedtool.models.conv import has_native_bfloat16
from sedtool.models.starter import SPEC, WIDTH, StarterNet
from training import teacher
from training.bank import load_bank
from training.mixing import Mixer, mean_square

BATCH_SCENES = 16
LEARNING_RATE = 3e-3
DROPOUT = 0.1
FALSE_PEAK_WEIGHT = 0.1  # one false step makes a false event, yet hardly moves a mean over all steps
TEACHER_WEIGHT = 0.3
TEACHER_MEAN_SQUARE = 3e-3  # it hears every scene at an ordinary level, however quiet the pupil's copy
REPORT_STEPS = 500


class Pupil(nn.Module):
    """The starter with a second head, dropped after training, that predicts the teacher's features.

    Twenty clips a label are soon learned by heart. Features that describe any sound are not.
    """

    def __init__(self) -> None:
        super().__init__()
        self.net = StarterNet()
        nn.init.constant_(self.net.head.bias, -3.5)  # labels are rare
        self.imitate = nn.Sequential(nn.Linear(WIDTH, 512), nn.ReLU(), nn.Linear(512, teacher.FEATURES))
        self.standardise = nn.BatchNorm1d(teacher.FEATURES, eps=1e-2, affine=False)

    def forward(self, mel_power: Tensor, present: Tensor, known: Tensor, features: Tensor) -> Tensor:
        """The loss on the labels, and the loss on the teacher's features."""
        with torch.autocast("cpu", torch.bfloat16, enabled=has_native_bfloat16()):
            embedded, _ = self.net.embed(mel_power)
            logits = self.net.head(functional.dropout(embedded, DROPOUT))
            imitated = self.imitate(_pool(embedded, teacher.STEP_FRAMES // SPEC.step_frames))
        weight = _pool(torch.maximum(known, present), SPEC.step_frames)
        target = _pool(present, SPEC.step_frames)
        label_loss = functional.binary_cross_entropy_with_logits(logits.float(), target, weight)
        absent = known.amin(dim=1) * (1 - present.amax(dim=1))
        label_loss += FALSE_PEAK_WEIGHT * (absent * functional.softplus(logits.float().amax(dim=1))).mean()
        teacher_loss = functional.smooth_l1_loss(imitated.float().mT, self.standardise(features.mT))
        return torch.stack([label_loss, teacher_loss])


def _pool(x: Tensor, size: int) -> Tensor:
    return x.unflatten(1, (-1, size)).mean(dim=2)


def _batch(mixer: Mixer, mn04: teacher.Teacher) -> list[Tensor]:
    rows = []
    for _ in range(BATCH_SCENES):
        scene = mixer.scene()
        mel_power = torch.from_numpy(scene.mel_power)
        features = mn04.features(mel_power * (TEACHER_MEAN_SQUARE / mean_square(scene.mel_power)))
        rows.append((mel_power, torch.from_numpy(scene.present), torch.from_numpy(scene.known), features))
    return [torch.stack(column) for column in zip(*rows, strict=True)]


def train(mixer: Mixer, mn04: teacher.Teacher, steps: int) -> StarterNet:
    pupil = Pupil().to(memory_format=torch.channels_last)
    started, totals = time.monotonic(), torch.zeros(2)

    def next_loss() -> Tensor:
        losses = pupil(*_batch(mixer, mn04))
        totals.add_(losses.detach())
        return losses[0] + TEACHER_WEIGHT * losses[1]

    kernels = [weight for weight in pupil.parameters() if weight.ndim == 4]
    for step in fit(pupil, kernels, next_loss, steps, LEARNING_RATE):
        if step % REPORT_STEPS == 0:
            labels, features = (totals / REPORT_STEPS).tolist()
            elapsed_s = time.monotonic() - started
            print(f"step {step}: labels {labels:.4f}, teacher {features:.4f}, {elapsed_s:.0f} s", flush=True)
            totals.zero_()
    return pupil.net


def save(net: StarterNet, path: Path) -> None:
    state = net.state_dict().items()
    save_file({name: (value.half() if value.ndim > 1 else value).contiguous() for name, value in state}, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="folder for packages and mel power")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="holds clips/ and models/")
    parser.add_argument("--output", type=Path, default=SPEC.weights)
    parser.add_argument("--steps", type=int, default=6000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--hold-out", nargs="*", default=[], help="folds or packages, such as fold3")
    options = parser.parse_args()

    torch.set_num_threads(1)  # sums in one order, so a seed gives one result
    torch.manual_seed(options.seed)
    bank = load_bank(options.data, options.cache, options.seed)
    kept = (source for source in bank if source.origin not in options.hold_out)
    mixer = Mixer(kept, np.random.default_rng(options.seed))
    save(train(mixer, teacher.Teacher(options.data), options.steps), options.output)


if __name__ == "__main__":
    main()
