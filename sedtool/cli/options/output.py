"""The run's output files, which know every file that its options name as an input."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sedtool.cli.options.groups import GivenOptions, Group
from sedtool.models.catalogue import model_spec
from sedtool.models.weights import usual_places
from sedtool.store.outputs import Outputs

_INPUT_FILES = ("checkpoint", "files_from", "label_map", "reference")
_STDIN = 0


def _outputs(
    given: GivenOptions,
    overwrite: Annotated[
        bool,
        Option("--overwrite", help="Also replace files that sedtool did not write, or that were edited."),
    ] = False,
) -> Outputs:
    outputs = Outputs(overwrite)
    for path in filter(None, map(given.get, _INPUT_FILES)):
        outputs.protect([_STDIN if str(path) == "-" else Path(path).expanduser()])
    if model := given.get("model_name"):
        outputs.protect(usual_places(model_spec(model).weights))
    return outputs


def _named_outputs(given: GivenOptions) -> Outputs:
    return _outputs(given)


OutputOptions = Annotated[Outputs, Group(_outputs)]
NamedOutputOptions = Annotated[Outputs, Group(_named_outputs)]  # for commands that write only to -o
