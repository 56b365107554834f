"""The workbench's guards, forms and stored projects, by plain requests to the application."""

import asyncio
import json
import re
import shutil
import socket
import stat
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from html import unescape
from pathlib import Path

import httpx
import polars as pl
import pyreadstat
import pytest
from commands import attempt_here

from incrowd import examples
from incrowd.core.options import option
from incrowd.core.value_types import whole
from incrowd.io.locking import take_lock
from incrowd.tables.options import ProtectOptions
from incrowd.workbench import purposes
from incrowd.workbench.bench import Bench
from incrowd.workbench.folder import Folder
from incrowd.workbench.shapes import SHAPES
from incrowd.workbench.web import replies
from incrowd.workbench.web.fields import BY_COLUMN
from incrowd.workbench.web.serving import run, server_of
from incrowd.workbench.web.wording import in_plain_words

STORED = Path(__file__).parents[1] / "surface" / "workbench1"


@contextmanager
def client_of(folder):
    """The server runs in this process, so that a test can change its limits."""
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as threads:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        bench, port = Bench(Folder(folder)), listener.getsockname()[1]
        server, origin = server_of(bench, "token", port), f"http://127.0.0.1:{port}"
        running = threads.submit(asyncio.run, run(server, listener, bench))
        try:
            with httpx.Client(
                base_url=f"{origin}/token", headers={"Origin": origin}, trust_env=False, timeout=60
            ) as client:
                yield client
        finally:
            server.should_exit = True
            running.result()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("around") / "bench"
    (made / "parts").mkdir(parents=True)
    (made.parent / "outside.csv").write_text("age,secret\n1,hidden\n")
    for name in ("link.csv", "parts/link.csv"):
        (made / name).symlink_to(made.parent / "outside.csv")
    examples.patients(40).write_csv(made / "table.csv")
    examples.purchases(20, 20).write_csv(made / "purchases.csv")
    examples.visits(20).write_csv(made / "log.csv")
    return made


@pytest.fixture(scope="module")
def client(folder):
    with client_of(folder) as opened:
        yield opened


def shown(client, address):
    while "data-busy" in (reply := client.get(address)).text:
        time.sleep(0.05)
    assert reply.status_code == 200, reply.text
    return unescape(reply.text)


def project(client, name="table.csv"):
    address = client.post("/open/file", json={"name": name}).json()["go"].removeprefix("/token")
    shown(client, address)
    return address.removesuffix("/data")


