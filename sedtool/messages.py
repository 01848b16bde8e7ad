"""The one route for warnings, notes and progress: the `sedtool` logger, which each interface renders."""

import logging

LOG = logging.getLogger("sedtool")


def warn(text: str) -> None:
    LOG.warning("%s", text)


def note(text: str) -> None:
    """Something worth knowing that needs no action."""
    LOG.info("%s", text)
