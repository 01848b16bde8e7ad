"""Options that several commands share, declared once.

A parameter annotated `Annotated[T, Group(make)]` stands for all of `make`'s parameters on the command
line, and the command receives what `make` returns.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Group:
    make: Callable[..., object]


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    parameters: list[inspect.Parameter] = []
    groups: dict[str, tuple[Group, list[str]]] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        notes = getattr(parameter.annotation, "__metadata__", ())
        if group := next((note for note in notes if isinstance(note, Group)), None):
            members = inspect.signature(group.make).parameters
            groups[name] = group, list(members)
            parameters += members.values()
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def run(**given: Any) -> None:
        made = {name: group.make(*map(given.pop, members)) for name, (group, members) in groups.items()}
        command(**given, **made)

    flat = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
