"""From a result to its page, and from a page to its file."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from importlib import import_module
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from incrowd import __version__
from incrowd.core.errors import InputError, SettingsError
from incrowd.core.results import Result, Verification, percent, printable
from incrowd.core.settings_file import PACKAGES
from incrowd.core.value_types import Location
from incrowd.io.atomic import check_writable, replacing
from incrowd.io.database import is_database
from incrowd.io.formats import as_path
from incrowd.io.reading import digest_problems
from incrowd.pipeline.frontier import Frontier
from incrowd.pipeline.manifest import Manifest, linked_path, manifest_beside
from incrowd.report import general
from incrowd.report.chart import Chart
from incrowd.report.codebook.page import codebook_page
from incrowd.report.columns import columns_of_manifest
from incrowd.report.frontier import of_frontier
from incrowd.report.page import SHAPES, Page
from incrowd.report.risks import Risk

_FIGURE = re.compile(r"[<>+-]?\d[\d.,e+-]{0,14}(%| \w{1,7})?( to [<>]?[\d.]+%)?")  # Kept on one line.
_TEMPLATES = Environment(
    loader=PackageLoader("incrowd.report", "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_TEMPLATES.filters |= {"percent": percent, "text": printable}
_TEMPLATES.tests["figure"] = _FIGURE.fullmatch


@dataclass(frozen=True, repr=False, kw_only=True)
class Report:
    """The first screen of a private report, for a front end of one's own. Each risk is `before` and `after`."""

    verdict: str
    tone: str  # good, warning, bad or plain
    explanation: str
    guarantee: str | None
    risks: tuple[Risk, ...]
    lost: tuple[str, ...]
    moved: tuple[str, ...]  # The answers that are furthest off.
    not_covered: tuple[str, ...]
    _save: Callable[[Path], None]

    def write(self, output: Location) -> None:
        """The whole report, without measuring again."""
        self._save(report_path(output))


def make(result: Result, *, release: Location | None = None) -> Report:
    """The report that `write` would write."""
    manifest = None if release is None else manifest_beside(release, None)
    page = _page(result, manifest)
    return Report(
        verdict=page.verdict,
        tone=page.tone,
        explanation=page.explanation,
        guarantee=page.guarantee,
        risks=tuple(page.risks),
        lost=tuple(page.lost),
        moved=tuple(page.moved),
        not_covered=tuple(page.not_covered),
        _save=lambda target: _save(page, target, release, manifest),
    )


def write(result: Result, output: Location, *, release: Location | None = None) -> None:
    """Write the private report of a risk, release, comparison, verification, quality, frontier or graph.

    `release` is the file of the release that it is about. The report then names it and its SHA-256.
    """
    target = report_path(output)  # Before the work.
    make(result, release=release).write(target)


def write_public(release: Location, output: Location) -> None:
    """Write a report that may go out with a release. It is made from the manifest alone."""
    target, manifest = report_path(output), _own_manifest(release, "public report")
    _save(general.of_manifest(manifest), target, release, manifest)


def write_codebook(release_file: Location, output: Location) -> None:
    """Write a public page on a release's columns and valid analyses, from the file and its manifest alone."""
    target, manifest, path = report_path(output), _own_manifest(release_file, "codebook"), as_path(release_file)
    _render("codebook/page.html", target, is_public=True, page=codebook_page(path, manifest), file=path.name)


def charts(result: Result) -> tuple[Chart, ...]:
    """Those of the result's report. They show in a notebook."""
    return tuple(_page(result, None).charts)


def report_path(location: Location, inputs: tuple[Path, ...] = ()) -> Path:
    """No data file has this extension, so a report cannot land on one. Only SQLite's may have any name."""
    path = as_path(location)
    if path.suffix.lower() not in (".html", ".htm"):
        raise SettingsError(f"{path}: a report or codebook is an HTML file. End its name in .html.")
    check_writable([path], inputs)
    return path


def _own_manifest(release: Location, page: str) -> Manifest:
    """A public page must not stand for another file than the one that its manifest describes."""
    if is_database(release):
        raise InputError(f"A database has no manifest, and a {page} is made from that. Give the release's file.")
    manifest = manifest_beside(release, None)
    if manifest is None:
        raise InputError(f"{release} has no manifest beside it, and a {page} is made from that. Restore it.")
    if manifest.shape not in SHAPES:
        raise InputError(f"The manifest of {release} names a shape that this Incrowd lacks. Upgrade it.")
    linked = {linked_path(as_path(release), each.name): each.sha256 for each in manifest.linked_files}
    for path, sha256 in {as_path(release): manifest.sha256, **linked}.items():
        if problems := digest_problems(path, sha256):
            raise InputError(f"No {page} was written for {path.name}. {problems[0]}")
    return manifest


def _page(result: Result, manifest: Manifest | None) -> Page:
    packages = set(type(result).__module__.split(".")[1:2]) & set(PACKAGES.values())
    if isinstance(result, Verification):
        shape = next((shape for shape, package in PACKAGES.items() if package in packages), "log")
        return general.of_verification(result, shape, manifest)
    if isinstance(result, Frontier):
        return of_frontier(result)
    if isinstance(result, general.Graph):
        return general.of_graph(result)
    # Each shape's pages load that shape, so only the result's own are imported.
    for package in packages:
        for kind, page_of in import_module(f"{__package__}.{package}").PAGES.items():
            if isinstance(result, kind):
                page: Page = page_of(result)
                return replace(page, columns=columns_of_manifest(manifest)) if manifest and not page.columns else page
    raise SettingsError(
        f"A {type(result).__name__} has no report. Give a risk, release, comparison, verification, quality, frontier "
        "or graph."
    )


def _save(page: Page, target: Path, release: Location | None, manifest: Manifest | None) -> None:
    _render(
        "page.html",
        target,
        page.is_public,
        page=page,
        file=None if release is None or is_database(release) else as_path(release).name,
        sha256=manifest and manifest.sha256,
        today=None if page.is_public else date.today().isoformat(),
    )


def _render(template: str, target: Path, is_public: bool, **content: object) -> None:
    html = _TEMPLATES.get_template(template).render(version=__version__, **content)
    with replacing([target], [] if is_public else [target]) as (draft,):
        draft.write_bytes(html.encode(errors="replace"))
