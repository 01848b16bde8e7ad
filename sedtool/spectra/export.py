"""A spectrogram as NumPy's .npz, written as it is computed."""

import math
import shutil
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, DTypeLike, NDArray

from sedtool.audio.sound import Sound
from sedtool.audio.stream import BLOCK_SAMPLES
from sedtool.errors import RecordingError
from sedtool.spectra.analysis import Quantity
from sedtool.spectra.transform import Transform
from sedtool.spectra.whitening import Whitener, WhiteningRule


class Export:
    """Making one fits the whitening, and refuses a file that `folder` has no room for."""

    def __init__(
        self, sound: Sound, transform: Transform, quantity: Quantity, rule: WhiteningRule | None, folder: Path
    ) -> None:
        self._transform, self._frames = transform, transform.frame_count(sound)
        self._dtype = np.dtype(np.complex64 if quantity == "complex" else np.float32)
        features = len(transform.frequencies_hz)
        self._shape = (rule and rule.components) or features, self._frames
        if (size := math.prod(self._shape) * self._dtype.itemsize) > shutil.disk_usage(folder).free:
            raise RecordingError(f"{size / 1e9:,.1f} GB do not fit in {folder}; use --mel or a longer --hop")
        self._blocks: Iterable[NDArray[Any]] = transform.blocks(sound, quantity)
        self.warnings: list[str] = []
        self._rest: dict[str, ArrayLike] = {
            "frequencies_hz": transform.frequencies_hz,
            "quantity": quantity,
            "rate_hz": transform.rate_hz,
            "window": transform.analysis.window,
            "window_length": transform.window_samples,
            "hop": transform.hop,
            "n_fft": transform.n_fft,
        }
        if rule:
            whiten = Whitener(transform.blocks(sound, quantity), features, rule)
            self._blocks, self.warnings = map(whiten, self._blocks), whiten.warnings
            self._rest |= {"whitening": rule.method, "mean": whiten.mean, "matrix": whiten.matrix}

    def write(self, file: BinaryIO, start_s: float) -> None:
        """`start_s` is where the sound starts in its recording."""
        hop, rate_hz = self._transform.hop, self._transform.rate_hz
        times_s = (
            (int(start_s * rate_hz) + hop * np.arange(first, min(first + BLOCK_SAMPLES, self._frames)))
            / rate_hz
            for first in range(0, self._frames, BLOCK_SAMPLES)
        )
        with zipfile.ZipFile(file, "w") as archive:
            _add(archive, "spectrogram", self._dtype, self._shape, self._blocks)
            _add(archive, "times_s", np.float64, (self._frames,), times_s)
            for name, value in self._rest.items():
                array = np.asarray(value)
                _add(archive, name, array.dtype, array.shape, [array.T])


def _add(
    archive: zipfile.ZipFile,
    name: str,
    dtype: DTypeLike,
    shape: tuple[int, ...],
    columns: Iterable[NDArray[Any]],
) -> None:
    """In Fortran order, one frame follows another in the file, yet frequencies come first in the shape."""
    header = {"descr": np.dtype(dtype).str, "fortran_order": True, "shape": shape}
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        npy.write_array_header_1_0(member, header)
        for block in columns:
            member.write(np.ascontiguousarray(block).reshape(-1).view(np.uint8).data)
