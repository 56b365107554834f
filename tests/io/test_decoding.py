# ruff: noqa: RUF001 - The Cyrillic letters are meant.
import pytest

from incrowd import InputError, SettingsError
from incrowd.io.decoding import Decoder

TOWNS = "name;town\nMüller;Köln\nSchulz;Düsseldorf\n"


def decoded(content, encoding=None, size=1 << 20):
    decoder = Decoder("in.csv", encoding)
    chunks = (content[start : start + size] for start in range(0, len(content), size))
    return b"".join(decoder.to_utf8(chunks)).decode(), decoder.is_guessed


@pytest.mark.parametrize("size", [1, 2, 1000])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_utf8_is_never_a_guess(encoding, size):
    text = "a;b;c\nИван;2024-01-02;Smith\nИван;3.4;12\n"  # charset-normalizer 3.5 takes this for cp1252.
    assert decoded(text.encode(encoding), size=size) == (text, False)


@pytest.mark.parametrize(("encoding", "is_guessed"), [("cp1252", True), ("utf-16", False), ("utf-32", False)])
def test_only_an_encoding_with_no_mark_is_a_guess(encoding, is_guessed):
    text = "plain;words\n" * 100 + TOWNS
    assert decoded(text.encode(encoding), size=500) == (text, is_guessed)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("имя,город\nИван,Москва\nОльга,Тверь\n", "cp1251"),
        ("возраст,город\n31,Москва\n42,Москва\n53,Казань\n", "cp1251"),
        ("age,town\n31,Αθήνα\n", "cp1253"),
        ("age,town\n31,Wrocław\n", "cp1250"),
        ("名前,都市\n田中,東京\n", "shift_jis"),
        ("姓名,城市\n张三,北京\n", "gbk"),
        (TOWNS, "utf-16-le"),
        ("name;town\n", "utf-16-be"),
    ],
)
def test_no_match_asks_for_the_encoding(text, encoding):
    with pytest.raises(InputError, match=r"in\.csv, line [12]: this is not text") as caught:
        decoded(text.encode(encoding))
    assert caught.value.option == "encoding"
    assert decoded(text.encode(encoding), encoding) == (text, False)


@pytest.mark.parametrize("size", [16, 1000])
def test_a_file_in_two_encodings_is_refused_at_its_line(size):
    with pytest.raises(InputError, match="line 4: this is not text"):
        decoded(TOWNS.encode() + "Sævik;Tromsø\n".encode("cp1252"), size=size)


@pytest.mark.parametrize("encoding", ["klingon", "hex", "a\0b"])
def test_an_unknown_encoding_is_refused(encoding):
    with pytest.raises(SettingsError, match="is unknown"):
        decoded(b"a", encoding)


@pytest.mark.parametrize("chunks", [[b"a\n\xc3\xa9\n", b"b\xc3", b"plain", b"\xa9"], [b"a\nb\n", b"c\0"]])
def test_a_chunk_of_ascii_hides_no_fault(chunks):
    with pytest.raises(InputError, match="line 3"):
        list(Decoder("file", None).to_utf8(chunks))
