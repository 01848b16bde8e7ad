"""Choosing the device and the precision, and loading a network there."""

import importlib
import json
from dataclasses import replace
from pathlib import Path

import torch

from sedtool.errors import SedtoolError
from sedtool.messages import note
from sedtool.models.catalogue import ModelSpec
from sedtool.models.conv import has_onednn
from sedtool.models.network import Backend, Network
from sedtool.models.probe import probe_samples
from sedtool.models.settings import Device, ModelSettings
from sedtool.store.notes import remembered
from sedtool.versions import SCORES_REVISION

SCORE_TOLERANCE = 0.02


def load_network(settings: ModelSettings, path: Path, sha256: str) -> tuple[Network, Backend]:
    spec = settings.spec
    exact = Backend(_device(settings.device), loading_threads=settings.thread_count)
    reduced = replace(exact, dtype=torch.bfloat16)
    loaded: dict[Backend, Network] = {}

    def load(backend: Backend) -> Network:
        if backend not in loaded:
            loaded.clear()  # two networks at once would double the peak memory
            loaded[backend] = _load(spec, path, backend)
        return loaded[backend]

    def probe_error() -> str:
        expected = _probe_scores(load(exact))
        return json.dumps(float((_probe_scores(load(reduced)) - expected).abs().max()))

    chosen = reduced if settings.precision == "bfloat16" else exact
    if settings.precision == "auto" and spec.gains_from_reduced_precision and _is_faster(reduced):
        question = ("bfloat16 error", sha256, _hardware(exact.device), torch.__version__, SCORES_REVISION)
        error = float(remembered(question, probe_error))
        if error <= SCORE_TOLERANCE:
            chosen = reduced
        else:
            note(f"using float32: bfloat16 moves this checkpoint's scores by up to {error:.3f}")
    return load(chosen), chosen


def _load(spec: ModelSpec, path: Path, backend: Backend) -> Network:
    try:
        with torch.inference_mode():
            network: Network = importlib.import_module(spec.module).load(path, backend)
            silence = torch.zeros(spec.step_samples)
            trial = network.score([network.front_end(silence)])[0]
    except (KeyError, RuntimeError, AttributeError, ValueError) as error:
        if isinstance(error, torch.OutOfMemoryError):
            raise SedtoolError(
                f"{backend.device} has too little memory for {spec.name}; try --device cpu"
            ) from None
        fault = f"it has no {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
    else:
        if trial.shape[1] == len(spec.labels) and trial.isfinite().all():
            return network
        fault = f"it must give a finite score for each of {len(spec.labels)} labels"
    raise SedtoolError(f"{path} does not load as {spec.name}: {fault}. Check that --model names its network")


def _probe_scores(network: Network) -> torch.Tensor:
    with torch.inference_mode():
        return network.score([network.front_end(torch.from_numpy(probe_samples()))])[0]


def _device(name: Device) -> torch.device:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        return _device("cuda" if available["cuda"] else "mps" if available["mps"] else "cpu")
    if not available[name]:
        raise SedtoolError(f"torch {torch.__version__} finds no {name} device here; use --device cpu")
    if name == "cuda":
        torch.backends.cudnn.allow_tf32 = False  # float32 must mean float32
    return torch.device(name)


def _is_faster(reduced: Backend) -> bool:
    if reduced.device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return has_onednn(reduced)


def _hardware(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else repr(torch.cpu.get_capabilities())
