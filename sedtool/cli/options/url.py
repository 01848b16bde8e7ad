"""The options that shape Label Studio's tasks: where it finds the audio, and clip-level tags."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sedtool.cli.options.groups import Group
from sedtool.formats.audio_urls import AudioUrls

AudioRoot = Annotated[
    Path | None,
    Option(
        metavar="DIR", help="Audio URLs start below this folder. Default: LOCAL_FILES_DOCUMENT_ROOT, or /."
    ),
]


def _urls(
    audio_root: AudioRoot = None,
    url_prefix: Annotated[
        str | None, Option(metavar="URL", help="Link to audio served at this address instead of local files.")
    ] = None,
) -> AudioUrls:
    return AudioUrls(audio_root, url_prefix)


UrlOptions = Annotated[AudioUrls, Group(_urls)]
TagsOption = Annotated[
    bool, Option("--tags", help="Also give Label Studio the labels as Choices for the whole recording.")
]
