"""Downloading one file from a host that may be busy, over a connection that may break."""

import os
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import requests
import tenacity
import urllib3

from sedtool.errors import SedtoolError
from sedtool.messages import note, progress
from sedtool.models.spec import Download
from sedtool.store.identity import sha256_of

PAUSE_S = 1.0  # doubles after each try that brings nothing
_MOST_FRUITLESS_TRIES = 5
_LONGEST_PAUSE_S = 300
_TIMEOUTS_S = (4, 60)  # to connect, and between bytes
_CHUNK_BYTES = 1 << 16


class DownloadFailed(SedtoolError):
    """Its message never has a library's own words, which would repeat a password in the address."""


class _WorthRetrying(DownloadFailed):
    def __init__(self, cause: str, asked_pause_s: float = 0) -> None:
        super().__init__(cause)
        self.asked_pause_s = asked_pause_s


def download_file(url: str, wanted: Download, target: Path) -> None:
    """The caller holds a lock. What has arrived is kept for the next run. Also raises OSError."""
    transfer = _Transfer(url, wanted, target.with_name(f".{target.name}.partial"))
    tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(_WorthRetrying),
        stop=lambda _: transfer.fruitless_tries >= _MOST_FRUITLESS_TRIES,
        wait=transfer.pause_s,
        reraise=True,
    )(transfer.go_on)
    os.replace(transfer.path, target)


class _Transfer:
    def __init__(self, url: str, wanted: Download, path: Path) -> None:
        self._url, self._wanted, self.path = url, wanted, path
        self.fruitless_tries = self._most_bytes = 0
        self._has_answered = False

    def go_on(self) -> None:
        self.fruitless_tries += 1
        start = self.path.stat().st_size if self.path.exists() else 0
        try:
            if start < self._wanted.size_bytes:
                start = self._receive(start)
        except requests.RequestException as error:
            fault = _WorthRetrying if self._has_answered else DownloadFailed
            raise fault(f"the connection failed ({type(error).__name__})") from None
        if (size := self.path.stat().st_size) < self._wanted.size_bytes:
            raise _WorthRetrying(f"the server sent only {size:,} of {self._wanted.size_bytes:,} bytes")
        if sha256_of(self.path) != self._wanted.sha256:
            self.path.unlink()
            # The fault may lie in the part that came earlier.
            raise (_WorthRetrying if start else DownloadFailed)("what arrived has the wrong SHA-256 checksum")

    def pause_s(self, state: tenacity.RetryCallState) -> float:
        fault = state.outcome and state.outcome.exception()
        assert isinstance(fault, _WorthRetrying)
        pause_s = max(fault.asked_pause_s, PAUSE_S * 2.0 ** (self.fruitless_tries - 1))
        if self.fruitless_tries < _MOST_FRUITLESS_TRIES:
            note(f"downloading {self._wanted.file_name}: {fault}; trying again in {pause_s:.0f} s")
        return pause_s

    def _receive(self, start: int) -> int:
        """Returns where the server began, which is 0 if it ignores ranges."""
        # Zenodo turns away the agents of HTTP libraries.
        headers = {"User-Agent": f"sedtool/{version('sedtool')}", "Accept-Encoding": "identity"}
        headers |= {"Range": f"bytes={start}-"} if start else {}
        with requests.get(self._url, headers=headers, stream=True, timeout=_TIMEOUTS_S) as reply:
            self._has_answered = True
            if reply.status_code == requests.codes.range_not_satisfiable and start:
                return self._receive(0)
            _check_status(reply)
            start = start if reply.status_code == requests.codes.partial_content else 0
            with self.path.open("ab" if start else "wb") as file:
                for chunk in reply.iter_content(_CHUNK_BYTES):
                    file.write(chunk)
                    if file.tell() > self._most_bytes:
                        self._most_bytes, self.fruitless_tries = file.tell(), 0
                    progress(self._wanted.file_name, file.tell(), self._wanted.size_bytes)
                    if file.tell() > self._wanted.size_bytes:
                        break
        return start


def _check_status(reply: requests.Response) -> None:
    if reply.ok:
        return
    cause, pause_s = f"the server answered {reply.status_code}", 0.0
    with suppress(KeyError, urllib3.exceptions.InvalidHeader):
        pause_s = urllib3.Retry().parse_retry_after(reply.headers["Retry-After"])
    if pause_s > _LONGEST_PAUSE_S:
        raise DownloadFailed(f"{cause}, and asks to wait {pause_s / 60:,.0f} minutes")
    if "Retry-After" in reply.headers or reply.status_code in (408, 429) or reply.status_code >= 500:
        raise _WorthRetrying(cause, pause_s)
    raise DownloadFailed(cause)
