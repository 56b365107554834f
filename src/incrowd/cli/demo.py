"""`incrowd demo`: the real commands, on data that it makes up."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from incrowd.cli import table
from incrowd.errors import OutputError

_SHAPES = {"table": table.app}


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where the files go.")] = Path("incrowd-demo"),
) -> None:
    """Make up example data, then measure, protect, verify and compare it."""
    from incrowd import examples

    original, release, link = (folder / f"example-patients{part}.csv" for part in ("", "-safe", "-link"))
    _save(examples.patients().write_csv(), original)
    quasi = ("--quasi", "age,height_cm,weight_kg,days_in_hospital")
    _run("table", "risk", original, *quasi)
    _run("table", "protect", original, "-o", release, "-k", 5, *quasi, "--keep", "outcome", "--mapping", link)
    _run("table", "verify", release)
    _run("table", "compare", original, release, "--mapping", link)


def _save(text: str, path: Path) -> None:
    try:
        if path.exists() and path.read_bytes() != text.encode():
            raise FileExistsError(0, "another file has that name")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    except OSError as error:
        raise OutputError(f"{path} cannot be written: {error.strerror}. Give the demo another folder.") from None


def _run(shape: str, *arguments: object) -> None:
    words = [str(argument) for argument in arguments]
    print(f"\n$ incrowd {shape} {shlex.join(words)}\n", flush=True)
    if status := _SHAPES[shape](words, standalone_mode=False):
        raise typer.Exit(status)
