import json
import ssl
import subprocess
import sys

import polars as pl
import pytest
from commands import COMMAND, attempt_here
from typer.testing import CliRunner

from incrowd import IncrowdError, SettingsError, logs
from incrowd.cli.engine import app
from incrowd.engine import Client


def engine(*words):
    """In this process, which is quicker."""
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout) if "--json" in words else done.stdout


def test_a_data_set_from_capture_to_removal(clinic, tmp_path):
    folder, log, names = tmp_path / "new", tmp_path / "log.csv", tmp_path / "names.txt"
    pl.DataFrame(clinic.rows).write_csv(log, separator=";")
    names.write_text("\r\n".join(clinic.activities))
    (tmp_path / "ids.txt").write_text("patient-01\r\n\r\npatient-02 \r\n", encoding="utf-16")
    visits = folder, "visits"
    ask = "query", *visits, "--epsilon", 10_000, "--purpose", "audit"
    engine("init", folder)
    terms = "--person", "patient", "--max-cases", 2, "--attributes", "ward,age"
    assert "30 cases of 20 people" in engine("register", *visits, log, "--epsilon", 1, "--activities", names, *terms)
    assert "Epsilon 10000" in engine(*ask, "dfg", "--preview")
    engine("raise", *visits, "--epsilon", 100_000, "--reason", "a test")
    engine("share", *visits, "ana", "--epsilon", 10_000, "--purpose", "audit")
    engine("consent", *visits, "--purpose", "*", "--withdraw", "--people", tmp_path / "ids.txt")
    assert engine(*ask, "cases", "--analyst", "ana", "--json")["rows"] == [[26]]
    assert "ana" in engine("notice", *visits, "--person", "patient-03")
    assert "erased" in engine("erase", *visits, "--person", "patient-03")
    engine(*ask, "variants", "--where", "ward=A", "--where", "age<40", "-o", tmp_path / "variants.csv")
    assert ["admit", "leave"] in map(json.loads, pl.read_csv(tmp_path / "variants.csv")["variant"])
    engine(*ask, "log", "-o", tmp_path / "made.xes")
    assert logs.dfg(tmp_path / "made.xes").cases == pytest.approx(24, abs=3)
    with pytest.raises(IncrowdError, match="cannot be written"):
        engine(*ask, "dfg", "-o", tmp_path / "absent" / "graph.csv")
    token = engine("token", folder, "subject", "patient-04", "--dataset", "visits", "--json")
    engine("revoke", folder, token["id"])
    assert "revoked" in engine("tokens", folder)
    assert "removed" in engine("retain", *visits, "--days", 1)
    assert engine("sweep", folder, "--json") == {"receipts": []}
    engine("delete", *visits)
    assert engine("budget", *visits, "--json")["epsilon_left"] == "70000"
    assert "(deleted)" in engine("budget", folder)
    assert "is intact" in engine("audit", folder)


def test_an_exhausted_budget_is_status_3(clinic):
    clinic.register(epsilon="0.1")
    done = attempt_here("engine", "query", clinic.folder, "visits", "dfg", "--epsilon", 1, "--purpose", "audit")
    assert (done.returncode, done.stdout, done.stderr.count("Error")) == (3, "", 1)


def test_without_the_extra_help_works_and_commands_say_what_to_install(tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys("alembic anyio fastapi httpx psycopg sqlalchemy starlette uvicorn".split()))
from incrowd.cli.app import app, main
from incrowd.engine import Client
for words in (["--help"], ["engine", "serve", "--help"]):
    app(words, standalone_mode=False)
main()
"""
    words = [sys.executable, "-c", script, "engine", "init", tmp_path / "new"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout.count("Usage:")) == (2, 2)
    assert "-m pip install 'incrowd[server]'" in done.stderr


def test_a_withdrawal_from_an_unknown_purpose_is_warned_of(clinic):
    clinic.register()
    clinic.share()
    clinic.ask(purpose="planning")
    words = ["consent", str(clinic.folder), "visits", "--withdraw", "--person", "visit-01", "--purpose"]
    said = {each: CliRunner().invoke(app, [*words, each]).stderr for each in ("Audit", "planning", "*", "audti")}
    assert [purpose for purpose, text in said.items() if "spelling" in text] == ["audti"]


def test_serving_refuses_unsafe_or_broken_settings(clinic, tmp_path):
    (tmp_path / "bad.pem").write_text("no certificate")
    for words, message in (
        (("--tls-cert", tmp_path / "bad.pem"), "TLS files"),
        (("--tls-key", tmp_path / "bad.pem"), "need `tls_cert`"),
        (("--max-epsilon", "nan"), "`max_epsilon`"),
    ):
        with pytest.raises(SettingsError, match=message):
            engine("serve", clinic.folder, "--port", 0, *words)


def test_no_plain_http_beyond_loopback(clinic, monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("It tried to listen."))
    with pytest.raises(SettingsError, match="in the clear"):
        engine("serve", clinic.folder, "--host", "0.0.0.0")


def test_serving_with_tls_until_it_is_stopped(clinic, tls_files):
    """The server draws live noise, which is not 0 with a chance of 2 exp(-10,000)."""
    certificate, key = tls_files
    clinic.register()
    clinic.share()
    token, tls = clinic.token("analyst"), ssl.create_default_context(cafile=certificate)
    flags = "--port", "0", "--tls-cert", certificate, "--tls-key", key, "--tls-client-ca", certificate
    words = [*COMMAND, "engine", "serve", clinic.folder, *flags]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        try:
            address = server.stdout.readline().split()[-1].decode()
            assert address.startswith("https://127.0.0.1:")
            with Client(address, token, tls=tls) as client, pytest.raises(IncrowdError, match="cannot be reached"):
                client.datasets()
            tls.load_cert_chain(certificate, key)
            with Client(address, token, tls=tls) as client:
                assert client.query("visits", "cases", epsilon=10_000, purpose="audit").rows == ([30],)
        finally:
            server.terminate()
        assert (server.communicate()[1], server.returncode) == (b"Stopped.\n", 0)
