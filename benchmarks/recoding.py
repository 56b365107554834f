"""Recoding of Adult with ARX's hierarchies, beside ARX's recorded losses."""

from pathlib import Path

from environments import Peers
from measure import Run, command, public_data, table

# Recorded from ARX's source of September 2025, with its loss metric and the arithmetic mean. It is not run here.
JOBS = (
    (2, "local-recoding", 3.164),
    (5, "local-recoding", 6.078),
    (10, "local-recoding", 8.448),
    (5, "global-recoding", 27.478),
    (5, "global-recoding --suppression-limit 1", 23.391),
)


def protect(folder: Path, k: int, *options: str) -> Run:
    """With no options it microaggregates, which takes no hierarchies."""
    data = public_data() / "tables"
    files = {path.stem: path for path in sorted((data / "hierarchies").iterdir())}
    hierarchies = [word for name, path in files.items() for word in ("--hierarchy", f"{name}={path}") if options]
    line = f"table protect -k {k} --quasi {','.join(files)}"
    return command(folder, line, data / "adult_arx.csv.gz", *options, *hierarchies)


def measure(folder: Path, peers: Peers) -> str:
    rows = (
        (f"`{method}`", k, f"{protect(folder, k, '--method', *method.split()).summary['loss']:.3%}", f"{arx:.3f}%")
        for k, method, arx in JOBS
    )
    return table(("Method", "k", "Loss", "ARX, recorded"), rows)
