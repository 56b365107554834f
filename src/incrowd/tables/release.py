"""A protected table, and what is said about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from incrowd.core.results import HIGH, Grid, Section, Verification, counted, percent
from incrowd.core.wording import listed
from incrowd.io.frames import Flavour
from incrowd.pipeline.release import Release
from incrowd.tables.columns import Column
from incrowd.tables.levels import ChosenLevels
from incrowd.tables.measures.answers import Answers
from incrowd.tables.measures.disclosure import disclosure_grids
from incrowd.tables.measures.labels.labelled import LOSS, Labelled
from incrowd.tables.measures.reidentification import TableRisk
from incrowd.tables.measures.together import Knowledge, together_sections
from incrowd.tables.verify import verify

_UNMEASURED = "A cluster does not measure that. Run compare where the table fits in memory."
_MANY = 0.2  # An exposed share of the people above this is a warning.


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class TableRelease(Release):
    """A k-anonymous table. `loss` is SSE / SST of the standardised quasi-identifiers, or that of their labels."""

    _shape: ClassVar[str] = "table"

    kinds: Mapping[str, str]
    loss: float
    loss_measure: str  # variance, or labels
    column_losses: Mapping[str, float]
    changed_share: float | None  # Of the rows, those with a category that is not their own.
    answers: Answers | None  # None from a cluster.
    rows_left_out: int
    units_trimmed: int  # Households or pseudonyms that lost some of their rows.
    units_left_out: int
    risk_before: TableRisk
    risk_after: TableRisk
    risk_with_kept: TableRisk | None  # For someone who also knows the kept columns, and a unit's number of rows.
    largest_row_share: float | None  # With `person`: the most that one has of the rows of a class.
    risk_together: tuple[Knowledge, ...]  # Of linked tables and shifted dates. The last is for all of them.
    _columns: Sequence[Column]  # The original quasi-identifiers, for charts.
    _labelled: Labelled | None = None  # Likewise.
    levels: ChosenLevels | None  # Of global recoding.

    @property
    def linked(self) -> dict[str, Any]:
        """A copy of each linked table, as `data` gives the main one."""
        return {name: Flavour(self._flavour.is_pandas).convert(each.frame) for name, each in self._linked.items()}

    def _verify(self, path: Path) -> Verification:
        return verify(path, cluster=self._cluster)

    @property
    def _kept(self) -> list[str]:
        weights = self.settings["weights"] if "max_risk" in self.settings else ()
        return [name for name in self.settings["keep"] if name not in weights]

    def _also_known(self, most: int) -> str:
        """What `risk_with_kept` takes an attacker to know."""
        linked = () if self.settings.get("row_for_row") else self.settings.get("linked", ())
        return listed([*(f"the number of rows of a {name}" for name in linked), *self._kept], most)

    def _exposures(self) -> list[str]:
        found = [
            f"For {percent(each.disclosed_share)} of the people, everyone in their group has the same {name}, "
            "so it is disclosed. --l-diversity prevents that."
            for name, each in self.risk_after.disclosure.items()
            if each.disclosed_share > _MANY
        ]
        if self.method == "rules":
            found.append(
                f"No k was asked for, and {percent(self.risk_after.unique_share)} of the "
                f"{self.risk_after._who.lower()} are unique in {listed(self.settings['quasi'], 6)}."
            )
        if (self.largest_row_share or 0) > HIGH:
            found.append(
                f"One person has {percent(self.largest_row_share)} of the rows of their group, so its means and kept "
                "values are mostly theirs. Release fewer rows of such people, or raise -k."
            )
        if self.risk_together and (share := self.risk_together[-1].with_quasi) > _MANY:
            found.append(
                f"Together, what is kept unchanged, the numbers of rows and any intervals between dates single out "
                f"{percent(share)} of the people. Release this only to someone who cannot know those."
            )
        elif (kept := self.risk_with_kept) and kept.individual_risk and "max_risk" in self.settings:
            if kept.individual_risk.highest > self.settings["max_risk"]:
                found.append(
                    f"What is kept unchanged lifts the highest individual risk to "
                    f"{percent(kept.individual_risk.highest)}, above the ceiling. "
                    f"Release this only if no outsider can know {self._also_known(3)}."
                )
        elif kept and kept.unique_share > _MANY:
            found.append(
                f"What is kept unchanged makes {percent(kept.unique_share)} of the {kept._who.lower()} unique. "
                f"Release this only if no outsider can know {self._also_known(3)}."
            )
        return found

    def _findings(self) -> list[Section]:
        before, after = self.risk_before._figures(), self.risk_after._figures()
        if "max_risk" in self.settings:
            for figures, risk in ((before, self.risk_before), (after, self.risk_after)):
                assert risk.individual_risk is not None
                figures["Individual: at worst, which --max-risk caps"] = percent(risk.individual_risk.highest)
        risks: list[str | Grid] = [Grid(("", "Before", "After"), [(row, before[row], after[row]) for row in before])]
        if self.method == "rules":  # The figures before start from the rules' result too.
            risks = [Grid(("", "Released"), list(after.items()))]
        if self.risk_with_kept:
            advice = "" if self.method == "rules" else " To prevent that, move them to --quasi or leave them out."
            is_worse = self.risk_with_kept.unique_share > self.risk_after.unique_share
            risks.append(
                f"For someone who also knows {self._also_known(20)}, {percent(self.risk_with_kept.unique_share)} of "
                f"the released {self.risk_with_kept._who.lower()} are unique."
                + (advice if is_worse and self._kept else "")
            )
        rows = f"All {self.risk_after.rows:,} rows are kept."
        if self.rows_left_out:
            cause = "" if self.settings.get("row_for_row") else " with their strata"
            rows = f"{counted(self.rows_left_out, 'row')} of {self.risk_before.rows:,} had to go{cause}."
        has_labels = self.loss_measure == "labels"
        measure = "of the detail" if has_labels else "of the variance"
        scale = f"({LOSS})" if has_labels else "(SSE / SST)"
        loss = f"{percent(self.loss)} {measure} in the quasi-identifiers {scale}, by the method {self.method}."
        columns = [(name, self.kinds.get(name, "stratum"), percent(each)) for name, each in self.column_losses.items()]
        disclosure: list[str | Grid] = [*disclosure_grids(self.risk_after.disclosure)]
        if any(each.disclosed_share for each in self.risk_after.disclosure.values()):
            disclosure.append("A value is disclosed where a whole group shares it. --l-diversity 2 prevents that.")
        is_exact = has_labels or self.settings.get("round") or self.settings.get("aggregate") == "range"
        hint = self._labelled.truth._lines() if self._labelled and self._labelled.truth else []
        if not is_exact and any(kind == "numeric" for _, kind, _ in columns):
            hint.append("Numbers are not rounded. --round gives them the input's precision.")
        if self.method == "rules":
            return [("Risk", risks), *together_sections(self.risk_together)]
        return [
            ("Risk", risks),
            *together_sections(self.risk_together),
            ("Attribute disclosure in the release", disclosure),
            ("Information loss", [f"{loss} {rows}", Grid(("Column", "Kind", "Loss"), columns), *hint]),
            *(self.levels._sections() if self.levels else ()),
            *(self.answers._sections() if self.answers else [("What a recipient would find", [_UNMEASURED])]),
        ]
