"""`log verify`: does this file meet a guarantee? It shares no code with any method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Unpack

import numpy as np
import polars as pl

from incrowd.arrays import Flags, Integers
from incrowd.errors import InputError, SettingsError
from incrowd.files.formats import as_path
from incrowd.files.reading import Data, digest_problems
from incrowd.logs.events import LogOptions
from incrowd.logs.items import UNIT_SECONDS, resource_column, settle_background
from incrowd.logs.supports import violating_cases
from incrowd.logs.written import WrittenLog, read_written
from incrowd.manifest import Manifest, manifest_beside
from incrowd.results import Section, Verification, counted
from incrowd.sensitive import ROUNDING, line_distances, ranked, sensitive_problems, settle_demand
from incrowd.sets.sparse import numbered
from incrowd.settings import Names, listed, one_of, refuse_options, share, whole_number
from incrowd.settings_file import takes_settings


@dataclass(frozen=True, repr=False, kw_only=True)
class LogVerification(Verification):
    """For differential privacy only the file's digest can be checked, and the figures are None."""

    model: str
    k: int | None = None
    cases: int | None = None
    smallest_class: int | None = None
    cases_below_k: int | None = None

    def _sections(self) -> list[Section]:
        (verdict, claim), *rest = super()._sections()
        return [("The file matches its manifest" if self.k is None and self.holds else verdict, claim), *rest]


class _Finding(NamedTuple):
    claim: str
    covered: list[str]
    smallest_class: int
    is_below_k: Flags
    problems: list[str]


@takes_settings
def verify(
    data: Data,
    *,
    k: int | None = None,
    method: str | None = None,
    keep: Names | None = None,
    sensitive: Names | None = None,
    l_diversity: int | None = None,
    t_closeness: float | None = None,
    knowledge: str | None = None,
    length: int | None = None,
    items: str | None = None,
    resource: str | None = None,
    resolution: str | None = None,
    confidence: float | None = None,
    **reading: Unpack[LogOptions],
) -> LogVerification:
    """Check the guarantee of a `method`, by default that whole cases come in groups of k, exactly as they are written.

    Settings that are not given come from the file's manifest. Columns in `keep` are set apart from the check.
    """
    given = {name: value for name, value in locals().items() if value is not None and name in _OPTIONS}
    return _verify(data, manifest_beside(data, "log"), k, method, given, reading)


def verify_frame(frame: pl.DataFrame, manifest: Manifest) -> LogVerification:
    """For a release that is not written yet."""
    return _verify(frame, manifest, None, None, {}, {})


def _verify(
    data: Data, manifest: Manifest | None, k: int | None, method: str | None, given: dict[str, Any], reading: LogOptions
) -> LogVerification:
    if manifest and manifest.guarantee.model == "differential privacy" and k is None:
        refuse_options(
            given | ({"method": method} if method else {}), (), "a differentially private release without -k"
        )
        return _check_digest(data, manifest)
    refuse_options({name for name in ("start", "lifecycle") if reading.get(name) is not None}, (), "verify")
    if k is None and manifest is None:
        raise SettingsError("There is no manifest for this log. Give -k, and --method if it is not cluster.")
    if method is None:
        method = manifest.method if manifest and manifest.method in _CHECKS else "cluster"
    model, check, options = _CHECKS[one_of("--method", method, _CHECKS)]
    refuse_options(given, (*options, "keep"), f"--method {method}")
    if manifest and manifest.guarantee.model == model:
        given = {name: value for name, value in manifest.settings.items() if name in options} | given
    k = whole_number("-k", manifest.setting("k", int) if k is None and manifest else k, 2)
    log = read_written(data, reading, manifest)
    kept = log.columns(given.pop("keep", None), "--keep")
    found = check(log, k, kept, **given)
    problems, notes = [*log.problems, *found.problems], list(log.events.notes)
    others = [name for name in log.source.frame.columns if name not in (log.events.roles.case, *found.covered)]
    if stray := [name for name in others if name not in kept]:
        problems.append(f"The file also holds {listed(stray, 20)}, which can single cases out. --keep sets them apart.")
    if outside := [name for name in others if name in kept]:
        notes.append(f"The file also holds {listed(outside, 20)}, which the guarantee does not cover.")
    if not manifest:
        notes.append("Case ids and the order of cases are not checked: they must say nothing about the people.")
    return LogVerification(
        holds=not problems,
        claim=found.claim,
        problems=tuple(problems),
        notes=tuple(notes),
        model=model,
        k=k,
        cases=len(found.is_below_k),
        smallest_class=found.smallest_class,
        cases_below_k=int(found.is_below_k.sum()),
    )


