"""Every source recording as mel power, worked out once and cached, so that mixing is only addition."""

import csv
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import soxr
import torch
from numpy.random import Generator
from torch import Tensor

from sedtool.audio.decode import open_audio
from sedtool.audio.mono import Mono
from sedtool.errors import RecordingError
from sedtool.models.starter import FRONT_END, SPEC
from training import debian, sources
from training.sources import BACKGROUND, MUSIC, OTHER, SPEECH
from training.synthesis import RATE_HZ, Wave, reverberate
from training.teacher import Teacher

_SPEEDS = (0.8, 0.86, 0.91, 0.96, 1.0, 1.04, 1.1, 1.17, 1.25)
_LONGEST_S = 15
_MUSIC_INTRO_S = 15
_MONOLOGUE_S = 10
_MOST_MONOLOGUES = 250  # for each package
_DOUBT_SCORE = 0.2
_TEACHER_FRAMES = 512


@dataclass(frozen=True)
class Source:
    name: str
    role: str  # a label, OTHER or BACKGROUND
    origin: str  # "fold1" to "fold3", "synthesis" or a package
    takes: list[Tensor]  # frames x bands; the same sound at several speeds or in several rooms
    doubted: tuple[str, ...] = ()  # labels that the teacher hears in it, and which are left unscored


def load_bank(data: Path, cache: Path, seed: int) -> list[Source]:
    teacher = Teacher(data)
    makers = {"clips": partial(_clips, data), "synthesis": _synthetic}
    makers |= {name: partial(_package, name, cache, teacher) for name in sources.TRAINING_PACKAGES}
    bank = []
    for name, make in makers.items():
        path = cache / f"bank-{seed}" / f"{name}.pt"
        if not path.exists():
            print(f"preparing {name}", flush=True)
            made = [vars(source) for source in make(np.random.default_rng([seed, zlib.crc32(name.encode())]))]
            path.parent.mkdir(parents=True, exist_ok=True)
            torch.save(made, path.with_suffix(".part"))
            path.with_suffix(".part").rename(path)
        bank += [Source(**fields) for fields in torch.load(path, mmap=True)]
    return bank


def _clips(data: Path, rng: Generator) -> Iterator[Source]:
    with (data / "clips" / "labels.tsv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            wave = _read(data / "clips" / "audio" / row["filename"])
            role = sources.CLIP_ROLES[row["label"]]
            yield Source(row["filename"], role, f"fold{row['fold']}", _at_all_speeds(rng, wave))


def _synthetic(rng: Generator) -> Iterator[Source]:
    for synthesise, role, count in sources.SYNTHETIC:
        for _ in range(count):
            yield Source(synthesise.__name__, role, "synthesis", [_mel_power(synthesise(rng))])


def _package(package: str, cache: Path, teacher: Teacher, rng: Generator) -> Iterator[Source]:
    utterances: dict[Path, list[Path]] = {}
    for path in debian.sound_files(package, cache):
        role = sources.role_of(path.relative_to(cache))
        if role == SPEECH:
            utterances.setdefault(path.parent, []).append(path)
        elif role and (wave := _read(path, _MUSIC_INTRO_S * (role == MUSIC))).any():
            if role in (OTHER, MUSIC):
                yield _screened(path.name, role, package, wave, teacher, rng)
            else:
                yield Source(path.name, role, package, _at_all_speeds(rng, wave))
    folders = list(utterances.values())
    for index in range(min(_MOST_MONOLOGUES, sum(map(len, folders)) // 6)):
        wave = _monologue(rng, folders[index % len(folders)])
        takes = [wave, reverberate(rng, _at_speed(wave, rng.uniform(0.8, 1.15))), reverberate(rng, wave)]
        yield Source("monologue", SPEECH, package, [_mel_power(take) for take in takes])


def _screened(name: str, role: str, package: str, wave: Wave, teacher: Teacher, rng: Generator) -> Source:
    """Nobody has labelled these files, and some do hold a voice, a tune or a bell."""
    other_take = reverberate(rng, np.pad(_at_speed(wave, rng.uniform(0.75, 1.3)), (0, RATE_HZ // 3)))
    power = _mel_power(wave)
    heard = teacher.scores(torch.nn.functional.pad(power, (0, 0, 0, -len(power) % _TEACHER_FRAMES)))
    doubted = tuple(
        label
        for label, score in zip(SPEC.labels, heard, strict=True)
        if score > _DOUBT_SCORE and label != role
    )
    if role == OTHER and not doubted and _is_steady(wave):
        role = BACKGROUND
    return Source(name, role, package, [power, _mel_power(other_take)], doubted)


def _is_steady(wave: Wave) -> bool:
    if len(wave) < 4 * RATE_HZ:
        return False
    levels = [piece.std() for piece in np.array_split(wave, 12)]
    return bool(np.median(levels) > 0.5 * max(levels))


def _monologue(rng: Generator, paths: list[Path]) -> Wave:
    """Words and sentences run together, at the uneven levels and pace of talk."""
    pieces: list[Wave] = []
    while sum(map(len, pieces)) < _MONOLOGUE_S * RATE_HZ:
        wave = _read(paths[rng.integers(len(paths))])
        loud = np.flatnonzero(np.abs(wave) > 0.03 * np.abs(wave).max())
        if len(loud):
            pieces.append(rng.lognormal(0, 0.4) * wave[loud[0] : loud[-1] + 1] / wave.std())
        pieces.append(np.zeros(round(rng.exponential(0.15) * RATE_HZ)))
    return np.concatenate(pieces)


def _read(path: Path, skip_s: int = 0) -> Wave:
    """At most _LONGEST_S, after an introduction of up to `skip_s`. Silence for an unreadable file."""
    wave = np.zeros(0, np.float32)
    try:
        with open_audio(path) as stream:
            for block in Mono(stream, RATE_HZ):
                wave = np.concatenate([wave, block])
                if len(wave) >= (skip_s + _LONGEST_S) * RATE_HZ:
                    break
    except RecordingError as error:
        print(f"left out {path.name}: {error}")
        return np.zeros(SPEC.hop_samples)
    return wave[: (skip_s + _LONGEST_S) * RATE_HZ][-_LONGEST_S * RATE_HZ :]


def _at_speed(wave: Wave, speed: float) -> Wave:
    return soxr.resample(wave, RATE_HZ * speed, RATE_HZ)


def _at_all_speeds(rng: Generator, wave: Wave) -> list[Tensor]:
    dry = [_at_speed(wave, speed) for speed in _SPEEDS]
    return [_mel_power(take) for take in dry + [reverberate(rng, take) for take in dry[1::2]]]


def _mel_power(wave: Wave) -> Tensor:
    """Of the sound with its peak at half of full scale."""
    padded = np.pad(wave - wave.mean(), (0, max(0, 10 * SPEC.hop_samples - len(wave))))
    return FRONT_END(torch.tensor(0.5 * padded / np.abs(padded).max(), dtype=torch.float32))
