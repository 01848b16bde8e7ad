"""sedtool config"""

from typing import Annotated

from typer import Argument

from sedtool.cli.options.delivery import OwnLabels
from sedtool.cli.options.event import EventOptions
from sedtool.cli.options.model import ModelName
from sedtool.cli.options.url import TagsOption
from sedtool.cli.output import print_result
from sedtool.errors import SedtoolError
from sedtool.events.rule import EventRule
from sedtool.models.catalogue import model_spec
from sedtool.models.settings import DEFAULT_MODEL
from sedtool.records import Failure


def config(
    tasks: Annotated[
        str | None, Argument(metavar="[TASKS.json|-]", help="Take the labels that these tasks hold.")
    ] = None,
    model: ModelName = DEFAULT_MODEL,
    *,
    rule: EventOptions,
    own_labels: OwnLabels,
    tags: TagsOption = False,
) -> None:
    """Print the labeling config for a model, a label map or a tasks file.

    It takes the event options of `detect`, of which --label, --exclude and --labels choose the labels.

    \b
    Example:
      sedtool config --model starter --add-label "Fox bark"
      sedtool config --labels street.csv --tags
      sedtool config tasks.json
    """
    from sedtool.studio.config import config_labels, labeling_config
    from sedtool.studio.task_files import read_task_files

    if tasks is None:
        labels = config_labels(rule, model_spec(model))
    elif rule != EventRule():
        raise SedtoolError("give either a tasks file or options that choose labels")
    else:
        found: set[str] = set()
        for result in filter(None, (task.result for task in read_task_files([tasks], _stop))):
            found.update(result.labels)
            tags |= bool(result.tags)
        labels = sorted(found)
    print_result(labeling_config(labels, tags, own_labels))


def _stop(failure: Failure) -> None:
    raise SedtoolError(f"{failure.recording.name}: {failure.cause}")
