"""`purchases verify`: is every history one of at least k equal ones? It shares no code with any method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import polars as pl

from incrowd.errors import SettingsError
from incrowd.files.cells import exact_cells
from incrowd.files.identifiers import identifiers
from incrowd.files.reading import Data, read_for_verifying
from incrowd.files.source import ReadOptions
from incrowd.manifest import manifest_beside
from incrowd.purchases.roles import assign_roles
from incrowd.results import Verification, counted
from incrowd.settings import listed, one_of, whole_number
from incrowd.settings_file import takes_settings

FORMS = ("identical", "dummies")


@dataclass(frozen=True, repr=False, kw_only=True)
class PurchaseVerification(Verification):
    k: int
    rows: str
    customers: int
    classes: int
    smallest_class: int
    customers_below_k: int


@takes_settings
def verify(
    data: Data,
    *,
    k: int | None = None,
    customer: str | None = None,
    item: str | None = None,
    rows: str | None = None,
    **reading: Unpack[ReadOptions],
) -> PurchaseVerification:
    """Check that every customer equals at least k - 1 others.

    With `rows="identical"` that means in all rows and all columns, exactly as written. With `rows="dummies"` it
    means in the set of items. Settings that are not given come from the file's manifest.
    """
    manifest = manifest_beside(data, "purchases")
    if k is None:
        if manifest is None or manifest.settings.get("k") is None:
            cause = "There is no manifest" if manifest is None else "The manifest promises no k"
            raise SettingsError(f"{cause} for this release. Give -k.")
        k = manifest.setting("k", int)
    return check_file(data, whole_number("-k", k, 2), customer, item, rows, reading)


def check_file(
    data: Data, k: int, customer: str | None, item: str | None, form: str | None, reading: ReadOptions
) -> PurchaseVerification:
    manifest = manifest_beside(data, "purchases")
    source, problems = read_for_verifying(data, reading, manifest.sha256 if manifest else None)
    if manifest is not None:
        customer, item = customer or manifest.setting("customer", str), item or manifest.setting("item", str)
        form = form or manifest.setting("rows", str)
    form = one_of("--rows", form or "identical", FORMS)
    roles = assign_roles(source, {"customer": customer, "item": item})
    for name in source.frame.columns:
        source.require_plain(name)
    notes = [*source.notes, *roles.notes]
    return check_histories(source.frame, k, roles.columns["customer"], roles.columns["item"], form, problems, notes)


def check_histories(
    frame: pl.DataFrame,
    k: int,
    customer: str,
    item: str,
    form: str,
    problems: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> PurchaseVerification:
    problems, notes = list(problems), list(notes)
    others = [name for name in frame.columns if name != customer]
    covered = others if form == "identical" else [item]
    cells = exact_cells(frame, covered)
    kinds = cells.join(cells.unique().with_row_index("kind"), on=cells.columns, nulls_equal=True, maintain_order="left")
    owned = pl.DataFrame({"owner": identifiers(frame[customer]), "kind": kinds["kind"]})
    if ownerless := owned["owner"].null_count():
        problems.append(f"{counted(ownerless, 'row')} with no customer, for which nothing can be checked.")
    if owned["owner"].drop_nulls().n_unique() < frame[customer].filter(owned["owner"].is_not_null()).n_unique():
        problems.append("Some customer ids are spelt in two ways, such as 7 and 7.0, which sets their rows apart.")
    histories = owned.drop_nulls().group_by("owner").agg("kind")["kind"]
    sizes = _class_sizes((histories if form == "identical" else histories.list.unique()).list.sort())
    smallest, exposed = min(sizes, default=0), sum(size for size in sizes if size < k)
    if exposed:
        problems.append(f"{counted(exposed, 'customer')} in classes smaller than {k}. The smallest has {smallest}.")
    elif form == "identical" and min(_class_sizes(histories), default=k) < k:
        problems.append("Equal histories list their rows in different orders, which tells them apart. Sort the rows.")
    if form == "dummies":
        outside = [name for name in others if name != item]
        notes.append(f"The guarantee does not cover {listed([*outside, 'the number of rows'])}.")
    what = f"the same rows in {listed(covered)}" if form == "identical" else f"the same set of {item}"
    return PurchaseVerification(
        holds=not problems,
        claim=f"Each of the {len(histories):,} customers has {what} as at least {counted(k - 1, 'other')}.",
        problems=tuple(problems),
        notes=tuple(notes),
        k=k,
        rows=form,
        customers=len(histories),
        classes=len(sizes),
        smallest_class=smallest,
        customers_below_k=exposed,
    )


def _class_sizes(histories: pl.Series) -> list[int]:
    return histories.to_frame().group_by("kind").len()["len"].to_list()
