"""The options that choose and run a model."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sedtool.cli.options.groups import Group
from sedtool.models.catalogue import MODELS
from sedtool.models.settings import Device, ModelSettings, Precision

ModelName = Annotated[
    str,
    Option(
        "--model", metavar="|".join(MODELS), help="See `sedtool models`.", autocompletion=lambda: list(MODELS)
    ),
]


def _settings(
    model_name: ModelName = ModelSettings.model,
    checkpoint: Annotated[
        Path | None, Option(metavar="FILE", help="The model's weights, from this file.")
    ] = None,
    device: Annotated[Device, Option(help="auto takes a GPU if there is one.")] = ModelSettings.device,
    precision: Annotated[
        Precision, Option(help="auto takes bfloat16 where it is faster and proves close on these weights.")
    ] = ModelSettings.precision,
    threads: Annotated[
        int | None, Option(metavar="N", help="Default: the cores this process may use.")
    ] = None,
    batch_size: Annotated[
        int | None, Option(metavar="N", help="Audio per batch, in 10 s clips. Default: 8, or 32 on a GPU.")
    ] = None,
    channel: Annotated[
        int | None, Option(metavar="N", help="Only this channel, from 1. Default: a mix.")
    ] = None,
    no_cache: Annotated[bool, Option("--no-cache", help="Neither use nor keep cached scores.")] = False,
) -> ModelSettings:
    return ModelSettings(
        model_name, checkpoint, device, precision, threads, batch_size, channel, not no_cache
    )


ModelOptions = Annotated[ModelSettings, Group(_settings)]
