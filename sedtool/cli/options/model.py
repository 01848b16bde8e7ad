"""The options that choose and run a model."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sedtool.cli.options.groups import Group
from sedtool.models.catalogue import MODELS
from sedtool.models.settings import DEFAULT_BASE, DEFAULT_MODEL, Device, ModelSettings, Precision

ModelName = Annotated[
    str,
    Option(
        "--model",
        metavar="NAME|FILE",
        help=f"{', '.join(MODELS)}, or a file from `sedtool train`.",
        autocompletion=lambda: list(MODELS),
    ),
]
Checkpoint = Annotated[Path | None, Option(metavar="FILE", help="The model's weights, from this file.")]
DeviceName = Annotated[Device, Option(help="auto takes a GPU if there is one.")]
Threads = Annotated[int | None, Option(metavar="N", help="Default: the cores this process may use.")]
Channel = Annotated[int | None, Option(metavar="N", help="Only this channel, from 1. Default: a mix.")]


def _options(default: str) -> Group:
    def settings(
        model_name: ModelName = default,
        checkpoint: Checkpoint = None,
        device: DeviceName = ModelSettings.device,
        precision: Annotated[
            Precision,
            Option(help="auto takes bfloat16 where it is faster and proves close on these weights."),
        ] = ModelSettings.precision,
        threads: Threads = None,
        batch_size: Annotated[
            int | None,
            Option(metavar="N", help="Audio per batch, in 10 s clips. Default: 8, or 32 on a GPU."),
        ] = None,
        channel: Channel = None,
        no_cache: Annotated[bool, Option("--no-cache", help="Neither use nor keep cached scores.")] = False,
    ) -> ModelSettings:
        return ModelSettings(
            model_name, checkpoint, device, precision, threads, batch_size, channel, not no_cache
        )

    return Group(settings)


ModelOptions = Annotated[ModelSettings, _options(DEFAULT_MODEL)]
BaseModelOptions = Annotated[ModelSettings, _options(DEFAULT_BASE)]  # for work on a base's inner layers
