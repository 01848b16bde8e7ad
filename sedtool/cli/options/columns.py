"""The option that says which column of a table holds what. It serves every table that a command reads."""

from typing import Annotated

from typer import Option

from sedtool.cli.options.groups import Group
from sedtool.errors import SedtoolError
from sedtool.formats.readers.columns import Columns


def _columns(
    column: Annotated[
        list[str] | None,
        Option(
            metavar="ROLE=HEADING", help="What a table's column holds, such as label=Species. Repeatable."
        ),
    ] = None,
) -> Columns:
    for choice in column or ():
        if "=" not in choice:
            raise SedtoolError(f"--column is {choice!r}; give a role and a heading, such as label=Species")
    return Columns((role, heading) for role, _, heading in (choice.partition("=") for choice in column or ()))


ColumnOptions = Annotated[Columns, Group(_columns)]
