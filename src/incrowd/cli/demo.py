"""`incrowd demo`: the real commands, on data that it makes up."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from incrowd.cli import log, purchases, table
from incrowd.cli.terminal import write
from incrowd.core.errors import OutputError

_SHAPES = {"table": table.app, "purchases": purchases.app, "log": log.app}


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where the files go.")] = Path("incrowd-demo"),
) -> None:
    """Make up example data, then measure, protect, verify and compare it. Releases and reports stay in DIR."""
    from incrowd import examples

    quasi = ("--quasi", "age,height_cm,weight_kg,days_in_hospital")
    patients = folder / "example-patients"
    _tour(
        "table",
        patients,
        examples.patients().write_csv(),
        quasi,
        ("-k", "5", "--keep", "outcome", "--effort", "fast"),
    )
    # Coarser labels in place of averages, so that every cell is true. The codebook is for the recipient.
    truthful, codebook = f"{patients}-truthful.csv", f"{patients}-codebook.html"
    recoding = ("--quasi", "age,sex,admitted", "-k", 5, "--keep", "outcome", "--method", "local-recoding")
    _run("table", "protect", f"{patients}.csv", "-o", truthful, *recoding, "--codebook", codebook)
    sweep = ("--methods", "mdav", "--max-risk", 0.2, "--report", f"{patients}-frontier.html")
    _run("table", "frontier", f"{patients}.csv", *quasi, *sweep)
    _tour(
        "purchases", folder / "example-purchases", examples.purchases().write_csv(), (), ("-k", "4", "--effort", "fast")
    )
    four, stem = folder / "example-four-patients.csv", folder / "example-visits"
    _save(examples.four_patients().write_csv(), four)
    _run("log", "risk", four, "--knows", "gender", "--projection", "F")
    for fields in ("activity", "activity,time", "activity,time,doctor"):
        _run("log", "risk", four, "--positional", "--points", 1, "--fields", fields)
    visits, grouped, synthetic = (Path(f"{stem}{part}.csv") for part in ("", "-safe", "-synthetic"))
    _save(examples.visits().write_csv(), visits)
    _run("log", "risk", visits)
    _run("log", "protect", visits, "-o", grouped, "-k", 5, "--report", f"{stem}-report.html")
    _run("log", "verify", grouped)
    privacy = ("--epsilon", 2, "--delta", "1e-6", "--report", f"{stem}-synthetic-report.html")
    _run("log", "protect", visits, "-o", synthetic, *privacy)
    write(
        f"\nThe releases are in {folder}. Every cell of {truthful} is true."
        f"\nOpen {codebook}, which is for its recipient, or {patients}-report.html, which is private, in a browser."
    )


def _tour(shape: str, stem: Path, text: str, roles: tuple[str, ...], protection: tuple[str, ...]) -> None:
    original, release, link = (Path(f"{stem}{part}.csv") for part in ("", "-safe", "-link"))
    _save(text, original)
    _run(shape, "risk", original, *roles)
    private = ("--mapping", link, "--report", f"{stem}-report.html")
    _run(shape, "protect", original, "-o", release, *roles, *protection, *private)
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
