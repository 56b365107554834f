"""Measure Incrowd beside its peers, and write every table of docs/benchmarks.md.

Timed sections run one after another, and need an idle machine. Those of quality follow, two at a time.
"""

import argparse
import compileall
import pkgutil
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import page
from environments import Peers
from measure import ROOT, apart, machine, public_data

# They share one folder, and so the runs that several of them need.
TIMED = {
    "table-growth": "growth:of_tables",
    "purchase-growth": "growth:of_purchases",
    "log-growth": "growth:of_logs",
    "cluster": "growth:on_a_cluster",
    "speed": "speed:measure",
    "ratios": "ratios:measure",
    "engine": "engine:measure",
    "joint": "joint:measure",
}
# The longest come first, so that the two streams end together.
QUALITY = {
    "audit": "audit:bounds",
    "answers": "answers:measure",
    "private": "log_protection:private",
    "mixed": "mixed_tables:measure",
    "purchase-answers": "purchases:answers",
    "loss": "tables:measure",
    "log-answers": "log_answers:of_groups",
    "gan": "log_protection:gan",
    "dummies": "purchases:dummies",
    "private-answers": "log_answers:of_synthesis",
    "edits": "log_protection:edits",
    "engine-answers": "engine_answers:measure",
    "recoding": "recoding:measure",
}


def measured(function: str, folder: Path, peers: Peers) -> str:
    folder.mkdir(exist_ok=True)
    return pkgutil.resolve_name(function)(folder, peers)


def run_section(name: str, folder: Path, peers: Peers, path: Path) -> bool:
    """In a process of its own, so that not even a crash stops the other sections."""
    started = time.perf_counter()
    try:
        text = apart(measured, (TIMED | QUALITY)[name], folder, peers)
        with page.edited(path) as sections:
            if name in TIMED and sections["machine"] != (here := f"Measured on {machine()}."):
                sections.update(dict.fromkeys(TIMED, ""), machine=here)  # Times of two machines must not mix.
            sections[name] = text
    except (Exception, SystemExit):
        print(f"\n{name} failed:\n{traceback.format_exc()}", file=sys.stderr, flush=True)
        return False
    print(f"\n{name} is written, after {time.perf_counter() - started:.0f} seconds.", flush=True)
    return True


def run_sections(names: set[str], peers: Peers, path: Path) -> list[str]:
    """Gives those that failed."""
    with tempfile.TemporaryDirectory() as room, ThreadPoolExecutor(2) as streams:
        done = {name: run_section(name, Path(room, "timed"), peers, path) for name in TIMED if name in names}
        rest = [name for name in QUALITY if name in names]
        done |= zip(rest, streams.map(lambda name: run_section(name, Path(room, name), peers, path), rest), strict=True)
    return [name for name, is_written in done.items() if not is_written]


def main() -> None:
    choices = {"timed": TIMED, "quality": QUALITY} | {name: [name] for name in TIMED | QUALITY}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=choices, action="extend", nargs="+", metavar="NAME", help="of %(choices)s")
    parser.add_argument("--peers", type=Path, default=ROOT / ".peers", help="where the peers' environments are made")
    parser.add_argument("--page", type=Path, default=ROOT / "docs" / "benchmarks.md")
    arguments = parser.parse_args()
    names = {name for choice in arguments.only or choices for name in choices[choice]}
    with page.edited(arguments.page) as sections:
        if absent := {"machine", *names} - sections.keys():
            sys.exit(f"{arguments.page} has no place for {', '.join(sorted(absent))}.")
    public_data()
    compileall.compile_dir(ROOT / "src", quiet=1)  # As an install does, and as the peers' did.
    if failed := run_sections(names, Peers(arguments.peers), arguments.page):
        sys.exit(f"Some sections failed, and stand as they were. Run them again with --only {' '.join(failed)}")


if __name__ == "__main__":
    main()
