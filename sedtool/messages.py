"""The one route for warnings, notes and progress: the `sedtool` logger, which each interface renders."""

import logging

from sedtool.records import Recording

LOG = logging.getLogger("sedtool")


def warn(text: str) -> None:
    LOG.warning("%s", text)


def note(text: str) -> None:
    """Something worth knowing that needs no action."""
    LOG.info("%s", text)


def progress(subject: Recording | str, done: float, total: float | None) -> None:
    """Seconds of a recording, or any units of a named job. It may be called from any thread."""
    LOG.debug("%s: %s of %s", subject, done, total, extra={"progress": (subject, done, total)})
