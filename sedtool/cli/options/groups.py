"""Options that several commands share, declared once.

A parameter annotated `Annotated[T, Group(make)]` stands for all of `make`'s parameters on the command
line, and the command receives what `make` returns. `make` may take groups too, and each is made only once.
"""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Context


@dataclass(frozen=True)
class Group:
    make: Callable[..., object]


def _given(context: Context) -> dict[str, Any]:
    return context.params


GivenOptions = Annotated[dict[str, Any], Group(_given)]  # all of the command's, by parameter name


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**given: Any) -> None:
        @functools.cache
        def call(function: Callable[..., object]) -> object:
            members = _members(function)
            return function(**{p.name: call(group.make) if group else given[p.name] for p, group in members})

        call(command)

    flat = [option.replace(kind=inspect.Parameter.KEYWORD_ONLY) for option in _options(command, set())]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run


def _members(function: Callable[..., object]) -> Iterator[tuple[inspect.Parameter, Group | None]]:
    for parameter in inspect.signature(function).parameters.values():
        notes = getattr(parameter.annotation, "__metadata__", ())
        yield parameter, next((note for note in notes if isinstance(note, Group)), None)


def _options(function: Callable[..., object], listed: set[Group]) -> Iterator[inspect.Parameter]:
    """A function's own groups keep their places, also if an earlier group takes one of them too."""
    members = list(_members(function))
    own = {group for _, group in members if group} - listed
    listed |= own
    for parameter, group in members:
        if not group:
            yield parameter
        elif group in own:
            yield from _options(group.make, listed)
