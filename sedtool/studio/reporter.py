"""Where a push says what happened."""

from typing import Protocol

from sedtool.records import Failure


class Reporter(Protocol):
    def note(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    def fail(self, failure: Failure) -> None: ...
