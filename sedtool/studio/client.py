"""Requests to Label Studio. Every fault leaves here as a message that holds no token."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, TypeVar
from urllib.parse import urljoin, urlsplit

from sedtool.errors import SedtoolError
from sedtool.formats.text import encode, one_line, to_json
from sedtool.studio.retries import Refused, Unsure, persist, retry_after_s, within_rate_limit
from sedtool.studio.server import Server

try:
    import httpx
    from label_studio_sdk.core.api_error import ApiError

    # For its tokens alone. The public LabelStudio class takes seven times the CPU time to import.
    from label_studio_sdk.core.client_wrapper import SyncClientWrapper
except ImportError:
    raise SedtoolError(
        'talking to Label Studio needs label-studio-sdk; in the clone, run pip install ".[label-studio]"'
    ) from None

_Result = TypeVar("_Result")

_CONNECT_TIMEOUT_S = 10
_LONGEST_DETAIL = 600
_STRANGER = "does not answer as Label Studio does; check --url"
_TOKEN_REMEDY = (
    "Set LABEL_STUDIO_API_KEY to a personal access token from Account & Settings. "
    "A legacy token works only where the organization has turned those on"
)


class _Answer(dict[str, Any]):
    def __missing__(self, key: str) -> None:
        raise SedtoolError(f"an answer lacks {key!r}, so the server {_STRANGER}")


class Client:
    def __init__(self, server: Server) -> None:
        self.url, self._token, self.timeout_s = server.url, server.token, server.timeout_s
        timeouts = httpx.Timeout(self.timeout_s, connect=min(self.timeout_s, _CONNECT_TIMEOUT_S))
        # The server's session cookie is as good as the token, and would go to any port of its host.
        no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        self._http = httpx.Client(timeout=timeouts, cookies=no_cookies)
        self._sdk: SyncClientWrapper | None = None
        self._has_answered = False

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> Any:
        return persist(lambda: self.send("GET", path, **query))

    def download(self, path: str, **query: Any) -> bytes:
        """A JSON answer, byte for byte."""
        return persist(lambda: self._exchange("GET", path, None, None, query))[1]

    def patch(self, path: str, body: object) -> None:
        persist(lambda: self.send("PATCH", path, body))

    def delete(self, path: str) -> None:
        persist(lambda: self.send("DELETE", path))

    def send(self, method: str, path: str, body: object = None, files: Any = None, **query: Any) -> Any:
        """Never repeated after an unclear answer, which could import a batch twice."""
        return self._exchange(method, path, body, files, query)[0]

    def _exchange(self, method: str, path: str, body: object, files: Any, query: Any) -> tuple[Any, bytes]:
        asked, content = f"{method} /api/{path}", None if body is None else encode(to_json(body))

        def request() -> tuple[Any, bytes]:
            with self._faults(asked):
                headers = self._sign_in() | ({"Content-Type": "application/json"} if content else {})
                address = f"{self.url}/api/{path}"
                reply = self._http.request(
                    method, address, params=query, content=content, files=files, headers=headers
                )
                if method == "DELETE" and (reply.is_success or reply.status_code == 404):
                    return None, b""
                if not reply.is_success:
                    detail = reply.headers.get("location")
                    with suppress(ValueError):
                        detail = reply.json()
                    raise self._fault(asked, reply.status_code, detail, reply.headers.get("retry-after"))
                if not isinstance(answer := reply.json(), dict | list):
                    raise ValueError(answer)
            self._has_answered = True
            return _Answer(answer) if isinstance(answer, dict) else answer, reply.content

        return within_rate_limit(request, self.timeout_s)

    def probe(self, url: str) -> httpx.Response:
        """The answer, without its body, that an annotator's browser would get for this audio."""
        origin = str(httpx.URL(self.url).copy_with(raw_path=b"")).rstrip("/")
        return self._load(url, lambda reply: reply, Range="bytes=0-0", Origin=origin)

    def checksum(self, url: str) -> str | None:
        def read(reply: httpx.Response) -> str | None:
            sha256 = hashlib.sha256()
            for chunk in reply.iter_bytes():
                sha256.update(chunk)
            return sha256.hexdigest() if reply.is_success else None

        return self._load(url, read)

    def link(self, url: str) -> str:
        """As browsers need it: a server that is mounted under a path has its audio there too."""
        return urlsplit(self.url).path + url if url.startswith("/data/") else url

    def serves(self, url: str) -> bool:
        return urlsplit(urljoin(self.url, url))[:2] == urlsplit(self.url)[:2]

    def harmless(self, body: object) -> str:
        """What the server said, fit for a message."""
        text = re.sub(r"eyJ[\w-]+\.[\w.-]+", "***", " ".join(_texts(body)).replace(self._token, "***"))
        return one_line(text)[:_LONGEST_DETAIL].rstrip(". ")

    def _load(self, url: str, read: Callable[[httpx.Response], _Result], **headers: str) -> _Result:
        """Only Label Studio itself is sent the token."""
        ours, asked = self.serves(url), f"GET {without_secrets(url)}"
        address = urljoin(self.url, self.link(url)) if ours else url

        def request() -> _Result:
            with self._faults(asked, audio_host=not ours):
                signed = headers | (self._sign_in() if ours else {})
                with self._http.stream("GET", address, headers=signed, follow_redirects=True) as reply:
                    if reply.is_server_error or reply.status_code == 429:
                        raise self._fault(asked, reply.status_code, None, reply.headers.get("retry-after"))
                    return read(reply)

        return persist(lambda: within_rate_limit(request, self.timeout_s))

    def _sign_in(self) -> dict[str, str]:
        self._sdk = self._sdk or SyncClientWrapper(
            api_key=self._token, base_url=self.url, httpx_client=self._http
        )
        return self._sdk.get_headers()

    @contextmanager
    def _faults(self, asked: str, audio_host: bool = False) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            raise self._fault("the token", error.status_code or 401, error.body) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = self.harmless(str(error) or type(error).__name__)
            if audio_host:
                raise Refused(f"cannot be reached ({cause})") from None
            if not self._has_answered and isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                raise SedtoolError(
                    f"cannot reach Label Studio at {self.url} ({cause}); check that it runs, and --url"
                ) from None
            message = f"Label Studio did not answer {asked} ({cause})"
            if isinstance(error, httpx.TimeoutException):
                raise Unsure(f"{message}; --timeout allows it longer", 504) from None
            raise Unsure(message) from None
        except ValueError:  # a page or nothing in place of JSON, as from a gateway while the server restarts
            raise (Unsure if self._has_answered else SedtoolError)(f"{self.url} {_STRANGER}") from None

    def _fault(self, asked: str, status: int, body: object, retry_after: str | None = None) -> SedtoolError:
        if isinstance(body, dict):
            body = body.get("validation_errors") or body.get("detail")
        message = f"Label Studio answered {status} to {asked}: {self.harmless(body)}".removesuffix(": ")
        wait_s = retry_after_s(retry_after)
        if status >= 500 or status == 408:
            return Unsure(message, status, min(wait_s, self.timeout_s))
        if status == 401:
            self._sdk = None  # an access token can run out on its way
            return (Unsure if self._has_answered else SedtoolError)(f"{message}. {_TOKEN_REMEDY}")
        if status == 429:
            message += ". It limits the rate of requests; run again later, or wait longer with --timeout"
        elif 300 <= status < 400 or (status in (404, 405) and not self._has_answered):
            message += ". Check --url, which ends before /projects"
        return Refused(message, status, wait_s)


def without_secrets(url: str) -> str:
    """A password or a signature must not show in a message."""
    return url if url.startswith("/") else re.sub("//[^/]*@", "//", url.partition("?")[0])


def _texts(body: object) -> Iterator[str]:
    if isinstance(body, dict | list):
        for part in body.values() if isinstance(body, dict) else body:
            yield from _texts(part)
    elif body:
        yield " ".join(str(body).partition(" :: ")[0].split())  # what follows repeats the whole task
