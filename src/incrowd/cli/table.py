"""`incrowd table ...`"""

from typing import Annotated

import typer

import incrowd
from incrowd.cli import options
from incrowd.cli.terminal import show
from incrowd.grouping.methods import METHODS

app = typer.Typer(help="Tables, in which each row is one person.", no_args_is_help=True)

Quasi = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B", help="Columns that an outsider could know.  [default: all with no other role]"),
]
Keep = Annotated[
    list[str] | None, typer.Option(metavar="C,D", help="Columns released unchanged, outside the guarantee.")
]


@app.command()
def risk(
    file: options.File,
    quasi: Quasi = None,
    as_json: options.Json = False,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
) -> None:
    """How identifiable are the people in this table?"""
    show(incrowd.tables.risk(file, quasi=quasi, separator=separator, encoding=encoding, header=header), as_json=as_json)


@app.command()
def protect(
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
    as_json: options.Json = False,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
) -> None:
    """Write a verified k-anonymous release. Columns with no role are left out."""
    from incrowd.release import planned_outputs

    planned_outputs(output, mapping, (file,))
    release = incrowd.tables.protect(
        file,
        k=k,
        quasi=quasi,
        keep=keep,
        method=method,
        effort=effort,
        seed=seed,
        separator=separator,
        encoding=encoding,
        header=header,
        decimal=decimal,
    )
    show(release, release.write(output, mapping=mapping, escape_formulas=escape_formulas), as_json=as_json)


@app.command()
def verify(
    file: options.File,
    k: Annotated[int | None, typer.Option("-k", help="The k to check.  [default: the manifest's]")] = None,
    quasi: Quasi = None,
    keep: Keep = None,
    as_json: options.Json = False,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
) -> None:
    """Is this file k-anonymous? The exit status is 1 if not."""
    result = incrowd.tables.verify(
        file, k=k, quasi=quasi, keep=keep, separator=separator, encoding=encoding, header=header
    )
    show(result, as_json=as_json)


@app.command()
def compare(
    original: options.Original,
    release: options.Released,
    quasi: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Columns to compare.  [default: the manifest's, or all shared ones]"),
    ] = None,
    mapping: options.MappingIn = None,
    as_json: options.Json = False,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    decimal: options.Decimal = None,
) -> None:
    """What was lost, and what does record linkage still achieve?"""
    result = incrowd.tables.compare(
        original,
        release,
        quasi=quasi,
        mapping=mapping,
        separator=separator,
        encoding=encoding,
        header=header,
        decimal=decimal,
    )
    show(result, as_json=as_json)
