"""Keeping one recording's fault from ending the run."""

from collections.abc import Callable
from typing import TypeVar

from sedtool.errors import RecordingError, SedtoolError, cause_of
from sedtool.records import Failure, Recording

_Result = TypeVar("_Result")


def attempt(recording: Recording, work: Callable[[], _Result]) -> _Result | Failure:
    try:
        return work()
    except Exception as error:
        return failure_from(recording, error)


def failure_from(recording: Recording, error: Exception) -> Failure:
    """Raises the faults that would hit every other recording too."""
    if isinstance(error, RecordingError | OSError):
        return Failure(recording, cause_of(error))
    if isinstance(error, SedtoolError):
        raise error
    return Failure(recording, f"unexpected {type(error).__name__}: {error}")
