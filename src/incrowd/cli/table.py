"""`incrowd table ...`"""

from typing import Annotated

import typer

import incrowd
from incrowd.cli import options
from incrowd.cli.calls import publish, report
from incrowd.cli.verbs import verb
from incrowd.grouping.methods import METHODS

app = typer.Typer(help="Tables, in which each row is one person.", no_args_is_help=True)

Quasi = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B", help="Columns that an outsider could know.  [default: all with no other role]"),
]
Keep = Annotated[
    list[str] | None, typer.Option(metavar="C,D", help="Columns released unchanged, outside the guarantee.")
]


@verb(app)
def risk(
    context: typer.Context,
    file: options.File,
    quasi: Quasi = None,
) -> None:
    """How identifiable are the people in this table?"""
    report(incrowd.tables.risk, context)


@verb(app)
def protect(
    context: typer.Context,
    file: options.File,
    output: options.Output,
    k: Annotated[int, typer.Option("-k", help="Every row will equal at least k - 1 others.")],
    quasi: Quasi = None,
    keep: Keep = None,
    method: Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(METHODS)}.")] = "search",
    effort: options.Effort = None,
    seed: options.Seed = 0,
    mapping: options.MappingOut = None,
    escape_formulas: options.EscapeFormulas = True,
    decimal: options.Decimal = None,
) -> None:
    """Write a verified k-anonymous release. Columns with no role are left out."""
    publish(incrowd.tables.protect, context)


@verb(app)
def verify(
    context: typer.Context,
    file: options.File,
    k: Annotated[int | None, typer.Option("-k", help="The k to check.  [default: the manifest's]")] = None,
    quasi: Quasi = None,
    keep: Keep = None,
) -> None:
    """Is this file k-anonymous? The exit status is 1 if not."""
    report(incrowd.tables.verify, context)


@verb(app)
def compare(
    context: typer.Context,
    original: options.Original,
    release: options.Released,
    quasi: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Columns to compare.  [default: the manifest's, or the changed ones]"),
    ] = None,
    mapping: options.MappingIn = None,
    decimal: options.Decimal = None,
) -> None:
    """What was lost, and what does record linkage still achieve?"""
    report(incrowd.tables.compare, context)
