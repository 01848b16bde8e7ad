"""Find sound events in recordings."""

from sedtool.api import Detector, Options, RecordingsFailed, detect, train
from sedtool.errors import SedtoolError
from sedtool.records import AudioFacts, Detection, Event, Failure, Recording, RunnerUp, Scores

__all__ = [
    "AudioFacts",
    "Detection",
    "Detector",
    "Event",
    "Failure",
    "Options",
    "Recording",
    "RecordingsFailed",
    "RunnerUp",
    "Scores",
    "SedtoolError",
    "detect",
    "train",
]
