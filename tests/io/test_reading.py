import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import incrowd
from incrowd.io.numbers import numbers
from incrowd.io.options import Reading
from incrowd.io.reading import read

CLEAN = "town,code,pay\nKöln,007,1.5\nBonn,010,\n"


@pytest.fixture
def load(tmp_path):
    def read_content(content, name="in.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read(tmp_path / name, Reading(**options))

    return read_content


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(",", separator) for separator in ",;\t|"),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\r\r\n", ",\n")),
        *(CLEAN.encode(name) for name in ("utf-8-sig", "cp1252", "utf-16", "utf-32")),
        CLEAN.rstrip(),
        "\n" + CLEAN + ",,\n  \n",
        "sep=;\r\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("town,code", '"town", code ').replace("010,", '"010",""'),
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ", ").replace("007", '"007"'),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(load, content):
    expected = {"town": ["Köln", "Bonn"], "code": ["007", "010"], "pay": ["1.5", None]}
    assert load(content).frame.to_dict(as_series=False) == expected


@given(
    st.lists(st.tuples(*[st.text('a1 ,;"\n\r\té#', min_size=1, max_size=5)] * 3), min_size=1), st.sampled_from(",;\t")
)
def test_cells_come_back_as_the_csv_module_wrote_them(load, rows, separator):
    rows = [row for row in rows if "".join(row).strip()]  # Blank ones are skipped.
    # Without plain rows, spaces could be the padding after each separator, and a semicolon the separator itself.
    text, rows = io.StringIO(), [*rows, *[("x", "y", "z")] * 10]
    csv.writer(text, delimiter=separator).writerows([("a", "b", "c"), *rows])
    assert load(text.getvalue(), header_rows=1).frame.rows() == rows


def test_inch_marks_do_not_swallow_rows(load):
    assert load('n,item\n1,5" disk\n2,3" disk\n').frame["item"].to_list() == ['5" disk', '3" disk']


def test_a_gap_in_a_single_column_is_a_missing_value(load):
    assert load("age\n1\n\n2\n\n").frame["age"].to_list() == ["1", None, "2"]


def test_bars_inside_fields_are_no_separator(load):
    assert load("a,tags|more\n1,x|y\n2,x|y\n").frame.columns == ["a", "tags|more"]


def test_decimal_commas_elsewhere_cast_doubt_on_points(load):
    with pytest.raises(incrowd.InputError, match="`decimal"):
        numbers(load('a,b\n"1,5",1.200\n"2,5",950\n'), "b", "")


def test_a_path_is_never_a_pattern(load):
    assert load(CLEAN, "in[1]*.csv").frame.height == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n,,\n", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b,c\n1,2,3\nSECRET,2\n", "line 3: 2 fields, but line 1 has 3"),
        ('a,b\n"x\ny",2\n1,2,SECRET\n', "line 4: 3 fields"),
        ("A title\na;b\nx;SECRET\n", "`first_row`"),
        ("a,,\nSECRET,x,y\nBob,v,w\n", "column 2 has no name"),
        ("a,b,\n,SECRET,y\nAnn,v,w\nBob,s,t\n", "column 3 has no name"),
        ("a,b,b\nid,SECRET,y\n1,2,3\n4,5,6\n", "line 2 looks like more of the header"),
        ("a,b\n7,SECRET,x\n2,Bob,y\n", "line 2: 3 fields"),
        ("a,b,c\n1,2,3\n4,5,6\nSECRET", "line 4: 1 field"),
        ("a,b\nx,1\nSECRET,2\nTotal,7\n", "line 4 is labelled like a total.*`last_row`"),
        ('a,b\n1,2\n"SECRET,2\n3,4\n', "line 3: a quoted field"),
        ("SECRET,b,SECRET\n1,2,3\n", "columns 1 and 3 have the same name"),
        ("SECRET,34\nBob,51\n", "`header=False`"),
        ("97,NA,250000\n30,70,100\n", "`header=False`"),
        ("97,250000\n30,NA\nNA,200\n", "`header=False`"),
        ("SECRET,NA\nBob,30\n", "`header=False`"),
        ("90-99,F\n20-29,M\n", "`header=False`"),
        ("SECRET,flu\nBob,flu\n", "`header=False`"),
        (b"a,b\nSECRET,\x81\n", "line 2: this is not text"),
        (b"PK\x03\x04" + b"\0" * 3 + b"SECRET" * 9, "not text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "truncated"),
    ],
)
def test_a_bad_file_gets_a_clear_error_that_quotes_no_cell(load, content, message):
    with pytest.raises(incrowd.InputError, match=message) as caught:
        load(content)
    assert "SECRET" not in str(caught.value).split("in.csv")[1]


