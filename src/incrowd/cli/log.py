"""`incrowd log ...`"""

from pathlib import Path
from typing import Annotated

import typer

import incrowd
from incrowd.cli import options
from incrowd.cli.calls import report

app = typer.Typer(help="Event logs, in which each case is a sequence of events.", no_args_is_help=True)

File = Annotated[
    Path, typer.Argument(metavar="FILE", help="XES, CSV or TSV, each with .gz, or Parquet.", readable=False)
]
Output = Annotated[Path, typer.Option("--output", "-o", help="Its type follows its extension.", readable=False)]
Case = Annotated[str | None, typer.Option(metavar="COL", help="The case's id. Guessed from a well-known header.")]
Activity = Annotated[str | None, typer.Option(metavar="COL", help="Guessed from a well-known header.")]
Time = Annotated[
    str | None, typer.Option(metavar="COL[,COL]", help='A time, or a date and a time of day. "" for none.')
]
Start = Annotated[str | None, typer.Option(metavar="COL[,COL]", help="Likewise, where events have a start column.")]
Lifecycle = Annotated[
    str | None, typer.Option(metavar="all|complete", help="Whether start events and the like count.  [default: all]")
]


@app.command()
def risk(
    context: typer.Context,
    file: File,
    knows: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Case attributes that are known.")] = None,
    fields: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="What is known of an event.  [default: activity,time]")
    ] = None,
    projection: Annotated[str | None, typer.Option(metavar="A..F", help="A usual choice of fields.")] = None,
    points: Annotated[
        str | None, typer.Option(metavar="M|P%", help="How many of a case's events are known.  [default: 2]")
    ] = None,
    resolution: Annotated[
        str | None, typer.Option(metavar="UNIT", help="second, minute, hour, day, month or year.  [default: day]")
    ] = None,
    positional: Annotated[bool, typer.Option("--positional", help="The known events are the first, in order.")] = False,
    knowledge: Annotated[
        str | None, typer.Option(metavar="set|multiset|sequence", help="For disclosure.  [default: all three]")
    ] = None,
    length: Annotated[int | None, typer.Option(help="Known activities, for disclosure.  [default: 2]")] = None,
    sensitive: Annotated[str | None, typer.Option(metavar="NAME", help="For attribute disclosure.")] = None,
    exposed: Annotated[Path | None, typer.Option(help="Write a PRIVATE list of exposed cases.", readable=False)] = None,
    case: Case = None,
    activity: Activity = None,
    time: Time = None,
    start: Start = None,
    lifecycle: Lifecycle = None,
    dates: options.Dates = None,
    as_json: options.Json = False,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
) -> None:
    """How identifiable are the cases? With no flags, an overview."""
    report(incrowd.logs.risk, context)


@app.command()
def compare(
    context: typer.Context,
    original: options.Original,
    release: options.Released,
    case: Case = None,
    activity: Activity = None,
    time: Time = None,
    start: Start = None,
    lifecycle: Lifecycle = None,
    dates: options.Dates = None,
    as_json: options.Json = False,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
) -> None:
    """How far is a log from its original?"""
    report(incrowd.logs.compare, context)


@app.command()
def dfg(
    context: typer.Context,
    file: File,
    output: Output,
    escape_formulas: options.EscapeFormulas = True,
    case: Case = None,
    activity: Activity = None,
    time: Time = None,
    start: Start = None,
    lifecycle: Lifecycle = None,
    dates: options.Dates = None,
    as_json: options.Json = False,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
) -> None:
    """Write the exact directly-follows graph."""
    report(incrowd.logs.dfg, context)


@app.command()
def quality(
    context: typer.Context,
    file: File,
    scores: Annotated[Path | None, typer.Option(help="Write a PRIVATE list of outlier scores.", readable=False)] = None,
    case: Case = None,
    activity: Activity = None,
    time: Time = None,
    start: Start = None,
    lifecycle: Lifecycle = None,
    dates: options.Dates = None,
    as_json: options.Json = False,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
) -> None:
    """How noisy is the recording, and which cases are outliers?"""
    report(incrowd.logs.quality, context)


@app.command()
def convert(
    context: typer.Context,
    file: File,
    output: Output,
    escape_formulas: options.EscapeFormulas = True,
    case: Case = None,
    activity: Activity = None,
    time: Time = None,
    start: Start = None,
    dates: options.Dates = None,
    as_json: options.Json = False,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
) -> None:
    """Write the log in another file type. This protects nothing."""
    report(incrowd.logs.convert, context)
