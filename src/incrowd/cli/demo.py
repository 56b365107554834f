"""`incrowd demo`: the real commands, on data that it makes up."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from incrowd.cli import log, purchases, table
from incrowd.cli.terminal import write
from incrowd.errors import OutputError

_SHAPES = {"table": table.app, "purchases": purchases.app, "log": log.app}


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where the files go.")] = Path("incrowd-demo"),
) -> None:
    """Make up example data, then measure, protect, verify and compare it."""
    from incrowd import examples

    quasi = ("--quasi", "age,height_cm,weight_kg,days_in_hospital")
    _tour(
        "table", folder / "example-patients", examples.patients().write_csv(), quasi, ("-k", "5", "--keep", "outcome")
    )
    _tour("purchases", folder / "example-purchases", examples.purchases().write_csv(), (), ("-k", "4"))
    four, visits = folder / "example-four-patients.csv", folder / "example-visits.csv"
    _save(examples.four_patients().write_csv(), four)
    _run("log", "risk", four, "--knows", "gender", "--projection", "F")
    for fields in ("activity", "activity,time", "activity,time,doctor"):
        _run("log", "risk", four, "--positional", "--points", 1, "--fields", fields)
    _save(examples.visits().write_csv(), visits)
    _run("log", "risk", visits)
    _run("log", "quality", visits)
    grouped, synthetic = folder / "example-visits-safe.csv", folder / "example-visits-synthetic.csv"
    _run("log", "protect", visits, "-o", grouped, "-k", 5, "--quasi", "age")
    _run("log", "verify", grouped)
    _run("log", "protect", visits, "-o", synthetic, "--epsilon", 2, "--delta", "1e-6")
    _run("log", "compare", visits, synthetic)


def _tour(shape: str, stem: Path, text: str, roles: tuple[str, ...], protection: tuple[str, ...]) -> None:
    original, release, link = (Path(f"{stem}{part}.csv") for part in ("", "-safe", "-link"))
    _save(text, original)
    _run(shape, "risk", original, *roles)
    _run(shape, "protect", original, "-o", release, *roles, *protection, "--mapping", link)
    _run(shape, "verify", release)
    _run(shape, "compare", original, release, "--mapping", link)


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
    write(f"\n$ incrowd {shape} {shlex.join(words)}\n")
    if status := _SHAPES[shape](words, standalone_mode=False):
        raise typer.Exit(status)
