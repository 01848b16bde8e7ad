"""The options that say what `push` makes of its tasks, and how their audio reaches the browser."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from sedtool.cli.options.groups import Group
from sedtool.cli.options.input import InputOptions
from sedtool.cli.options.url import TagsOption, UrlOptions
from sedtool.errors import SedtoolError
from sedtool.formats.audio_urls import AudioUrls
from sedtool.records import Recording

if TYPE_CHECKING:
    from sedtool.studio.settings import PushSettings

_SHORTEST_PIECE_S, _LONGEST_PIECE_S = 2, 3600


def _own_labels(
    add_label: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A label of your own, for annotators to use. Repeatable."),
    ] = None,
) -> tuple[str, ...]:
    if not all(labels := tuple(label.strip() for label in add_label or ())):
        raise SedtoolError("--add-label is empty; give a name")
    return labels


OwnLabels = Annotated[tuple[str, ...], Group(_own_labels)]


def _settings(
    inputs: InputOptions,
    *,
    project: Annotated[str, Option(metavar="ID|TITLE", help="A title that is new creates the project.")],
    piece: Annotated[
        float | None, Option(metavar="SECONDS", help="Cut long recordings into tasks of about this length.")
    ] = None,
    piece_dir: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write the pieces here, below the audio root. Default: upload them."),
    ] = None,
    skip_empty: Annotated[
        bool, Option("--skip-empty", help="Of the tasks with no events, send only one in twenty.")
    ] = False,
    order: Annotated[
        Literal["uncertain", "random", "sequential"] | None,
        Option(help='Which tasks "Label All Tasks" serves first. The project keeps this.'),
    ] = None,
    own_labels: OwnLabels,
    tags: TagsOption = False,
    urls: UrlOptions,
    server_root: Annotated[
        str | None, Option(metavar="DIR", help="The audio root's path on the server, as inside a container.")
    ] = None,
    serve: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="Also let the server open this folder, if tasks link into it."),
    ] = None,
    upload: Annotated[bool, Option("--upload", help="Copy the audio to the server.")] = False,
    no_audio_check: Annotated[
        bool, Option("--no-audio-check", help="Send tasks even if their audio does not load from here.")
    ] = False,
    restore: Annotated[bool, Option("--restore", help="Also send tasks that someone deleted.")] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List what would be done, and change nothing.")
    ] = False,
) -> "PushSettings":
    from sedtool.studio.settings import AudioSettings, PushSettings

    if upload and (piece_dir or urls.url_prefix is not None):
        raise SedtoolError(f"give either --upload or {'--piece-dir' if piece_dir else '--url-prefix'}")
    if piece is not None and not _SHORTEST_PIECE_S <= piece <= _LONGEST_PIECE_S:
        raise SedtoolError(f"--piece is {piece:g}; give {_SHORTEST_PIECE_S} to {_LONGEST_PIECE_S:,} seconds")
    if piece_dir:
        _check_piece_folder(piece_dir := Path(os.path.abspath(piece_dir)), inputs.paths, urls)
    elif piece and urls.url_prefix is not None:
        raise SedtoolError("with --url-prefix, pieces are not uploaded; give --piece-dir, in what it serves")
    audio = AudioSettings(urls, server_root, serve or (), upload, piece_dir, not no_audio_check)
    return PushSettings(project.strip(), audio, tags, restore, dry_run, piece, skip_empty, order, own_labels)


def _check_piece_folder(folder: Path, inputs: list[str], urls: AudioUrls) -> None:
    for path in filter(os.path.isdir, inputs):
        if folder.resolve().is_relative_to(Path(path).resolve()):
            raise SedtoolError(
                f"--piece-dir is within {path}, so the pieces would pass for recordings; move it out"
            )
    if urls.url_prefix is not None and urls.audio_root is None:
        raise SedtoolError("--piece-dir needs --audio-root: the folder that --url-prefix stands for")
    urls(Recording(folder / "a piece", "a piece"))  # raises if it lies outside the audio root


DeliveryOptions = Annotated["PushSettings", Group(_settings)]
