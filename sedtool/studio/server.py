"""Requests to Label Studio. Every fault leaves here as a message that holds no token."""

import hashlib
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, Self, TypeVar
from urllib.parse import urljoin, urlsplit

from sedtool.errors import SedtoolError
from sedtool.formats.text import encode, one_line, to_json

try:
    import httpx
    from label_studio_sdk.core.api_error import ApiError

    # The SDK's transport alone: its typed client takes longer to import than a batch takes to send.
    from label_studio_sdk.core.client_wrapper import SyncClientWrapper
except ImportError:
    raise SedtoolError(
        'push needs label-studio-sdk; in the clone, run pip install ".[label-studio]"'
    ) from None

_Result = TypeVar("_Result")

PAUSES_S = (0.5, 1, 2, 4, 8)
_CONNECT_TIMEOUT_S = 10
_LONGEST_DETAIL = 600
_TOKEN_REMEDY = (
    "Set LABEL_STUDIO_API_KEY to a personal access token from Account & Settings. "
    "A legacy token works only where the organization has turned those on"
)


class Refused(SedtoolError):
    """The server said no, and changed nothing."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Unsure(SedtoolError):
    """The request may have taken effect or not. If `overdue`, the server may still be working on it."""

    def __init__(self, message: str, overdue: bool = False) -> None:
        super().__init__(message)
        self.overdue = overdue


def persist(action: Callable[[], _Result]) -> _Result:
    """Repeats `action` while its outcome is unsure, so it must look at the server before it writes."""
    for pause_s in PAUSES_S:
        with suppress(Unsure):
            return action()
        time.sleep(pause_s)
    try:
        return action()
    except Unsure as error:
        raise SedtoolError(f"{error}. Run the command again to send the rest") from None


class Server:
    def __init__(self, url: str, token: str, timeout_s: float) -> None:
        self.url, self._token, self.timeout_s = url, token, timeout_s
        timeouts = httpx.Timeout(timeout_s, connect=min(timeout_s, _CONNECT_TIMEOUT_S))
        # The server's session cookie is as good as the token, and would go to any port of its host.
        no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        self._http = httpx.Client(timeout=timeouts, cookies=no_cookies)
        self._sdk: SyncClientWrapper | None = None
        self._has_answered = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def get(self, path: str, **query: object) -> Any:
        return persist(lambda: self.send("GET", path, **query))

    def patch(self, path: str, body: object) -> None:
        persist(lambda: self.send("PATCH", path, body))

    def delete(self, path: str) -> None:
        try:
            persist(lambda: self.send("DELETE", path))
        except Refused as error:
            if error.status != 404:
                raise

    def send(self, method: str, path: str, body: object = None, files: Any = None, **query: object) -> Any:
        """One try. The SDK's own retries would import a batch twice."""
        asked = f"{method} /api/{path}"
        with self._faults(asked):
            reply = self._signed_in().httpx_client.request(
                f"api/{path}",
                method=method,
                params=query,
                content=None if body is None else encode(to_json(body)),
                files=files,
                headers=None if body is None else {"Content-Type": "application/json"},
                request_options={"max_retries": 0},
            )
            if not reply.is_success:
                detail = reply.headers.get("location")
                with suppress(ValueError):
                    detail = reply.json()
                raise self._refusal(asked, reply.status_code, detail)
            answer = reply.json() if reply.content else None
        self._has_answered = True
        return answer

    def probe(self, url: str) -> httpx.Response:
        """The answer, without its body, that an annotator's browser would get for this audio."""

        def ask() -> httpx.Response:
            origin = str(httpx.URL(self.url).copy_with(raw_path=b"")).rstrip("/")
            with self._audio(url, Range="bytes=0-0", Origin=origin) as reply:
                if reply.is_server_error:
                    raise self._refusal(f"GET {url}", reply.status_code, None)
                return reply

        return persist(ask)

    def checksum(self, url: str) -> str:
        def read() -> str:
            sha256 = hashlib.sha256()
            with self._audio(url) as reply:
                if reply.is_server_error:
                    raise self._refusal(f"GET {url}", reply.status_code, None)
                for chunk in reply.iter_bytes():
                    sha256.update(chunk)
            return sha256.hexdigest()

        return persist(read)

    def link(self, url: str) -> str:
        """As browsers need it: a server that is mounted under a path has its audio there too."""
        return urlsplit(self.url).path + url if url.startswith("/data/") else url

    def serves(self, url: str) -> bool:
        return urlsplit(urljoin(self.url, url))[:2] == urlsplit(self.url)[:2]

    @contextmanager
    def _audio(self, url: str, **headers: str) -> Iterator[httpx.Response]:
        """Only Label Studio itself is sent the token."""
        ours = self.serves(url)
        address = urljoin(self.url, self.link(url)) if ours else url
        with self._faults(f"GET {url}", audio_host=not ours):
            headers |= self._signed_in().get_headers() if ours else {}
            with self._http.stream("GET", address, headers=headers, follow_redirects=True) as reply:
                yield reply

    def _signed_in(self) -> SyncClientWrapper:
        self._sdk = self._sdk or SyncClientWrapper(
            api_key=self._token, base_url=self.url, httpx_client=self._http
        )
        return self._sdk

    @contextmanager
    def _faults(self, asked: str, audio_host: bool = False) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            raise self._refusal("the token", error.status_code or 401, error.body) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = self._harmless(str(error) or type(error).__name__)
            if audio_host:
                raise Refused(f"cannot be reached ({cause})", 0) from None
            if not self._has_answered and isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                raise SedtoolError(
                    f"cannot reach Label Studio at {self.url} ({cause}); check that it runs, and --url"
                ) from None
            overdue = isinstance(error, httpx.TimeoutException)
            remedy = "; --timeout allows it longer" if overdue else ""
            raise Unsure(f"Label Studio did not answer {asked} ({cause}){remedy}", overdue) from None
        except ValueError:  # a page in place of JSON, as from a gateway while the server restarts
            fault = Unsure if self._has_answered else SedtoolError
            raise fault(f"{self.url} does not answer as Label Studio does; check --url") from None

    def _refusal(self, asked: str, status: int, body: object) -> SedtoolError:
        if isinstance(body, dict):
            body = body.get("validation_errors") or body.get("detail")
        detail = self._harmless(" ".join(_texts(body)))[:_LONGEST_DETAIL].rstrip(". ")
        message = f"Label Studio answered {status} to {asked}" + (f": {detail}" if detail else "")
        if status >= 500 or status in (408, 429):
            return Unsure(message, overdue=status == 504)
        if status == 401:
            self._sdk = None  # an access token can run out on its way
            return (Unsure if self._has_answered else SedtoolError)(f"{message}. {_TOKEN_REMEDY}")
        if 300 <= status < 400 or (status in (404, 405) and not self._has_answered):
            message += ". Check --url, which ends before /projects"
        return Refused(message, status)

    def _harmless(self, text: str) -> str:
        return one_line(re.sub(r"eyJ[\w-]+\.[\w.-]+", "***", text.replace(self._token, "***")))


def _texts(body: object) -> Iterator[str]:
    if isinstance(body, dict | list):
        for part in body.values() if isinstance(body, dict) else body:
            yield from _texts(part)
    elif body:
        yield " ".join(str(body).partition(" :: ")[0].split())  # what follows repeats the whole task
