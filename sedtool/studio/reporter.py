"""Where a push says what happened."""

from typing import Protocol

from sedtool.records import Failure


class Reporter(Protocol):
    def fail(self, failure: Failure) -> None: ...
