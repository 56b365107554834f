"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from incrowd.settings import EFFORTS

File = Annotated[Path, typer.Argument(metavar="FILE", help="CSV or TSV, either with .gz, or Parquet.", readable=False)]
Original = Annotated[Path, typer.Argument(metavar="ORIGINAL", help="The data before protection.", readable=False)]
Released = Annotated[Path, typer.Argument(metavar="RELEASE", help="Ours or another tool's.", readable=False)]
Output = Annotated[
    Path, typer.Option("--output", "-o", help="The release. Its manifest goes beside it.", readable=False)
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the summary.")]
Seed = Annotated[int, typer.Option(help="The same input and seed give the same bytes.")]
Effort = Annotated[str | None, typer.Option(metavar="|".join(EFFORTS), help="For search only.  [default: normal]")]
MappingOut = Annotated[
    Path | None, typer.Option(help="Also write the PRIVATE link from original to released.", readable=False)
]
MappingIn = Annotated[Path | None, typer.Option(help="The link that protect wrote.", readable=False)]
EscapeFormulas = Annotated[bool, typer.Option(help="Put an apostrophe before text that a spreadsheet would run.")]

Separator = Annotated[str | None, typer.Option(metavar="CHAR", help="Of the input. Detected if not given.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="Of the input. Detected if not given.")]
Header = Annotated[bool | None, typer.Option("--header/--no-header", help="Whether the first line names the columns.")]
Decimal = Annotated[str | None, typer.Option(metavar="point|comma", help="Of the input. Detected if not given.")]
Dates = Annotated[str | None, typer.Option(metavar="dmy|mdy|ymd", help="The order in dates such as 01/02/2024.")]


Settings = Annotated[
    Path | None, typer.Option(metavar="FILE.toml", help="Roles and settings. A flag beats the file.", readable=False)
]


def from_file(settings: Settings = None) -> None: ...


def printing(as_json: Json = False) -> None: ...


def reading(separator: Separator = None, encoding: Encoding = None, header: Header = None) -> None: ...


OF_EVERY_VERB: tuple[Callable[..., None], ...] = (printing, reading)
