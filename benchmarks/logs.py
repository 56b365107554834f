"""Reading Road Traffic Fines as XES beside PM4Py's default reader, and the time of the risk overview."""

import argparse
import sys

from measure import incrowd, print_header, print_machine, print_row, public_data, timed

OURS = "import sys; from incrowd.logs.loading import load; print(load(sys.argv[1]).events.height)"
PEER = "import sys, pm4py; print(len(pm4py.read_xes(sys.argv[1])))"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pm4py-python", help="the Python of another environment, which has pm4py")
    peer = parser.parse_args().pm4py_python
    folder = public_data() / "logs"
    fines = folder / "road_traffic_fines.xes.gz"
    print_machine()
    incrowd("log", "risk", folder / "sepsis.xes.gz")  # Compiles the kernels.
    runs = {"PM4Py, `read_xes`": timed(peer, "-c", PEER, fines)} if peer else {}
    runs["Incrowd, reading"] = timed(sys.executable, "-c", OURS, fines)
    runs["Incrowd, reading and `log risk`"] = incrowd("log", "risk", fines)
    first = next(iter(runs.values()))
    print_header("Fines, 561,470 events", "Seconds", "Speed against the first row", "Peak MB", "Memory against it")
    for name, run in runs.items():
        speed, memory = first.seconds / run.seconds, run.peak_megabytes / first.peak_megabytes
        print_row(name, f"{run.seconds:.1f}", f"{speed:.1f}x", f"{run.peak_megabytes:.0f}", f"{memory:.2f}x")


if __name__ == "__main__":
    main()