def test_a_doubtful_header_is_decided_by_its_option(load):
    assert load("who,2019\nBob,51\n", header=True).frame.columns == ["who", "2019"]
    assert load("Ann,34\nBob,51\n", header=False).frame["column_2"].to_list() == ["34", "51"]


@pytest.mark.parametrize(("name", "message"), [("in.parquet", "not Parquet"), ("in.doc", "no known file type")])
def test_other_files(load, name, message):
    with pytest.raises(incrowd.IncrowdError, match=message):
        load(CLEAN, name)


def column_of(load, cells, **options):
    source = load("id;x\n" + "".join(f"a;{cell}\n" for cell in cells), **options)
    return numbers(source, "x", "").to_list()


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,5", "-2"], {}, [1.5, -2]),
        (["1.234,5", "1.000"], {}, [1234.5, 1000]),
        (["1,234.5", "1,000"], {}, [1234.5, 1000]),
        (["1 234,5", " 7 ", "N/A"], {}, [1234.5, 7, None]),
        (["$1,200.5", "-$3", "($4)", "5"], {}, [1200.5, -3, -4, 5]),
        (["1,5 €", "2-", "\u22123"], {}, [1.5, -2, -3]),
        (["1 year", "2 Years", "-"], {}, [1, 2, None]),
        (["-99", "-99.0", "refused", "9"], {"missing": "-99,Refused"}, [None, None, None, 9]),
        (["0.125", "1.234"], {}, [0.125, 1.234]),
        (["1.234", "5"], {"decimal": "comma"}, [1234, 5]),
        (["1.234", "5"], {"decimal": "point"}, [1.234, 5]),
    ],
)
def test_numbers_in_local_spellings(load, cells, options, expected):
    assert column_of(load, cells, **options) == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.234", "5"], "`decimal"),
        (["1,234", "5"], "`decimal"),
        (["1.5", "2,5"], "text"),
        (["1.2.2020"], "text"),
        (["70 kg", "150 lb"], "line 3.*another unit"),
    ],
)
def test_doubtful_numbers_are_never_guessed(load, cells, message):
    with pytest.raises(incrowd.InputError, match=message):
        column_of(load, cells)


def test_typed_names_are_one_however_they_were_encoded(load):
    source = load("n,Ko\u0308ln\n1,K\u00f6ln Hbf\n2, Ko\u0308ln\u00a0Hbf\n")
    assert source.words(source.column("k\u00f6ln", "item")).to_list() == ["K\u00f6ln Hbf"] * 2


@pytest.mark.parametrize(
    ("content", "options", "names"),
    [
        ("age,x,x\n30,a,b\n41,c,d\n", {}, ["age", "x_2", "x_3"]),
        ("age,,sex\n30,a,b\n41,c,d\n", {}, ["age", "column_2", "sex"]),
        ("age,,\n30,a,b\n41,c,d\n", {"header": True}, ["age", "column_2", "column_3"]),
        ("age,x,y,,\r\n30,a,b\r\n41,c,d\r\n", {}, ["age", "x", "y"]),
        ("age,x,y\n30,a,b,\n41,c,d,\n", {}, ["age", "x", "y"]),
        ('"x";"y"\n"30";"a";"b"\n"41";"c";"d"\n', {}, ["row_labels", "x", "y"]),
        ("x\ty\n30\ta\tb\n41\tc\td\n", {"header": True}, ["row_labels", "x", "y"]),
    ],
)
def test_a_header_that_lacks_or_repeats_names_shifts_no_cell(load, content, options, names):
    frame = load(content, **options).frame
    assert (frame.columns, frame.rows()) == (names, [("30", "a", "b"), ("41", "c", "d")])


@pytest.mark.parametrize("header", ["age", "age,pay"])
def test_bare_row_numbers_are_row_names(load, header):
    rows = "".join(f"{row}{',77' * len(header.split(','))}\n" for row in (1, 2, 3))
    assert load(f"{header}\n{rows}").frame["age"].to_list() == ["77"] * 3


def test_one_more_row_cannot_turn_a_last_separator_into_row_names(load):
    rows = "id,age\n1,30,\n2,41,\n"
    assert load(rows).frame["age"].to_list() == ["30", "41"]
    with pytest.raises(incrowd.InputError, match="`header=True`"):
        load(rows + "3,52,x\n")


def test_a_repeated_name_chooses_no_column(load):
    with pytest.raises(incrowd.SettingsError, match="no column 'x'"):
        load("age,x,x\n30,a,b\n41,c,d\n").column("x", "quasi")


def test_a_title_above_two_columns_is_no_header_of_r(load):
    assert load("Staff\nname,age\nAnn,30\nBob,41\n", header=True).frame.columns == ["name", "age"]
