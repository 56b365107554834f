"""`table verify`: does this file meet k-anonymity, l-diversity and t-closeness? It shares no code with any method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import polars as pl

from incrowd.errors import SettingsError
from incrowd.files.kinds import infer_kind
from incrowd.files.reading import Data, read_for_verifying
from incrowd.files.source import ReadOptions, Source
from incrowd.manifest import Manifest, manifest_beside
from incrowd.results import Verification, counted
from incrowd.sensitive import Demand, Ranked, sensitive_problems, settle_demand
from incrowd.settings import Names, listed, whole_number
from incrowd.settings_file import takes_settings
from incrowd.tables.classes import class_numbers, class_sizes
from incrowd.tables.diversity import ranked_secrets
from incrowd.tables.roles import assign_roles


@dataclass(frozen=True, repr=False, kw_only=True)
class TableVerification(Verification):
    k: int
    quasi: tuple[str, ...]
    rows: int
    smallest_class: int
    rows_below_k: int
    l_diversity: int | None
    t_closeness: float | None


@takes_settings
def verify(
    data: Data,
    *,
    k: int | None = None,
    quasi: Names | None = None,
    strata: Names | None = None,
    keep: Names | None = None,
    sensitive: Names | None = None,
    nominal: Names | None = None,
    l_diversity: int | None = None,
    t_closeness: float | None = None,
    **reading: Unpack[ReadOptions],
) -> TableVerification:
    """Check that every row equals at least k - 1 others in its quasi-identifiers and strata, exactly as written.

    Settings that are not given come from the file's manifest. With no manifest, every column that is not
    in `keep` or `sensitive` is a quasi-identifier.
    """
    manifest = manifest_beside(data, "table")
    source, problems = read_for_verifying(data, reading, manifest.sha256 if manifest else None)
    if k is None and manifest is None:
        raise SettingsError(f"There is no manifest for {source.name}. Give -k, and --quasi if not all columns count.")
    codes = source.columns(nominal, "--nominal")
    notes = list(source.notes)
    if manifest is not None:
        if any(each is not None for each in (k, quasi, keep, sensitive, nominal, l_diversity, t_closeness)):
            notes.append("The settings that were given replace the manifest's. Give none to check its own claim.")
        k = manifest.setting("k", int) if k is None else k
        l_diversity = _optional(manifest, "l_diversity", int) if l_diversity is None else l_diversity
        t_closeness = _optional(manifest, "t_closeness", float) if t_closeness is None else t_closeness
        codes += _named(source, manifest, "nominal")
        if sensitive is None and (l_diversity is not None or t_closeness is not None):
            sensitive = _optional(manifest, "sensitive", list)
        if quasi is None:
            # Any column that the manifest does not set apart must be covered, also one that was added later.
            apart = _named(source, manifest, "sensitive", "pseudonym", *(["keep"] if keep is None else []))
            taken = [*_named(source, manifest, "quasi", "strata"), *source.columns(strata, "--strata")]
            taken += source.columns(sensitive, "--sensitive")
            keep = [*source.columns(keep, "--keep"), *(name for name in apart if name not in taken)]
    roles = assign_roles(source, quasi, strata=strata, keep=keep, sensitive=sensitive)
    if manifest is None:
        codes += [name for name in roles.sensitive if infer_kind(source, name) == "nominal"]
    secrets = ranked_secrets(source.frame, source.codebook, roles.sensitive, codes)
    demand = demand_for(roles.sensitive, l_diversity, t_closeness)
    if outside := roles.keep + roles.left_out + ([] if demand.settings else roles.sensitive):
        notes.append(f"The file also holds {listed(outside)}, which the guarantee does not cover.")
    return check_classes(source.frame, whole_number("-k", k, 2), roles.covered, secrets, demand, problems, notes)


def demand_for(sensitive: list[str], l_diversity: int | None, t_closeness: float | None) -> Demand:
    """A table may have sensitive columns whose disclosure is only measured."""
    return settle_demand([] if l_diversity is None and t_closeness is None else sensitive, l_diversity, t_closeness)


def check_classes(
    frame: pl.DataFrame,
    k: int,
    quasi: Sequence[str],
    secrets: Mapping[str, Ranked],
    demand: Demand,
    problems: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> TableVerification:
    sizes = class_sizes(frame, quasi)
    exposed, smallest = int(sizes[sizes < k].sum()), int(sizes.min())
    if exposed:
        problems = [*problems, f"{counted(exposed, 'row')} in classes smaller than {k}. The smallest has {smallest}."]
    others = counted(k - 1, "other")
    claim = f"{k}-anonymity: each of the {frame.height:,} rows equals at least {others} in {listed(quasi)}."
    if demand.settings:
        problems = [*problems, *sensitive_problems(class_numbers(frame, quasi), secrets, demand, "row")]
        claim += " " + demand.statement(list(secrets))
    return TableVerification(
        holds=not problems,
        claim=claim,
        problems=tuple(problems),
        notes=tuple(notes),
        k=k,
        quasi=tuple(quasi),
        rows=frame.height,
        smallest_class=smallest,
        rows_below_k=exposed,
        l_diversity=demand.l_diversity,
        t_closeness=demand.t_closeness,
    )


def _optional(manifest: Manifest, name: str, kind: type) -> Any:
    return manifest.setting(name, kind) if name in manifest.settings else None


def _named(source: Source, manifest: Manifest, *settings: str) -> list[str]:
    """The columns in these settings that the file has."""
    names = [name for setting in settings for name in _optional(manifest, setting, list) or []]
    return [found for name in names if (found := source.find(name))]
