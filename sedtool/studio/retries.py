"""What a request can come to, and when it is tried again."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import tenacity

from sedtool.errors import SedtoolError

_Result = TypeVar("_Result")

_TRIES = 6
_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=8)


class RequestFault(SedtoolError):
    def __init__(self, message: str, status: int = 0, retry_after_s: float = 0) -> None:
        super().__init__(message)
        self.status, self.retry_after_s = status, retry_after_s


class Refused(RequestFault):
    """The server said no, and changed nothing."""


class Unsure(RequestFault):
    """The request may have taken effect or not. After a 504 or a timeout, it still may."""


def persist(action: Callable[[], _Result]) -> _Result:
    """Repeats `action` while its outcome is unsure, so it must look at the server before it writes."""
    is_unsure, stop = tenacity.retry_if_exception_type(Unsure), tenacity.stop_after_attempt(_TRIES)
    try:
        return tenacity.Retrying(retry=is_unsure, stop=stop, wait=_pause_s, reraise=True)(action)
    except Unsure as error:
        raise SedtoolError(f"{error}. Run the command again to finish") from None


def within_rate_limit(request: Callable[[], _Result], longest_s: float) -> _Result:
    """A 429 means that nothing was done, so any request may simply be repeated."""
    is_limited = tenacity.retry_if_exception(lambda fault: isinstance(fault, Refused) and fault.status == 429)
    stop = tenacity.stop_before_delay(longest_s)
    return tenacity.Retrying(retry=is_limited, stop=stop, wait=_pause_s, reraise=True)(request)


def retry_after_s(header: str | None) -> float:
    if header:
        import urllib3  # slow to import, and seldom needed

        with suppress(urllib3.exceptions.InvalidHeader):
            return urllib3.Retry().parse_retry_after(header)
    return 0


def _pause_s(state: tenacity.RetryCallState) -> float:
    return getattr(state.outcome and state.outcome.exception(), "retry_after_s", 0) or _BACKOFF(state)
