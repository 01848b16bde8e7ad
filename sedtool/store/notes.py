"""The user's cache folder, and small facts kept in it that are slow to work out again."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

from sedtool.store.atomic import replacing
from sedtool.store.identity import digest, fingerprint, sha256_of


def cache_folder() -> Path:
    return Path(os.environ.get("SEDTOOL_CACHE_DIR") or platformdirs.user_cache_dir("sedtool")).absolute()


def notes_folder() -> Path:
    return cache_folder() / "notes"


def remembered(question: tuple[object, ...], work_out: Callable[[], str]) -> str:
    """A damaged or unwritable note only means working the answer out again."""
    path = notes_folder() / digest(question)
    with suppress(OSError, ValueError):
        answer, check = path.read_text(encoding="utf-8").split("\n")
        if check == digest(question, answer):
            return answer
    answer = work_out()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, durable=False) as file:
            file.write(f"{answer}\n{digest(question, answer)}".encode())
    return answer


def remembered_sha256(path: Path, known: tuple[str | None, str] | None = None) -> str:
    """Reads the file only if it changed since last time. `known` is a fingerprint and the SHA-256 to note."""
    state = known[0] if known else fingerprint(path)
    return remembered(("sha256", str(path.absolute()), state), lambda: known[1] if known else sha256_of(path))
