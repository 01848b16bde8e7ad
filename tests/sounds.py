"""Making recordings for tests, and reading results back."""

import json

import av
import numpy as np
import soundfile

RATE = 32_000
STARTER = ("--model", "starter")


def tone(duration_s, hz=440, rate=RATE, level=0.3):
    return (level * np.sin(2 * np.pi * hz * np.arange(round(duration_s * rate)) / rate)).astype(np.float32)


def noise(duration_s, seed=0, rate=RATE, level=0.1):
    return (level * np.random.default_rng(seed).standard_normal(round(duration_s * rate))).astype(np.float32)


def write(path, samples, rate=RATE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb") as file:
        soundfile.write(file, samples, rate, format=options.pop("format", path.suffix[1:]), **options)
    return path


def encode(path, samples, codec, rate=RATE, bit_rate=96_000, **options):
    """Mono, through FFmpeg's encoders."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=rate, layout="mono")
        stream.codec_context.bit_rate = bit_rate
        for start in range(0, len(samples), 10 * rate):
            frame = av.AudioFrame.from_ndarray(samples[None, start : start + 10 * rate], "flt", "mono")
            frame.sample_rate, frame.pts = rate, start
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def records(outcome):
    return [json.loads(line) for line in outcome.out.split("\n") if line]


def tree(folder):
    """Every file under a folder, hidden ones too, with its bytes."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
