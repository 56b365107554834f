"""Whole jobs, as a steward does them in Chromium."""

import json
import os
import shlex
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from browser import OVERFLOWING, chromium, watched_page
from commands import run_here
from workbenches import PATIENCE, choose, download, enter, give_roles, go, press, settle, workbench

from incrowd import examples, logs, purchases, tables

MARKUP = "<img src=x onerror=alert(1)>'\"{{7*7}}"


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder, temporary = tmp_path_factory.mktemp("bench"), tmp_path_factory.mktemp("temporary")
    with workbench(folder, TMPDIR=str(temporary)) as running:
        yield running
    assert not list(temporary.iterdir())


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(bench, browser):
    with watched_page(browser) as (opened, incidents):
        opened.on("console", lambda line: incidents.append(line.text) if "Content Security" in line.text else None)
        opened.add_init_script("window.confirm = () => true")
        opened.goto(bench.link)
        yield opened
    assert not incidents


def opened(page, name):
    page.reload()
    press(page, name)


def try_it(page):
    go(page, "Protection")
    press(page, "Make a trial release")


def taken_away(page, folder, number=1):
    """The recipient's folder, and the words of the downloaded command."""
    go(page, "Take away")
    with zipfile.ZipFile(download(page, "Download all for the recipient", folder)) as bundle:
        bundle.extractall(folder / "sent")
    download(page, f"trial-{number}.toml", folder)
    return folder / "sent", shlex.split(download(page, f"trial-{number}.sh", folder).read_text(), comments=True)


def assert_same_files(sent, folder):
    assert {each.name: (folder / each.name).read_bytes() for each in sent.iterdir()} == {
        each.name: each.read_bytes() for each in sent.iterdir()
    }


def test_a_table_with_people_bands_and_an_edited_hierarchy(page, bench, tmp_path):
    patients = examples.patients(90).select("patient_id", "age", "sex", "outcome", ward=pl.int_range(pl.len()) % 4)
    stays = pl.concat([patients, patients.head(60)]).with_columns(pl.format("W{}", "ward").alias("ward"))
    stays.write_csv(bench.folder / "stays.csv", separator=";")
    opened(page, "stays.csv")
    assert "150 rows and 5 columns" in page.inner_text("main")

    go(page, "Columns")
    assert "Looks like the person" in page.inner_text("#column-0")
    give_roles(page, outcome="Release unchanged", ward="Leave out")
    alone = patients.select("age", "sex").is_unique().mean()
    assert page.inner_text("#risk-share") == f"{100 * alone:.3g}%"
    give_roles(page, ward="Could be known")
    assert page.inner_text("#risk-share") == f"{100 * patients.select('age', 'sex', 'ward').is_unique().mean():.3g}%"

    page.get_by_label("Bands and hierarchy of age").click()
    settle(page)
    enter(page, "Start a new band at", "70 to 50")
    assert page.locator("#cuts[data-refused]").input_value() == "70 to 50"
    page.get_by_label("Start a new band at").fill("70, 50")
    page.keyboard.press("Tab")
    settle(page)
    young = (stays["age"] < 50).sum()
    assert page.locator("#labels tbody tr").first.inner_text().split() == ["<50", str(young)]
    go(page, "Columns")
    page.get_by_label("Bands and hierarchy of ward").click()
    settle(page)
    page.get_by_role("button", name="Add a level").click()
    page.get_by_label("Level 1 of W0").fill("East")
    for key in ("ArrowDown", "Control+d", "Control+a", *"West", "Enter", "Control+d"):
        page.keyboard.press(key)
    press(page, "Save the hierarchy")

    go(page, "Protection")
    choose(page, "Yes")
    enter(page, "Group size k", "seven")
    assert "must be a whole number" in page.inner_text("#option-k-help")
    enter(page, "Group size k", "4")
    press(page, "Make a trial release")
    assert "True records, k = 4" in page.inner_text("#trials")

    sent, _ = taken_away(page, tmp_path)
    assert {each.name for each in sent.iterdir()} == {"release.csv", "release.csv.incrowd.json", "codebook.html"}
    released = pl.read_csv(sent / "release.csv")
    assert set(released.columns) == {"age", "sex", "outcome", "ward"}
    assert released.group_by("age", "sex", "ward").len()["len"].min() >= 4
    assert {"East", "West"} <= set(released["ward"]) <= {"W0", "W1", "W2", "W3", "East", "West", "*"}
    assert download(page, "mapping.csv", tmp_path).name == "PRIVATE-trial-1-mapping.csv"
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(["sh", "trial-1.sh"], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True, capture_output=True)
    assert_same_files(sent, tmp_path)

    page.set_viewport_size({"width": 420, "height": 800})
    for step in ("Protection", "Columns", "Data", "Compare", "Take away"):
        go(page, step)
        assert page.evaluate("document.documentElement.scrollWidth") <= 420, page.evaluate(OVERFLOWING)


