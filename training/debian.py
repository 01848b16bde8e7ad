"""Sound files out of Debian packages, which are unpacked into a cache and never installed."""

import shutil
import subprocess
import tempfile
from pathlib import Path

AUDIO_SUFFIXES = {".flac", ".mp3", ".oga", ".ogg", ".opus", ".wav"}
GAME_ARCHIVE_SUFFIXES = {".pk3", ".zip"}


def unpacked(package: str, cache: Path) -> Path:
    folder = cache / "packages" / package
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            subprocess.run(["apt-get", "download", package], cwd=scratch, check=True)
            contents = Path(scratch, "contents")
            subprocess.run(["dpkg", "-x", next(Path(scratch).glob("*.deb")), contents], check=True)
            for path in list(contents.rglob("*")):
                if path.suffix in GAME_ARCHIVE_SUFFIXES and path.is_file():
                    shutil.unpack_archive(path, f"{path}.d", "zip")
            contents.rename(folder)
    return folder


def sound_files(package: str, cache: Path) -> list[Path]:
    files = unpacked(package, cache).rglob("*")
    return sorted(path for path in files if path.suffix in AUDIO_SUFFIXES and not path.is_symlink())
