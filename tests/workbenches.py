"""A real workbench on loopback, and what a steward does with its pages."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

PATIENCE = 180_000  # Milliseconds, in which a job may have to compile.


class Running(NamedTuple):
    link: str
    folder: Path
    process: subprocess.Popen

    def workers(self):
        return psutil.Process(self.process.pid).children()


@contextmanager
def workbench(folder, **environment):
    command = [sys.executable, "-m", "incrowd", "workbench", folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            yield Running(process.stdout.readline().strip(), folder, process)
        finally:
            process.terminate()


def settle(page):
    """Until every change is sent and drawn, and no job runs. The toast comes last in a page."""
    page.locator("body:not([data-changing]):not(:has([data-busy])) > #toast").wait_for(
        state="attached", timeout=PATIENCE
    )
    assert "Internal error" not in (text := page.inner_text("body")), text


def go(page, step):
    page.locator(".steps").get_by_role("link", name=step).click()
    page.locator(".steps [aria-current]", has_text=step).wait_for()
    settle(page)


def press(page, name):
    page.get_by_role("button", name=name).first.click()
    settle(page)


def choose(page, answer):
    page.get_by_role("radio", name=answer).check()
    settle(page)


def enter(page, label, text):
    field = page.get_by_label(label, exact=True).first
    field.fill(text)
    field.press("Tab" if field.evaluate("field => field.tagName") == "TEXTAREA" else "Enter")
    settle(page)


def give_roles(page, **roles):
    for column, role in roles.items():
        page.get_by_label(f"Role of {column}", exact=True).select_option(label=role)
    settle(page)


def download(page, name, folder):
    with page.expect_download() as started:
        page.get_by_role("link", name=name, exact=True).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path
