"""Loss of every method of microaggregation on the reference tables."""

from pathlib import Path

from environments import Peers
from measure import Row, public_data, table

from incrowd import tables
from incrowd.core.method import EFFORT

REFERENCE_TABLES = ("Tarragona", "Census", "EIA")
METHODS = ("mdav", "centroid", "diameter", "mst", "mst-diameter", "mst-centroid", "k-ward", "projection")
STRENGTHS = (3, 5, 10)


def row(name: str, **options: str) -> Row:
    sources = [public_data() / "tables" / f"{each.lower()}.csv" for each in REFERENCE_TABLES]
    losses = [[tables.protect(source, k=k, **options).loss for k in STRENGTHS] for source in sources]
    return name, *("/".join(f"{100 * loss:.2f}" for loss in each) for each in losses)


def measure(folder: Path, peers: Peers) -> str:
    choices = {f"`{name}`": {"method": name} for name in METHODS}
    choices |= {f"`search`, {effort}": {"effort": effort} for effort in EFFORT.choices}
    header = f"k = {'/'.join(map(str, STRENGTHS))}", *REFERENCE_TABLES
    return table(header, (row(name, **options) for name, options in choices.items()))
