"""Choosing the device and the precision, and loading a network there."""

import importlib
import json
import warnings
from dataclasses import replace
from pathlib import Path

import torch

from sedtool.errors import SedtoolError
from sedtool.messages import note, warn
from sedtool.models.conv import has_onednn
from sedtool.models.network import Backend, Network, is_out_of_memory, score
from sedtool.models.probe import probe_samples
from sedtool.models.settings import Device, ModelSettings
from sedtool.models.spec import ModelSpec
from sedtool.store.notes import remembered
from sedtool.versions import SCORES_REVISION

SCORE_TOLERANCE = 0.02


def load_network(settings: ModelSettings, path: Path, sha256: str) -> tuple[Network, Backend]:
    spec = settings.spec
    exact = Backend(chosen_device(settings.device), loading_threads=settings.thread_count)
    reduced = replace(exact, dtype=torch.bfloat16)
    loaded: dict[Backend, Network] = {}

    def load(backend: Backend) -> Network:
        if backend not in loaded:
            loaded.clear()  # two networks at once would double the peak memory
            loaded[backend] = load_on(spec, path, backend)
        return loaded[backend]

    def probe_error() -> str:
        expected = _probe_scores(spec, load(exact))
        return json.dumps(float((_probe_scores(spec, load(reduced)) - expected).abs().max()))

    chosen = reduced if settings.precision == "bfloat16" else exact
    if settings.precision == "auto" and spec.gains_from_reduced_precision and _is_faster(reduced):
        question = ("bfloat16 error", sha256, _hardware(exact.device), torch.__version__, SCORES_REVISION)
        error = float(remembered(question, probe_error))
        if error <= SCORE_TOLERANCE:
            chosen = reduced
        else:
            note(f"using float32: bfloat16 moves this checkpoint's scores by up to {error:.3f}")
    return load(chosen), chosen


def load_on(spec: ModelSpec, path: Path, backend: Backend) -> Network:
    try:
        with torch.inference_mode():
            module = importlib.import_module(spec.module)
            network: Network = module.build(spec, module.read(path), backend)
            trial = score(network, torch.zeros(max(spec.step_samples, spec.fft_samples)))
    except (KeyError, RuntimeError, AttributeError, ValueError) as error:
        if is_out_of_memory(error):
            raise SedtoolError(
                f"{backend.device} has too little memory for {spec.name}; try --device cpu"
            ) from None
        fault = f"it has no {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
    else:
        if trial.shape[1] == spec.score_columns and trial.isfinite().all():
            return network
        fault = f"it must give a finite score for each of {len(spec.labels)} labels"
    if spec.card:
        raise SedtoolError(f"{path} is damaged: {fault}. Copy it again, or train it again")
    raise SedtoolError(f"{path} does not load as {spec.name}: {fault}. Check that --model names its network")


def _probe_scores(spec: ModelSpec, network: Network) -> torch.Tensor:
    with torch.inference_mode():
        return score(network, torch.from_numpy(probe_samples(spec.rate_hz)))


def chosen_device(name: Device) -> torch.device:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    chosen = next(filter(available.get, available)) if name == "auto" else name
    if not available[chosen]:
        raise SedtoolError(f"torch {torch.__version__} finds no {name} device here; use --device cpu")
    if chosen != "cpu" and (fault := _kernel_fault(torch.device(chosen))):
        fault = f"torch {torch.__version__} cannot run on this {chosen} device ({fault})"
        if name != "auto":
            raise SedtoolError(f"{fault}; use --device cpu, or install a torch that is built for it")
        warn(f"{fault}, so the CPU is used; --device cpu skips this check")
        return torch.device("cpu")
    if chosen == "cuda":
        torch.backends.cudnn.allow_tf32 = False  # float32 must mean float32
    return torch.device(chosen)


def _kernel_fault(device: torch.device) -> str | None:
    """An old card counts as available, although this build of torch has no kernels for it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            x = torch.ones(1, 1, 8, 8, device=device)
            torch.nn.functional.conv2d(x @ x, x).cpu()
    except Exception as error:  # each driver and build fails in a way of its own
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


def _is_faster(reduced: Backend) -> bool:
    if reduced.device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return has_onednn(reduced)


def _hardware(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else repr(torch.cpu.get_capabilities())
