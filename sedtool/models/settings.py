"""Which model to run, and how."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args

from sedtool.errors import SedtoolError
from sedtool.models.catalogue import model_spec
from sedtool.models.spec import ModelSpec

Device = Literal["auto", "cpu", "cuda", "mps"]
Precision = Literal["auto", "float32", "bfloat16"]

DEFAULT_MODEL = "panns"
DEFAULT_BASE = "mn04"  # for training and search
MOST_THREADS = 1024
LARGEST_BATCH = 1024


@dataclass(frozen=True)
class ModelSettings:
    model: str | os.PathLike[str] = DEFAULT_MODEL  # a name, or a trained model's file
    checkpoint: str | os.PathLike[str] | None = None
    device: Device = "auto"
    precision: Precision = "auto"
    threads: int | None = None
    batch_size: int | None = None
    channel: int | None = None
    cache: bool = True

    def __post_init__(self) -> None:
        if self.spec.card and self.checkpoint is not None:
            raise SedtoolError(f"{self.model} holds all its weights; leave out --checkpoint")
        for name, choices in (("device", get_args(Device)), ("precision", get_args(Precision))):
            if getattr(self, name) not in choices:
                raise SedtoolError(f"{name} is {getattr(self, name)!r}; choose from {', '.join(choices)}")
        for name, most in (("threads", MOST_THREADS), ("batch_size", LARGEST_BATCH)):
            if (value := getattr(self, name)) is not None and not 1 <= value <= most:
                raise SedtoolError(f"{name.replace('_', ' ')} is {value}; give a number from 1 to {most}")
        if self.channel is not None and self.channel < 1:
            raise SedtoolError(f"channel is {self.channel}; channels count from 1")

    @cached_property
    def spec(self) -> ModelSpec:
        return model_spec(self.model)

    @property
    def thread_count(self) -> int:
        return self.threads or usable_cores()


def usable_cores() -> int:
    cores = (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()) or 1
    with suppress(OSError, ValueError):  # a container may see every core, yet have the time of only a few
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(cores, -(-quota // period))
    return cores
