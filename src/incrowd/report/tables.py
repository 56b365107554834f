"""Pages about tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from incrowd.core.arrays import Floats
from incrowd.core.results import counted, percent
from incrowd.core.wording import listed
from incrowd.io.codebook import Codebook, code_texts
from incrowd.report import plots
from incrowd.report.chart import Chart
from incrowd.report.classes import class_chart
from incrowd.report.labels import label_charts
from incrowd.report.page import LEAST_SHOWN, Page, comparison_page, release_page, risk_page
from incrowd.report.risks import MOST_EXPOSED, Risk, Share
from incrowd.tables import TableComparison, TableRelease, TableRisk
from incrowd.tables.columns import AVERAGED, Column
from incrowd.tables.measures.answers import Answers
from incrowd.tables.measures.linkage import Attack
from incrowd.tables.measures.pairing import released_values

_MOST_COLUMNS, _MOST_CORRELATED, _MOST_CATEGORIES, _BINS = 8, 30, 8, 20
_UNIQUE = "People whose row is like no other"
_TOGETHER = "People singled out if their kept rows and the intervals between their dates are known too"
_BY_ROWS = "The chance that a row of a person's group is theirs, for the one with the largest part of a group"
_MATCHED = "People matched rightly by someone who tries to match everyone"


def of_risk(risk: TableRisk) -> Page:
    charts = [
        class_chart(
            {"Now": {size: count / size for size, count in risk._members.items()}}, "people", listed(risk.quasi, 4)
        )
    ]
    if risk.unique_sets:
        sets = risk.unique_sets[:_MOST_CATEGORIES]
        shares = {"Unique": [each.unique_rows / risk.rows for each in sets]}
        svg = plots.bars([" + ".join(each.columns) for each in sets], shares, "People singled out", is_original=True)
        charts.append(Chart(title="The most telling columns", caption="What an outsider would need to know.", svg=svg))
    who = f"the people can be singled out by {listed(risk.quasi, 4)}"
    if risk.suppressed_rows:
        who += f", apart from {counted(risk.suppressed_rows, 'suppressed row')}"
    risks = _risks(risk, None) + _disclosures(risk, None)
    risks += [Risk(_TOGETHER, Share(each.with_quasi), None) for each in risk.together[-1:]]
    return risk_page("Risk in a table", risks, who, charts, risk._sections(), risk._doubts)


def of_release(release: TableRelease) -> Page:
    before, after = release.risk_before, release.risk_after
    risks = _risks(before, after, release.settings.get("k")) + _disclosures(before, after)
    if kept := release.risk_with_kept:
        label = f"People whose row is like no other, if {release._also_known(3)} is known too"
        risks.append(Risk(label, None, Share.released(kept.unique_share, kept.people or kept.rows)))
    if (release.largest_row_share or 0) > after.prosecutor_risk:
        risks.append(Risk(_BY_ROWS, None, Share(release.largest_row_share or 0)))
    risks += [Risk(_TOGETHER, None, Share(each.with_quasi)) for each in release.risk_together[-1:]]
    lost, moved = [_lost(release.loss, release.loss_measure)], _moved(release.answers) if release.answers else []
    sizes = {"Before": before.class_sizes, "After": after.class_sizes}
    if release.method == "rules":  # What it was measured against had been through the rules already.
        risks = [each._replace(before=None) for each in risks]
        charts = [class_chart({"After": after.class_sizes}, "people", listed(after.quasi, 4))]
        return release_page(release, "Release of a table", risks, [], [], charts)
    if recoded := release.settings.get("recode"):
        lost.append(f"That, and all that is marked Before, leaves out what fixed rules took from {listed(recoded, 4)}.")
    if release.rows_left_out:
        lost.append(f"{counted(release.rows_left_out, 'row')} of {before.rows:,} had to go.")
    charts, columns = [class_chart(sizes, "people", listed(before.quasi, 4))], release._columns
    if release._labelled and release.answers:
        charts += label_charts(release._labelled, release.answers)
    elif columns:
        charts += _charts(columns, released_values(release._rows.frame, columns), release._codebook)
    return release_page(release, "Release of a table", risks, lost, moved, charts)


def of_comparison(found: TableComparison) -> Page:
    columns, after = found._columns
    sizes = dict(zip(("Before", "After"), found._class_sizes, strict=True))
    attacks: dict[str, Attack | None] = {
        "People matched rightly by someone who holds the original": found.linkage,
        "The same, after rerunning the method": found.rerun,
        "The same, with a second release": found.intersection,
        "The same, if the two releases can be joined": found.joined_intersection,
    }
    rows = int(sizes["Before"].sum())
    before = Share.among(len(sizes["Before"]) / rows, rows)
    risks = [
        Risk(label, before, Share(each.rate, (each.low, each.high)).within(found._bound(each)))
        for label, each in attacks.items()
        if each
    ]
    lost = [*([] if found.loss is None else [_lost(found.loss, found.loss_measure)]), *found._truth]
    moved = _moved(found.answers)
    if found.largest_correlation_change is not None:
        moved.append(
            f"Among the protected columns that have an order, the correlation that changed most moved by "
            f"{found.largest_correlation_change:.3f}."
        )
    charts = [class_chart(sizes, "people", listed(found.columns, 4))]
    charts += label_charts(found._labelled, found.answers) if found._labelled else _charts(columns, after, Codebook())
    unused = (
        [f"Someone who matches people by {listed(found._unused, 4)}, also in the release."] if found._unused else []
    )
    return comparison_page("Comparison of tables", risks, lost, moved, charts, found._sections(), unused)


def _risks(before: TableRisk, after: TableRisk | None, k: int | None = None) -> list[Risk]:
    people = before.people or before.rows
    old = Share.among(before.unique_share, people), Share.among(before.marketer_risk, people)
    new: Sequence[Share | None] = [None] * 3
    if after:
        people, most = after.people or after.rows, after.prosecutor_risk
        matched = Share.among(after.marketer_risk, people).within(most)
        new = Share.released(after.unique_share, people), matched, Share(most, is_proven=k is not None and k > 1)
    return list(map(Risk, (_UNIQUE, _MATCHED, MOST_EXPOSED), (*old, Share(before.prosecutor_risk)), new))


def _disclosures(before: TableRisk, after: TableRisk | None) -> list[Risk]:
    label = "People whose {} is the same for everyone like them, and so disclosed"
    return [
        Risk(
            label.format(name),
            Share.among(each.disclosed_share, before.rows),
            Share.released(after.disclosure[name].disclosed_share, after.rows) if after else None,
        )
        for name, each in before.disclosure.items()
    ]


def _moved(answers: Answers) -> list[str]:
    """Without the lines that would only say that nothing did."""
    tables = answers.tables if answers.labels or (answers.tables and answers.tables.cells_off) else None
    return replace(answers, changed_share=answers.changed_share or None, tables=tables)._headlines()


def _lost(loss: float, measure: str) -> str:
    return f"{percent(loss)} of the {'detail' if measure == 'labels' else 'variation'} in the protected columns."


def _charts(columns: Sequence[Column], after: Mapping[str, Floats], codebook: Codebook) -> list[Chart]:
    charts, ordered = [], [each for each in columns if each.scale is not None and each.varies][:_MOST_CORRELATED]
    if len(ordered) > 1:
        old, new = (
            _correlations([each.scale.scores(side[each.name]) for each in ordered if each.scale])
            for side in ({each.name: each.values for each in ordered}, after)
        )
        caption = "Each dot is a pair of columns. On the dashed line, their correlation is unchanged."
        charts.append(Chart(title="Correlations", caption=caption, svg=plots.against_each_other(old, new)))
    for column in [each for each in columns if each.varies][:_MOST_COLUMNS]:
        released, labels = after[column.name], codebook[column.name].value_labels
        svg = _histogram(column, released) if column.kind in AVERAGED else _categories(column, released, labels)
        caption = "Extreme values are not drawn." if column.kind in AVERAGED else "Only the most common are drawn."
        charts += (
            [Chart(title=f"Distribution of {plots.shortened(column.name)}", caption=caption, svg=svg)] if svg else []
        )
    return charts


def _correlations(scores: Sequence[Floats]) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        pairs: Floats = np.nan_to_num(np.asarray(np.corrcoef(scores)))[np.triu_indices(len(scores), 1)]
    return pairs


def _histogram(column: Column, released: Floats) -> str | None:
    """Its ends are round numbers, so that no one's own value shows in them."""
    known = column.values[~np.isnan(column.values)]
    if len(known) < 2 * LEAST_SHOWN:
        return None
    cut = max(len(known) // 100, LEAST_SHOWN - 1)
    low, high = np.sort(known)[[cut, -1 - cut]].tolist()
    if not 1e-300 < high - low < 1e300:
        return None
    unit = 10 ** np.floor(np.log10((high - low) / _BINS))
    width = min(step * unit for step in (1, 2, 5, 10) if step * unit >= (high - low) / _BINS)
    width = max(width, 1) if (known % 1 == 0).all() else width
    first = np.floor(low / width)
    edges = width * (first + np.arange(np.floor(high / width) - first + 2))
    if (np.diff(edges) <= 0).any():
        return None
    sides = {"Before": known, "After": released[~np.isnan(released)]}
    shares = {name: np.histogram(values, edges)[0] / max(len(values), 1) for name, values in sides.items()}
    middles = edges[:-1] + width / 2
    across: plots.Spec = {"title": None, "scale": {"zero": False, "nice": False}}
    if column.kind == "date":
        middles, across = middles * 86_400_000, {"title": None, "type": "temporal", "scale": {"type": "utc"}}
    return plots.lines(middles, shares, across, {"title": "Share of rows", "axis": {"format": "~%"}})


def _categories(column: Column, released: Floats, labels: Mapping[str, str]) -> str | None:
    values, firsts, counts = np.unique(column.values, return_index=True, return_counts=True)
    shown = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
    shown = shown[(counts[shown] >= LEAST_SHOWN) & ~np.isnan(values[shown])]
    if not len(shown):
        return None
    shown = np.sort(shown) if column.kind == "ordinal" else shown
    codes = code_texts(column.cells.gather(firsts[shown])).fill_null("(missing)")
    shares = {
        "Before": counts[shown] / len(column.values),
        "After": np.array([(released == each).mean() for each in values[shown]]),
    }
    return plots.bars([labels.get(code, code) for code in codes], shares, "Share of rows")


PAGES = {TableRisk: of_risk, TableRelease: of_release, TableComparison: of_comparison}
