"""The option that says where the pipeline runs."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from sedtool.events.rule import EventRule
from sedtool.models.settings import ModelSettings

if TYPE_CHECKING:
    from sedtool.pipeline import Pipeline

ClusterOption = Annotated[
    str | None, Option("--cluster", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
]


def open_pipeline(
    model: ModelSettings, rule: EventRule, cluster: str | None, with_scores: bool = False
) -> "Pipeline":
    if cluster is None:
        from sedtool.pipeline import Pipeline

        return Pipeline(model, rule)
    from sedtool.cluster import ClusterPipeline

    return ClusterPipeline(model, rule, cluster, with_scores=with_scores)
