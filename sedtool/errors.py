"""Expected faults. Their messages give the cause and the remedy, and never come with a traceback."""


class SedtoolError(Exception):
    """Nothing can be done until the user changes something."""


class RecordingError(SedtoolError):
    """One recording cannot be used. The others go on."""


def cause_of(error: Exception) -> str:
    """The reason alone, without the error number and file name that system errors carry."""
    return str(getattr(error, "strerror", None) or error)
