"""Each job beside its peer, one after the other."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from environments import Peers
from growth import DEFAULT
from inputs import gaussian
from measure import Row, Run, best_of, command, figure, judged, public_data, table, timed, warm

SCRIPTS = Path(__file__).with_name("peers")
HEADER = ("Job", "Seconds", "Peer", "Speed", "By CPU", "Target", "Result/peer's")
ROWS, COLUMN = 100_000, 1_000_000


def row(job: str, ours: Run, peer: str, theirs: Run, least: float | None, *results: str) -> Row:
    """`least` is the speed that must be reached by the clock, as a multiple of the peer's."""
    speed, by_cpu = theirs.seconds / ours.seconds, theirs.cpu_seconds / ours.cpu_seconds
    target = "" if least is None else judged(f"{least:.2g}x", speed >= least)
    return job, figure(ours.seconds), peer, f"{figure(speed)}x", f"{figure(by_cpu)}x", target, "/".join(results)


def loss(source: Path, release: Path) -> float:
    """SSE / SST of standardised columns, for a release in the original's order."""
    before, after = (pl.read_csv(each, infer_schema_length=None).to_numpy() for each in (source, release))
    return float((((before - after) / before.std(axis=0)) ** 2).mean())


def whole_tables(folder: Path, peers: Peers) -> Iterator[Row]:
    sources = {
        gaussian(folder, ROWS): (("`table protect`, Gaussian", "", 40), ("`--method mdav`", "--method mdav", 5)),
        public_data() / "tables" / "shuttle.csv": (("`table protect`, Shuttle", "", 10),),
    }
    for source, jobs in sources.items():
        theirs = timed(peers.rscript, SCRIPTS / "sdcmicro_mdav.R", source, folder / "peer.csv", 3)
        for job, options, least in jobs:
            ours = command(folder, f"{DEFAULT} {options}", source)
            losses = ours.summary["loss"], loss(source, folder / "peer.csv")
            yield row(job, ours, "sdcMicro", theirs, least, *(f"{each:.3%}" for each in losses))


def library_calls(folder: Path, peers: Peers) -> Iterator[Row]:
    def compared(job: str, data: np.ndarray, ours: str, peer: str, *options: int) -> Row:
        np.save(folder / "data.npy", data)
        calls = [
            timed(python, SCRIPTS / "call.py", name, folder / "data.npy", *options).summary
            for python, name in ((sys.executable, ours), (peers.python, peer))
        ]
        runs = [Run("", call["seconds"], 0, call["cpu_seconds"]) for call in calls]
        return row(job, runs[0], peer, runs[1], 1 / 1.5, *(f"{call['figure']:.7g}" for call in calls))

    generator = np.random.default_rng(1)
    for columns in (2, 10):
        points = generator.standard_normal((ROWS, columns))
        yield compared(f"Spanning tree, {columns} columns", points, "our-tree", "quitefastmst")
    for k in (3, 100):
        yield compared(f"One column, k = {k}", generator.standard_normal(COLUMN), "our-column", "microagg1d", k)


def reading_xes(folder: Path, peers: Peers) -> Iterator[Row]:
    def read(python: object, count: str) -> Run:
        return timed(python, "-c", f"import sys; {count}", public_data() / "logs" / "road_traffic_fines.xes.gz")

    def events(run: Run) -> str:
        return f"{int(run.output.split()[-1]):,}"

    count = "from incrowd.logs.reading.loading import load; print(load(sys.argv[1]).events.height)"
    ours = best_of(2, lambda: read(sys.executable, count))
    # PM4Py turns to rustxes where that is installed, so its own reader is asked for by name.
    pm4py = read(peers.python, "import pm4py; print(len(pm4py.read_xes(sys.argv[1], variant='chunk_regex')))")
    rustxes = best_of(2, lambda: read(peers.python, "import rustxes; print(len(rustxes.import_xes(sys.argv[1])[0]))"))
    for name, theirs, least in (("PM4Py", pm4py, 2.5), ("rustxes", rustxes, None)):
        yield row("Reading Fines' XES", ours, name, theirs, least, events(ours), events(theirs))


def retail(folder: Path, peers: Peers) -> Iterator[Row]:
    source = public_data() / "purchases" / "online_retail.csv.gz"
    runs = [command(folder, f"purchases protect -k 4 --method {each}", source) for each in ("search", "tfidf-balanced")]
    dummies = (f"{run.summary['dummies']:,}" for run in runs)
    yield row("`purchases protect`, Online Retail", runs[0], "`tfidf-balanced`", runs[1], 1 / 2, *dummies)


def start_up(folder: Path, peers: Peers) -> Iterator[Row]:
    words = public_data() / "tables" / "census.csv", "-o", folder / "census.csv", "-k", 3, "--effort", "fast"
    ours = best_of(5, lambda: warm("table", "protect", *words))
    theirs = best_of(5, lambda: timed(sys.executable, "-c", "import polars, numba"))
    yield row("`--effort fast`, Census", ours, "`import polars, numba`", theirs, 1 / 3)


def measure(folder: Path, peers: Peers) -> str:
    jobs = (whole_tables, library_calls, reading_xes, retail, start_up)
    versions = peers.versions()
    return f"{table(HEADER, (each for job in jobs for each in job(folder, peers)))}\n\nPeers: {versions}."
