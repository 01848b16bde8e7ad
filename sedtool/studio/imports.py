"""The server's import, of tasks or of a file."""

import time
from typing import Any

from sedtool.errors import SedtoolError
from sedtool.formats.json_stream import Json
from sedtool.studio.client import Client
from sedtool.studio.listing import POLL_S
from sedtool.studio.retries import Refused


def run_import(client: Client, project_id: int, body: object, **options: Any) -> Json:
    reply: Json = client.send("POST", f"projects/{project_id}/import", body, **options)
    job, deadline = reply.get("import"), time.monotonic() + client.timeout_s
    # Editions other than Community import in the background.
    while job and reply.get("status") != "completed":
        if reply.get("status") == "failed":
            cause = client.harmless(reply.get("error")) or "its log says why"
            raise Refused(f"Label Studio's import {job} failed: {cause}")
        if time.monotonic() > deadline:
            raise SedtoolError(f"Label Studio's import {job} is not done; --timeout allows it longer")
        time.sleep(POLL_S)
        reply = client.get(f"projects/{project_id}/imports/{job}/")
    return reply
