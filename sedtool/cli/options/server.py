"""The options that say which Label Studio to talk to."""

import os
import re
from dataclasses import dataclass, field
from typing import Annotated

from typer import Option

from sedtool.cli.options.groups import Group
from sedtool.errors import SedtoolError

_ADDRESS = re.compile(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[^\s?#@]*)?", re.IGNORECASE)
_LONGEST_TIMEOUT_S = 86_400


@dataclass(frozen=True)
class ServerSettings:
    url: str
    token: str = field(repr=False)
    timeout_s: float


def _settings(
    url: Annotated[
        str | None, Option("--url", metavar="URL", help="Label Studio's address. Default: LABEL_STUDIO_URL.")
    ] = None,
    timeout: Annotated[float, Option(metavar="SECONDS", help="How long to wait for each answer.")] = 300,
) -> ServerSettings:
    # Neither value is repeated in a message: either may hold a secret.
    url = (os.environ.get("LABEL_STUDIO_URL", "") if url is None else url).strip().rstrip("/")
    token = os.environ.get("LABEL_STUDIO_API_KEY", "").strip()
    if not _ADDRESS.fullmatch(url):
        raise SedtoolError(
            "set --url or LABEL_STUDIO_URL to Label Studio's address, such as http://localhost:8080, "
            "with no password or query in it"
        )
    if not re.fullmatch(r"[!-~]+", token):
        raise SedtoolError(
            "set LABEL_STUDIO_API_KEY to the token alone, from Account & Settings in Label Studio"
        )
    if not 0 < timeout <= _LONGEST_TIMEOUT_S:
        raise SedtoolError(
            f"timeout is {timeout}; give more than 0 and at most {_LONGEST_TIMEOUT_S:,} seconds"
        )
    return ServerSettings(url, token, timeout)


ServerOptions = Annotated[ServerSettings, Group(_settings)]
