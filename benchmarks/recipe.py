"""The usual notebook recipe, as a program: python recipe.py ENGINE WEIGHTS FOLDER.

librosa.load, batches of 8 padded to the longest, the network, then threshold and diff. ENGINE is
panns-inference, or onnxruntime or openvino for an export of the same network.
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

import librosa
import numpy as np

BATCH = 8
THRESHOLD = 0.1

Engine = Callable[[np.ndarray], np.ndarray]


def panns_inference(weights: str) -> Engine:
    from panns_inference import SoundEventDetection

    return SoundEventDetection(checkpoint_path=weights, device="cpu").inference


def onnxruntime(weights: str) -> Engine:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    return lambda batch: session.run(None, {"audio": batch})[0]


def openvino(weights: str) -> Engine:
    sys.modules["openvino_telemetry"] = None  # OpenVINO then uses its stub that sends nothing
    import openvino

    model = openvino.Core().compile_model(weights, "CPU")  # in bfloat16 where the processor has it
    return lambda batch: model(batch)[0]


def main(engine: str, weights: str, folder: str) -> None:
    infer = {"panns-inference": panns_inference, "onnxruntime": onnxruntime, "openvino": openvino}[engine](
        weights
    )
    paths, found = sorted(Path(folder).iterdir()), {}
    for start in range(0, len(paths), BATCH):
        sounds = [librosa.load(path, sr=32_000)[0] for path in paths[start : start + BATCH]]
        batch = np.stack([np.pad(sound, (0, max(map(len, sounds)) - len(sound))) for sound in sounds])
        for path, scores in zip(paths[start:], infer(batch), strict=False):
            labels, edges = np.nonzero(np.diff(scores.T > THRESHOLD, prepend=False, append=False))
            found[path.name] = np.column_stack([labels[::2], edges[::2], edges[1::2]]).tolist()
    json.dump(found, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