def _check_digest(data: Data, manifest: Manifest) -> LogVerification:
    problems = digest_problems(as_path(data), manifest.sha256)
    return LogVerification(
        holds=not problems,
        claim=f"The manifest states: {manifest.guarantee.statement}",
        problems=tuple(problems),
        notes=("Differential privacy is a property of the mechanism. No check of a file can show it.",),
        model=manifest.guarantee.model,
    )


def _whole_cases(
    log: WrittenLog,
    k: int,
    kept: list[str],
    sensitive: Names | None = None,
    l_diversity: int | None = None,
    t_closeness: float | None = None,
) -> _Finding:
    secrets = log.columns(sensitive, "--sensitive")
    demand = settle_demand(secrets, l_diversity, t_closeness)
    covered = [name for name in log.source.frame.columns if name not in (log.events.roles.case, *kept, *secrets)]
    classes = _classes(_sequences(log.events.owners, log.cells(covered)))
    claim = f"{k}-anonymity: each of the {len(classes):,} cases equals at least {counted(k - 1, 'other')} "
    claim += f"in {listed(covered, 20) or 'its length'}." + (f" {demand.statement(secrets)}" if secrets else "")
    sizes = np.bincount(classes)[classes]
    problems = _size_problems(sizes, k, "in classes smaller than")
    if problems and log.events.roles.activity in covered and len(covered) > 1:
        variants = _classes(_sequences(log.events.owners, log.cells([log.events.roles.activity])))
        by_activities = int((np.bincount(variants)[variants] < k).sum())
        problems[0] += f" The activities alone expose {by_activities:,} of them, and times or attributes the rest."
    problems += sensitive_problems(classes, {name: log.case_values(name) for name in secrets}, demand, "case")
    return _Finding(claim, [*covered, *secrets], int(sizes.min()), sizes < k, problems)


def _prefix_tree(log: WrittenLog, k: int, kept: list[str], t_closeness: float | None = None) -> _Finding:
    roles, steps = log.events.roles, log.steps(needs_times=t_closeness is not None)
    steps = steps.with_columns(item=log.cells([_activity(log)])[steps["row"]])
    classes = _classes(_sequences(steps["case"].to_numpy(), steps["item"].to_numpy()))
    sizes = np.bincount(classes)[classes]
    claim = f"Each of the {len(classes):,} cases has the same activities as at least {counted(k - 1, 'other')}."
    steps = steps.with_columns(node=_prefixes(steps))
    in_rare_prefix = steps.filter(pl.len().over("node") < k)["case"].n_unique()
    problems = _size_problems(sizes, k, "in variants smaller than")
    if problems:
        problems[0] += f" Of those, {in_rare_prefix:,} have a rare prefix, and the rest only end where few others do."
    if t_closeness is None:
        return _Finding(claim, [_activity(log)], int(sizes.min()), sizes < k, problems)
    t, far = share("--t-closeness", t_closeness), [steps.clear().with_columns(distance=0.0)]
    gaps = steps.with_columns(time=pl.col("time").diff().over("case")).drop_nulls("time")
    for same in gaps.partition_by("item"):
        nodes = numbered(same, "node")
        distances = line_distances(nodes, same["time"].to_numpy().astype(np.float64))[nodes]
        far.append(same.with_columns(distance=distances).filter(distances > t + ROUNDING))
    if (found := pl.concat(far)).height:
        problems.append(
            f"t-closeness: {counted(found['case'].n_unique(), 'case')} with a prefix whose durations are further "
            f"than {t:g} from those of its activity. The furthest is at {found['distance'].to_numpy().max():.4g}."
        )
    claim += f" Durations are within {t:g} of their activity's after every prefix, and are not hidden."
    return _Finding(claim, [_activity(log), *roles.time], int(sizes.min()), sizes < k, problems)


