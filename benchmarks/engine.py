"""Graph queries on Sepsis through a real server on loopback, beside the bare mechanism."""

import http.client
import json
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
from environments import Peers
from measure import INCROWD, ROOT, Row, incrowd, public_data, table, timed
from sqlalchemy import create_engine, make_url

from incrowd.logs.dataset import Log
from incrowd.logs.methods._private.edges import edge_frame, noisy_edges
from incrowd.logs.reading.loading import load
from incrowd.privacy.dp.budget import Budget

ENGINE = (*INCROWD, "engine")
EPSILON, CAP, WARM_UP, QUERIES = "0.1", 20, 32, 640
BODY = json.dumps({"kind": "dfg", "epsilon": EPSILON, "cap": CAP, "purpose": "benchmark"})


def bare_seconds(log: Log, repeats: int) -> float:
    started = time.perf_counter()
    for _ in range(repeats):
        budget = Budget(Fraction(EPSILON), Fraction(0))
        edge_frame(noisy_edges(log.traces, len(log.activities), budget, Fraction(1), CAP)[0], log.activities)
    return (time.perf_counter() - started) / repeats


def ask(port: int, token: str, queries: int) -> list[float]:
    """With the standard library's client, which takes the least from the cores that the server needs."""
    headers, seconds = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}, []
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        for _ in range(queries):
            started = time.perf_counter()
            connection.request("POST", "/v1/datasets/sepsis/queries", BODY.encode(), headers)
            reply = connection.getresponse()
            content = reply.read()
            seconds.append(time.perf_counter() - started)
            if reply.status != 200:
                sys.exit(f"Status {reply.status}: {content.decode()}")
    return seconds


@contextmanager
def served(folder: Path) -> Iterator[int]:
    words = [*ENGINE, "serve", str(folder), "--port", "0", "--rate", "1000000"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield int(server.stdout.readline().rpartition(":")[2])
        finally:
            server.terminate()


@contextmanager
def postgres() -> Iterator[str | None]:
    """The address of the tests' server, or else of a throwaway one where PostgreSQL is installed."""
    if "INCROWD_TEST_POSTGRES" in os.environ or not Path("/usr/lib/postgresql").exists():
        yield os.environ.get("INCROWD_TEST_POSTGRES")
        return
    words = [ROOT / ".ci" / "with-postgres", "sh", "-c", 'echo "$INCROWD_TEST_POSTGRES"; cat']
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().strip() or sys.exit("PostgreSQL did not start.")


@contextmanager
def empty_schema(address: str) -> Iterator[str]:
    url, schema = make_url(address), f"benchmark_{secrets.token_hex(8)}"
    with create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT").connect() as connection:
        connection.exec_driver_sql(f"CREATE SCHEMA {schema}")
        try:
            yield url.update_query_dict({"options": f"-c search_path={schema}"}).render_as_string(hide_password=False)
        finally:
            connection.exec_driver_sql(f"DROP SCHEMA {schema} CASCADE")


def run(title: str, folder: Path, file: Path, log: Log, *database: str) -> Iterator[Row]:
    (names := folder.with_suffix(".txt")).write_text("\n".join(log.activities))
    timed(*ENGINE, "init", folder, *database)
    incrowd("engine", "register", folder, "sepsis", file, "--epsilon", 100_000, "--activities", names)
    incrowd("engine", "share", folder, "sepsis", "ana", "--epsilon", 100_000, "--purpose", "benchmark")
    token = incrowd("engine", "token", folder, "analyst", "ana").summary["token"]
    with served(folder) as port:
        answered = len(ask(port, token, WARM_UP))
        for clients, each in ((1, QUERIES // 4), (32, QUERIES // 32)):
            bare, started = bare_seconds(log, QUERIES // 8), time.perf_counter()
            with ThreadPoolExecutor(clients) as threads:
                seconds = np.concatenate(list(threads.map(ask, *zip(*[(port, token, each)] * clients, strict=True))))
            per_query, answered = (time.perf_counter() - started) / len(seconds), answered + len(seconds)
            latencies = (f"{1000 * value:,.0f}" for value in np.percentile(seconds, [50, 99]))
            yield title, clients, f"{1 / per_query:.0f}", *latencies, f"{per_query / bare:.2f}"
    spent = Decimal(incrowd("engine", "budget", folder, "sepsis").summary["epsilon_spent"])
    if spent != answered * Decimal(EPSILON) or not incrowd("engine", "audit", folder).summary["holds"]:
        sys.exit(f"The ledger in {title} does not match the answers.")


def measure(folder: Path, peers: Peers) -> str:
    log = load(file := public_data() / "logs" / "sepsis.xes.gz")
    bare_seconds(log, WARM_UP)

    def rows() -> Iterator[Row]:
        yield from run("SQLite", folder / "sqlite", file, log)
        with postgres() as address:
            if address:
                with empty_schema(address) as database:
                    yield from run("PostgreSQL", folder / "postgres", file, log, "--database", database)

    return table(("Database", "Clients", "Queries a second", "Median ms", "99th percentile", "Ratio"), rows())
