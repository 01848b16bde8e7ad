"""sedtool labels"""

from typing import Annotated

from typer import Argument

from sedtool.cli.options.model import ModelName
from sedtool.errors import SedtoolError
from sedtool.events.names import fold, nearest_labels
from sedtool.models.catalogue import model_spec
from sedtool.models.settings import DEFAULT_MODEL


def labels(
    text: Annotated[str, Argument(help="Only the labels that contain this, in any letter case.")] = "",
    model: ModelName = DEFAULT_MODEL,
) -> None:
    """List or search a model's labels.

    \b
    Example:
      sedtool labels bird
    """
    known = model_spec(model).labels
    found = [label for label in known if fold(text) in fold(label)]
    if not found:
        nearest = " or ".join(map(repr, nearest_labels(text, known)))
        raise SedtoolError(f"no label of {model} contains {text!r}; the nearest is {nearest}")
    print("\n".join(found))