def test_refusals_become_questions_and_names_stay_text(page, tmp_path):
    lines = [f"P{row // 2},{row % 7 + 20},{row % 12 + 1:02}/{row % 11 + 1:02}/2020,x{row % 2}" for row in range(60)]
    markup = MARKUP.replace('"', '""')
    (tmp_path / "up load.csv").write_text(
        "\n".join([f'patient_id,age,seen,"{markup}"', *lines, f'P9,20,,"{markup}"\n'])
    )
    page.get_by_label("Upload a file").set_input_files(tmp_path / "up load.csv")
    settle(page)
    assert "line 1 looks like data" in page.inner_text(".question")
    page.locator(".question").get_by_label("Header").select_option("yes")
    settle(page)
    assert page.inner_text("#rows").count(MARKUP) == 1
    page.locator(".question").get_by_label("Date format").select_option("dmy")
    settle(page)
    assert page.locator(".question").count() == 0

    go(page, "Columns")
    give_roles(page, patient_id="Leave out")
    assert "The true risk may be higher" in page.inner_text("#risk")
    try_it(page)
    assert "looks like a person's id" in page.inner_text(".question")
    press(page, "patient_id is the person")
    press(page, "Try again")
    assert page.locator(".question").count() == 0

    press(page, "Draw the chart")
    page.locator("svg").get_by_role("button", name="k = 3:").focus()
    page.keyboard.press("Enter")
    settle(page)
    titles = [each.split("\n")[-1] for each in page.locator("#trials thead th").all_inner_texts()]
    assert titles == ["Shared values, k = 3", "Shared values, k = 5"]
    go(page, "Take away")
    assert "at least 3 different people" in page.inner_text("main")
    assert MARKUP in page.inner_text("#preview")


def test_purchases_from_a_database_release_no_column_that_was_left_out(page, bench, tmp_path, monkeypatch):
    sales = examples.purchases(customers=30, items=20).with_columns(pl.col("date").cast(str))
    with closing(sqlite3.connect(bench.folder / "shop.db")) as shop, shop:
        shop.execute(f"create table sales ({', '.join(sales.columns)})")
        shop.executemany(f"insert into sales values ({', '.join('?' * sales.width)})", sales.rows())
    opened(page, "shop.db")
    enter(page, "Table or view", "sales")
    assert page.get_by_role("radio", name="Purchases").is_checked()
    go(page, "Columns")
    give_roles(page, price="Leave out")
    try_it(page)
    sent, words = taken_away(page, tmp_path)
    assert purchases.verify(sent / "release.csv")
    assert set(pl.read_csv(sent / "release.csv").columns) == {"customer_id", "item", "date", "quantity"}
    monkeypatch.chdir(tmp_path)
    run_here(*words[1:])
    assert_same_files(sent, tmp_path)

    go(page, "Protection")
    choose(page, "Yes")
    assert "“Time”" in page.inner_text("#unused")
    press(page, "Make a trial release")
    assert "Real purchases, k = 5" in page.inner_text("#trials")


def test_a_log_by_groups_and_with_noise_whose_total_stays_in_view(page, tmp_path, monkeypatch):
    press(page, "An event log")
    try_it(page)
    sent, words = taken_away(page, tmp_path)
    assert logs.verify(sent / "release.csv")
    monkeypatch.chdir(tmp_path)
    run_here(*words[1:])
    assert_same_files(sent, tmp_path)

    go(page, "Protection")
    choose(page, "They may be made up")
    assert page.inner_text("#total") == "0"
    press(page, "Make a trial release")
    go(page, "Protection")
    choose(page, "Strong")
    choose(page, "The calendar too")
    press(page, "Make a trial release")
    assert page.inner_text("#total") == "1"
    enter(page, "Period", "2024-01-01..2024-12-31")
    press(page, "Try again")
    assert page.inner_text("#total") == "1.3"
    press(page, "Delete")
    page.get_by_text("What to try").click()
    enter(page, "Epsilons to try", "0.5\n2")
    press(page, "Draw the chart")
    go(page, "Take away")
    assert page.inner_text("#total") == "3.8"
    assert "3.8 in all" in page.inner_text("#spent")
    assert "mapping.csv" not in page.inner_text("#private")


def test_a_job_outlives_a_reload_and_its_end_loses_no_settings(browser, tmp_path):
    examples.patients(40).select("age", "sex").write_csv(tmp_path / "few.csv")
    os.mkfifo(tmp_path / "never.csv")  # A job that reads this runs until it is stopped.
    with watched_page(browser) as (page, incidents):
        with workbench(tmp_path) as bench:
            page.goto(bench.link)
            press(page, "few.csv")
            go(page, "Protection")
            choose(page, "Yes")
            choose(page, "Strong")
            page.request.post(
                page.url.replace("protection", "rule"),
                data=json.dumps({"column": "age", "option": "hierarchy", "value": "never.csv"}),
                headers={"Origin": bench.link.rsplit("/", 2)[0]},
            )
            page.get_by_role("button", name="Make a trial release").click()
            page.wait_for_url("**/compare")
            page.reload()
            assert "Trial 1" in page.inner_text(".working")
            press(page, "Cancel")
            assert "You cancelled" in page.inner_text(".question")

            page.get_by_role("button", name="Try again").click()
            page.get_by_text("Trial 2").wait_for()
            page.get_by_text("Waiting").wait_for(state="detached")
            for worker in bench.workers():
                worker.kill()
            settle(page)
            assert "was stopped" in page.inner_text(".question")

            page.get_by_role("button", name="Try again").click()
            page.locator(".working", has_text="Trial 3").wait_for()
            workers = bench.workers()
            bench.process.kill()
            page.get_by_text("The workbench does not answer").wait_for()
            for worker in workers:
                worker.wait(PATIENCE / 1000)

        (tmp_path / "never.csv").unlink()
        (tmp_path / "never.csv").write_text("*\n")
        with workbench(tmp_path) as bench:
            page.goto(bench.link)
            page.locator("#projects a").click()
            settle(page)
            assert "The workbench was stopped while this ran" in page.inner_text(".question")
            press(page, "Try again")
            assert "True records, k = 11" in page.inner_text("#trials")
    project = tmp_path / "incrowd-projects" / "few"
    assert {each.name for each in project.iterdir()} == {"project.json", "trial-4"}
    assert tables.verify(project / "trial-4" / "public" / "release.csv", k=11)
    assert not incidents