def test_only_the_link_and_the_own_pages_get_in(client):
    origin = client.headers["Origin"]
    for address in (f"{origin}/", f"{origin}/tokens/", f"{origin}/static/app.js", f"{origin}/x/../projects"):
        assert client.get(address).status_code == 403
    for headers in (
        {"Host": f"other.example:{client.base_url.port}"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert client.get("/", headers=headers).status_code == 403
    request = client.build_request("POST", "/open/file", json={"name": "table.csv"})
    del request.headers["Origin"]
    assert client.send(request).status_code == 403
    for reply in (client.get("/"), client.get("/static/app.js"), client.get("/none"), client.get(f"{origin}/")):
        assert reply.headers["cache-control"] == "no-store"
        assert reply.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
        assert "set-cookie" not in reply.headers


def test_no_input_comes_from_outside_the_folder(client, folder):
    outside = folder.parent / "outside.csv"
    for name in ("../outside.csv", str(outside), "link.csv", "parts", "a\0.csv"):
        assert "outside the workbench's folder" in client.post("/open/file", json={"name": name}).json()["problem"]
    assert "outside" in client.post("/open/database", json={"address": f"sqlite:///{outside}"}).json()["problem"]
    assert "passfile" in client.post("/open/database", json={"address": "postgresql:///a?passfile=b"}).json()["problem"]
    assert client.get("/", params={"within": ".."}).status_code == 422
    assert "link.csv" not in client.get("/").text


@pytest.mark.parametrize(
    ("action", "change"),
    [
        ("set", {"name": "key_file", "value": "../outside.csv"}),
        ("set", {"name": "file", "section": ["linked", "labs"], "value": "link.csv"}),
        ("set", {"name": "recode", "section": ["linked", "labs"], "value": "a=map:../outside.csv"}),
        ("rule", {"column": "age", "option": "hierarchy", "value": "../outside.csv"}),
        ("rule", {"column": "sex", "option": "recode", "value": "prefix:1,replace:link.csv"}),
    ],
)
def test_no_option_names_a_file_outside_the_folder(client, action, change):
    address = project(client)
    client.post(f"{address}/section", json={"name": "linked", "value": "labs"})
    client.post(f"{address}/set", json={"name": "method", "value": "local-recoding"})
    client.post(f"{address}/role", json={"name": "patient_id", "value": "pseudonym"})
    assert client.post(f"{address}/{action}", json=change).status_code == 200
    assert "outside the workbench's folder" in client.post(f"{address}/trial", json={}).json()["problem"]


@pytest.mark.parametrize("name", ["cluster", "settings", "scores", "output"])
def test_options_that_write_or_send_data_cannot_be_set(client, name):
    assert client.post(f"{project(client)}/set", json={"name": name, "value": "table.csv"}).status_code == 400


def test_uploads_are_capped_and_stay_in_a_private_folder(client, folder, monkeypatch):
    monkeypatch.setattr(replies, "LARGEST_UPLOAD", 20)
    before = set(folder.parent.rglob("*"))
    for content in (b"a,b\n" * 6, iter([b"a,b\n"] * 6)):
        assert client.post("/open/upload", params={"name": "large.csv"}, content=content).status_code == 413
    assert set(folder.parent.rglob("*")) == before
    client.post("/open/upload", params={"name": "../../..\\up.csv"}, content=b"a,b\n1,2\n")
    home = folder / "incrowd-projects"
    added = {each.relative_to(home).as_posix() for each in set(folder.parent.rglob("*")) - before}
    assert added == {"up", "up/project.json", "up/files", "up/files/up.csv"}
    assert [stat.S_IMODE(each.stat().st_mode) for each in (home, home / "up/files/up.csv")] == [0o700, 0o600]
    client.post("/projects/up/delete", json={})
    assert set(folder.parent.rglob("*")) == before


def test_a_password_reaches_no_file_and_no_page(client, folder, postgres_server):
    address = postgres_server + ("&" if "?" in postgres_server else "?") + "password=hunter2"
    address = client.post("/open/database", json={"address": address}).json()["go"].removeprefix("/token")
    assert "Say what to read of it" in shown(client, address)
    query = {"name": "query", "value": "select n + 1000 as age from generate_series(1, 30) n"}
    client.post(address.removesuffix("data") + "set", json=query)
    page = shown(client, address)
    assert "30 rows" in page
    assert "hunter2" not in page + client.get("/").text
    assert not any(b"hunter2" in each.read_bytes() for each in folder.rglob("*") if each.is_file())


@pytest.mark.parametrize("name", SHAPES)
def test_every_option_of_protect_has_a_field_under_some_method(client, name):
    address, shape, fields = project(client, f"{name}.csv"), SHAPES[name], set()
    for method in shape.methods:
        client.post(f"{address}/set", json={"name": "method", "value": method})
        fields |= set(re.findall(r'id="option-(\w+)"', shown(client, f"{address}/protection")))
    fields |= set(re.findall(r'id="option-(\w+)"', shown(client, f"{address}/data")))
    of_other_inputs = {"table", "query", "sheet"}
    expected = shape.protect.declared().keys() - {"settings", "cluster", *of_other_inputs}
    assert expected - fields - {*shape.role_options, *BY_COLUMN} == set()


def test_a_new_option_appears_in_the_form_and_in_the_job(client, monkeypatch):
    class WithMore(ProtectOptions, shape="made-up", verb="protect"):
        grain_size: int | None = option(whole(2), "How coarse it is.")

    monkeypatch.setitem(SHAPES, "table", SHAPES["table"]._replace(protect=WithMore))
    address = project(client)
    client.post(f"{address}/set", json={"name": "grain_size", "value": "1"})
    assert "“Grain size” must be a whole number of at least 2" in shown(client, f"{address}/protection")
    client.post(f"{address}/set", json={"name": "grain_size", "value": "8"})
    assert "How coarse it is." in shown(client, f"{address}/protection")
    client.post(f"{address}/trial", json={})
    assert tomllib.loads(client.get(f"{address}/trials/1/settings").text)["protect"]["grain_size"] == 8


@pytest.mark.parametrize("shape", SHAPES)
def test_an_answer_that_is_given_is_the_one_that_shows(shape):
    for first in purposes.QUESTIONS[shape][0].answers:
        settings = dict(purposes.STARTING[shape])
        purposes.give_answer(first, settings)
        for number, question, usual in purposes.asked(shape, settings):
            assert usual
            for answer in question.answers:
                purposes.give_answer(answer, changed := dict(settings))
                assert (number, question, answer) in purposes.asked(shape, changed)


@pytest.mark.parametrize(
    ("name", "column", "refusal"), [("purchases", "customer_id", "Customer"), ("log", "case_id", "Case")]
)
def test_a_column_that_is_left_out_is_not_guessed_back_in(client, name, column, refusal):
    address = project(client, f"{name}.csv")
    client.post(f"{address}/role", json={"name": column, "value": ""})
    assert refusal in client.post(f"{address}/trial", json={}).json()["problem"]


def test_a_table_with_every_column_left_out_is_not_released_whole(client):
    address = project(client)
    client.post(f"{address}/roles", json={})
    client.post(f"{address}/trial", json={})
    assert "There is no quasi-identifier" in shown(client, f"{address}/compare")


def test_a_stored_project_opens_whole_in_another_folder(tmp_path):
    shutil.copytree(STORED, tmp_path / "incrowd-projects")
    with client_of(tmp_path) as client:
        page = shown(client, "/projects/example-visits/compare")
        assert "Made-up cases, epsilon 0.3" in page
        assert '<b id="total">1.3</b>' in page
        assert str(tmp_path) in client.get("/projects/example-visits/trials/2/command").text
        stored = tmp_path / "incrowd-projects/example-visits/project.json"
        for name, content in {"newer": json.dumps({"format_version": 2}), "cut": stored.read_text()[:50]}.items():
            (stored.parent.with_name(name)).mkdir()
            (stored.parent.with_name(name) / stored.name).write_text(content)
        assert all(words in client.get("/").text for words in ("newer Incrowd", "is damaged", "example-visits"))


def test_it_refuses_a_missing_folder_and_one_that_is_in_use(tmp_path):
    assert "is no folder" in attempt_here("workbench", tmp_path / "none").stderr
    (tmp_path / "incrowd-projects").mkdir()
    with (tmp_path / "incrowd-projects" / ".lock").open("w") as lock:
        take_lock(lock.fileno(), wait=False)
        assert "is running" in attempt_here("workbench", tmp_path, "--no-browser").stderr


def test_categories_that_were_not_joined_can_still_be_joined(client):
    address = project(client)
    lines = [["readmitted", "seen"], ["recovered", ""]]
    client.post(f"{address}/rule", json={"column": "outcome", "option": "recode", "lines": lines})
    page = shown(client, f"{address}/columns/5")
    assert dict(re.findall(r'value="(\w*)" aria-label="New name 1 of (\w+)"', page)) == {
        "seen": "readmitted",
        "": "recovered",
    }


def change(client, address, **options):
    for name, value in options.items():
        client.post(f"{address}/set", json={"name": name, "value": value})


def left_out(client, address):
    return set(re.findall(r'class="left-out">\s*<th scope="row">\s*<b>(.*?)</b>', shown(client, f"{address}/columns")))


def test_no_column_that_is_released_shows_as_left_out(client, folder):
    rows = [
        f"{case},A,2024-01-0{day},{stage},e{case % 2},F"
        for case in range(6)
        for day, stage in enumerate(["start", "complete"], 1)
    ]
    (folder / "stages.csv").write_text("\n".join(["case_id,activity,time,status,employee,case:Sex", *rows]))
    address = project(client, "stages.csv")
    assert left_out(client, address) == {"employee", "case:Sex"}
    change(client, address, method="tlkc", items="both")
    assert "Name it in “Resource”" in client.post(f"{address}/trial", json={}).json()["problem"]
    change(client, address, resource="employee", case_attribute="sex=F|M")
    assert left_out(client, address) == {"status", "case:Sex"}
    change(client, address, method="synthesis")
    assert left_out(client, address) == {"status"}


def test_a_refusal_that_shows_a_noisy_count_is_booked(client, folder):
    (folder / "many.csv").write_text("case_id,activity\n" + "".join(f"{row // 2},A\n" for row in range(800)))
    address = project(client, "many.csv")
    change(client, address, method="synthesis", epsilon="100", delta="0.01")
    client.post(f"{address}/trial", json={})
    page = shown(client, f"{address}/compare")
    assert "one over the number of cases" in page
    assert float(re.search(r'id="total">(.*?)<', page)[1]) >= 2
    change(client, address, epsilon="1")
    assert "Try again as Made-up cases, epsilon 1<" in shown(client, f"{address}/compare")


def test_the_group_size_that_shows_is_the_one_that_counts(client):
    address = project(client)
    for action, given in (("answer", {"question": 3, "value": "Usual"}), ("set", {"name": "k", "value": "5"})):
        change(client, address, method="local-recoding", max_risk="0.5")
        page = shown(client, f"{address}/protection")
        assert "is used in place of k" in page
        assert not re.search(r'value="Usual".* checked', page)
        client.post(f"{address}/{action}", json=given)
        assert "True records, k = 5<" in shown(client, f"{address}/protection")


def test_a_figure_follows_a_file_that_an_option_names(client, folder):
    address = project(client)
    client.post(f"{address}/rule", json={"column": "outcome", "option": "recode", "value": "replace:names.csv"})
    for name in ("Back", "Returned"):
        (folder / "names.csv").write_text(f"readmitted;{name}\n")
        assert f'<th scope="row">{name}</th><td class="number">' in shown(client, f"{address}/columns/5")


def test_going_back_to_an_earlier_trial_keeps_the_key(client, folder):
    """Each trial is refused at once, for lack of k."""
    address = project(client)
    change(client, address, k="")
    client.post(f"{address}/trial", json={})
    for _ in range(2):
        client.post(f"{address}/restore", json={"number": 1})
        client.post(f"{address}/role", json={"name": "patient_id", "value": "pseudonym"})
        client.post(f"{address}/trial", json={})
    assert len(list((folder / "incrowd-projects" / Path(address).name).glob("files/*.key"))) == 1


def test_codes_are_edited_beside_their_labels(client, folder):
    frame, labels = pl.DataFrame({"region": [1.0, 2.0] * 6}), {"region": {1: "North", 2: "South"}}
    pyreadstat.write_sav(frame, str(folder / "coded.sav"), variable_value_labels=labels)
    page = shown(client, f"{project(client, 'coded.sav')}/columns/0")
    assert """data-value='"2"'>2 <span class="muted">South</span>""" in page


def test_the_risk_of_baskets_follows_a_field_beside_it(client, folder):
    (folder / "baskets.csv").write_text('customer_id,items\n1,"milk,bread"\n2,"bread,milk"\n3,tea\n4,eggs\n')
    address = project(client, "baskets.csv")
    client.post(f"{address}/shape", json={"value": "purchases"})
    assert 'id="option-split"' in shown(client, f"{address}/columns")
    change(client, address, split=",")
    assert '<b id="risk-share">50%</b>' in shown(client, f"{address}/columns")


def test_the_kind_of_a_kept_column_does_not_stop_the_risk(client):
    address = project(client)
    client.post(f"{address}/role", json={"name": "days_in_hospital", "value": "keep"})
    client.post(f"{address}/kind", json={"name": "days_in_hospital", "value": "nominal"})
    assert 'id="risk-share"' in shown(client, f"{address}/columns")


def test_flags_and_keywords_are_said_as_fields():
    message = (
        """--aggregate quantile keeps tails. Give --person with it, --person "", --no-header or `k=3`, not --x-y."""
    )
    assert in_plain_words(message, SHAPES["table"].options) == (
        "“Aggregate: quantile” keeps tails. Give “Person” with it, “Person: none”, “Header: no” or "
        "“Group size k: 3”, not --x-y."
    )
