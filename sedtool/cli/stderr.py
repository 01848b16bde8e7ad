"""How the command line renders messages: on stderr, with progress only on a terminal."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from sedtool.formats.text import one_line
from sedtool.messages import LOG
from sedtool.records import Recording

if TYPE_CHECKING:
    from sedtool.cli.progress import ProgressDisplay


def say(text: str) -> None:
    with suppress(OSError):  # a message that nobody can read must not cost the results
        print(text, file=sys.stderr)


class _Renderer(logging.Handler):
    display: "ProgressDisplay | None" = None

    def emit(self, record: logging.LogRecord) -> None:
        if progress := getattr(record, "progress", None):
            self.opened_display().update(*progress)
        elif record.levelno >= logging.WARNING:
            say(f"warning: {one_line(record.getMessage())}")
        else:
            say(record.getMessage())

    def opened_display(self) -> "ProgressDisplay":
        from sedtool.cli.progress import ProgressDisplay  # rich is slow to import

        self.display = self.display or ProgressDisplay()
        return self.display


_renderer = _Renderer()


@contextmanager
def rendering_messages() -> Iterator[None]:
    LOG.addHandler(_renderer)
    LOG.setLevel("DEBUG" if sys.stderr.isatty() else "INFO")
    try:
        yield
    finally:
        LOG.removeHandler(_renderer)
        LOG.setLevel("NOTSET")
        end_progress()


def be_quiet() -> None:
    LOG.setLevel("WARNING")


def expect_recordings(recordings: Sequence[Recording]) -> None:
    if recordings and LOG.isEnabledFor(logging.DEBUG):
        _renderer.opened_display().expect(recordings)


def end_progress() -> None:
    if display := _renderer.display:
        _renderer.display = None
        display.close()
