"""Which Label Studio to talk to."""

import os
import re
from dataclasses import dataclass, field
from typing import Self

from sedtool.errors import SedtoolError

TIMEOUT_S = 300
_ADDRESS = re.compile(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[^\s?#@]*)?", re.IGNORECASE)
_LONGEST_TIMEOUT_S = 86_400


@dataclass(frozen=True)
class Server:
    url: str
    token: str = field(repr=False)
    timeout_s: float

    @classmethod
    def of(cls, url: str | None, timeout_s: float) -> Self:
        """The token, and by default the address, come from the environment."""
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
        if not 0 < timeout_s <= _LONGEST_TIMEOUT_S:
            raise SedtoolError(
                f"timeout is {timeout_s}; give more than 0 and at most {_LONGEST_TIMEOUT_S:,} seconds"
            )
        return cls(url, token, timeout_s)