def _patterns(
    log: WrittenLog,
    k: int,
    kept: list[str],
    sensitive: Names | None = None,
    knowledge: str | None = None,
    length: int | None = None,
    items: str | None = None,
    resource: str | None = None,
    resolution: str | None = None,
    confidence: float | None = None,
) -> _Finding:
    secrets = log.columns(sensitive, "--sensitive")
    background = settle_background(knowledge, length, items, resolution, confidence, secrets)
    resource = resource_column(log.source, background.items, resource)
    covered = ([] if background.items == "resource" else [_activity(log)]) + ([resource] if resource else [])
    steps = log.steps(needs_times=background.resolution is not None)
    steps, problems = steps.with_columns(item=log.cells(covered)[steps["row"]]), []
    if background.resolution:
        covered, unit = [*covered, *log.events.roles.time], UNIT_SECONDS[background.resolution] * 1_000_000
        # In a release of ours every case began at the start of 1970, even if its first event was deleted.
        is_ours = steps["time"].min() == 0 or log.has_manifest
        since = pl.col("time") - (0 if is_ours else pl.col("time").min().over("case"))
        steps = steps.with_columns(unit=since // unit, rest=since % unit)
        steps = steps.with_columns(item=numbered(steps, "item", "unit"))
        if finer := steps.filter(pl.col("rest") > 0)["case"].n_unique():
            problems.append(f"Times: {counted(finer, 'case')} with times finer than the {background.resolution}.")
    traces = _sequences(steps["case"].to_numpy(), steps["item"].to_numpy())
    if background.knowledge in ("set", "multiset"):
        traces = (traces.list.unique() if background.knowledge == "set" else traces).list.sort()
    values = [ranked(log.case_values(name)).ranks for name in secrets]
    rare, telling, least = violating_cases(traces, values, background.length, k, background.confidence or 1.0)
    if rare.any():
        problems.append(
            f"K: {counted(rare.sum(), 'case')} with a pattern that fewer than {k} hold. The rarest has {least}."
        )
    if telling.any():
        problems.append(
            f"C: {counted(telling.sum(), 'case')} with a pattern that tells too much about {listed(secrets)}."
        )
    return _Finding(background.statement(k, secrets), [*covered, *secrets], least, rare, problems)


def _activity(log: WrittenLog) -> str:
    if log.events.roles.activity is None:
        raise InputError(f"{log.source.name} has nothing with a usual name for the activity. Name it with --activity.")
    return log.events.roles.activity


def _sequences(owners: Integers, items: Integers) -> pl.Series:
    return pl.DataFrame({"case": owners, "item": items}).group_by("case").agg("item").sort("case")["item"]


def _classes(sequences: pl.Series) -> Integers:
    return numbered(sequences.to_frame("trace"), "trace")


def _prefixes(steps: pl.DataFrame) -> Integers:
    """A number for each event, which is equal where the traces are equal up to it. The span compared doubles."""
    names, span = steps.select("case", name="item", step=pl.int_range(pl.len()).over("case")), 1
    while span <= names["step"].to_numpy().max():
        names = names.with_columns(before=pl.when(pl.col("step") >= span).then(pl.col("name").shift(span)))
        names, span = names.with_columns(name=numbered(names, "before", "name")), 2 * span
    return numbered(names, "step", "name")


def _size_problems(sizes: Integers, k: int, where: str) -> list[str]:
    exposed = int((sizes < k).sum())
    return [f"k-anonymity: {counted(exposed, 'case')} {where} {k}. The smallest has {sizes.min()}."] * bool(exposed)


_TLKC = ("sensitive", "knowledge", "length", "items", "resource", "resolution", "confidence")
_CHECKS: dict[str, tuple[str, Callable[..., _Finding], tuple[str, ...]]] = {
    "cluster": ("k-anonymity", _whole_cases, ("sensitive", "l_diversity", "t_closeness")),
    "pretsa": ("pretsa", _prefix_tree, ("t_closeness",)),
    "pretsa-best-first": ("pretsa", _prefix_tree, ("t_closeness",)),
    "tlkc": ("tlkc", _patterns, _TLKC),
}
_OPTIONS = (*_TLKC, "keep", "l_diversity", "t_closeness")
