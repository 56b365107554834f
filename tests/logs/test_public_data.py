"""The Sepsis log (Mannhardt). Expected values come from a separate implementation, checked by brute force.

`person=""` spares the search for a person's id, which test_people.py makes on this log.
"""

from functools import cache

import polars as pl
import pytest

from incrowd import logs
from incrowd.logs.reading import events

# The knowledge; then for 1, 2 and 3 points the share of unique draws, and the cases that have any.
TRACE_UNIQUENESS = [
    ({"projection": "E"}, (0.0, 1e-06, 9e-06), (0, 2, 4)),
    ({"projection": "C", "fields": "org:group"}, (0.000149, 0.000974, 0.002549), (3, 56, 123)),
    ({"projection": "D", "knows": "Age"}, (0.00083, 0.001891, 0.003261), (16, 33, 50)),
    ({"projection": "B", "fields": "org:group", "knows": "Age"}, (0.005659, 0.014799, 0.02705), (63, 282, 332)),
    ({"projection": "A", "resolution": "second"}, (0.850415, 0.980862, 0.997177), (1050, 1050, 1050)),
    ({"projection": "A", "resolution": "minute"}, (0.849664, 0.98083, 0.997177), (1050, 1050, 1050)),
    ({"projection": "A", "resolution": "hour"}, (0.740123, 0.944822, 0.979918), (1040, 1042, 1042)),
    ({"projection": "A", "resolution": "day"}, (0.104376, 0.369325, 0.533182), (560, 859, 861)),
    ({"projection": "A", "resolution": "month"}, (0.001082, 0.013239, 0.025292), (18, 175, 246)),
    ({"projection": "A", "resolution": "year"}, (0.00011, 0.000615, 0.001229), (2, 15, 22)),
]
# The knowledge, its length, the number of patterns, case disclosure and trace disclosure.
DISCLOSURE = [
    ("set", 1, 16, 0.018123, 0.029664),
    ("set", 2, 109, 0.056181, 0.033589),
    ("set", 3, 429, 0.100053, 0.053399),
    ("multiset", 1, 16, 0.018123, 0.029664),
    ("multiset", 2, 115, 0.057494, 0.032039),
    ("multiset", 3, 515, 0.103948, 0.052755),
    ("sequence", 1, 16, 0.018123, 0.029664),
    ("sequence", 2, 163, 0.090264, 0.042878),
    ("sequence", 3, 1285, 0.188453, 0.09953),
]


@pytest.fixture(scope="module")
def sepsis(public_data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(events, "read_xes", cache(events.read_xes))  # Parsing it again would be most of the time.
        yield public_data / "logs" / "sepsis.xes.gz"


@pytest.fixture(scope="module")
def flags(sepsis, tmp_path_factory):
    path = logs.convert(sepsis, tmp_path_factory.mktemp("sepsis") / "log.parquet").output
    return [name for name, dtype in pl.read_parquet_schema(path).items() if dtype == pl.Boolean]


@pytest.mark.parametrize(
    ("knows", "with_flags", "unique", "classes"),
    [
        (["Age"], False, 0, 15),
        (["Diagnose"], False, 85, 147),
        (["Age", "Diagnose"], False, 229, 356),
        (["Age", "InfectionSuspected", "Infusion"], False, 6, 51),
        ([], True, 157, 251),
        (["Age"], True, 361, 499),
        (["Age", "Diagnose"], True, 782, 869),
    ],
)
def test_case_uniqueness(sepsis, flags, knows, with_flags, unique, classes):
    risk = logs.risk(sepsis, knows=knows + flags * with_flags, projection="F", person="")
    assert (len(flags), risk.case_uniqueness, risk.case_classes) == (22, unique / 1050, classes)
    assert (risk.variant_uniqueness, risk.variants) == (784 / 1050, 846)


@pytest.mark.parametrize(("knowledge", "shares", "worst"), TRACE_UNIQUENESS)
def test_trace_uniqueness(sepsis, knowledge, shares, worst):
    risks = [logs.risk(sepsis, points=points, person="", **knowledge) for points in (1, 2, 3)]
    assert [risk.trace_uniqueness for risk in risks] == pytest.approx(shares, abs=6e-7)
    assert tuple(risk.worst_cases for risk in risks) == worst


@pytest.mark.parametrize(("knowledge", "length", "patterns", "case", "trace"), DISCLOSURE)
def test_disclosure(sepsis, knowledge, length, patterns, case, trace):
    (found,) = logs.risk(sepsis, knowledge=knowledge, length=length, person="").disclosure
    assert (found.patterns, found.case, found.trace) == pytest.approx((patterns, case, trace), abs=6e-7)


@pytest.mark.parametrize("name", ["sepsis_disco.csv", "sepsis_bupar.csv"])
def test_other_tools_exports_are_the_same_log(sepsis, name):
    assert logs.dfg(sepsis.with_name(name)).data.equals(logs.dfg(sepsis).data)


@pytest.mark.parametrize(
    ("name", "options", "sizes"),
    [
        ("book_dayfirst.csv", {"time": "dd-MM-yyyy:HH.mm"}, (10, 71, 10)),
        (
            "bupar_patients_lifecycle.csv",
            {"case": "patient", "activity": "handling", "lifecycle": "complete"},
            (500, 2721, 7),
        ),
        ("cpee_lists.xes", {}, (30, 720, 30)),
        ("ebi_empty.xes", {}, (0, 0, 0)),
        ("ebi_no_timestamps.xes", {}, (8, 22, 3)),
        ("nested_list_container.xes", {"activity": "sdasaddas"}, (1, 1, 1)),
        ("nitro_mixed_zones.xes", {}, (6, 42, 6)),
        ("pm4py_int_case_ids.xes.gz", {}, (9, 43, 9)),
        ("pm4py_naive_times.xes", {}, (51, 201, 6)),
    ],
)
def test_sample_logs_open(public_data, name, options, sizes):
    risk = logs.risk(public_data / "formats" / name, **options)
    assert (risk.cases, risk.events, risk.variants) == sizes
