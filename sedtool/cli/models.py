"""sedtool models"""

from typing import Annotated

from typer import Option

from sedtool.models.catalogue import MODELS, model_spec
from sedtool.models.spec import Download


def models(
    fetch: Annotated[
        list[str] | None, Option(metavar="MODEL", help="Download this model's weights now. Repeatable.")
    ] = None,
) -> None:
    """List the models, and download their weights ahead of time.

    \b
    Example:
      sedtool models --fetch panns
    """
    from sedtool.models.weights import identify, obtain

    for spec in [model_spec(name) for name in fetch or ()]:
        obtain(spec, identify(spec))
    for spec in MODELS.values():
        print(f"{spec.name}: {spec.summary}")
        threshold = spec.events.threshold
        print(f"  {len(spec.labels)} labels, a score every {spec.step_s:g} s, threshold {threshold:g}")
        if isinstance(spec.weights, Download):
            print(f"  {spec.weights.size_bytes / 1e6:.0f} MB, {identify(spec).path or 'not downloaded'}")
        else:
            print("  built in")
