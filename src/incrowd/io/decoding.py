"""From the bytes of a text file to UTF-8, a chunk at a time."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain

import polars as pl
from charset_normalizer import from_bytes

from incrowd.core.errors import InputError, SettingsError

# With more to choose from, the library garbles short Western texts. UTF-16 and UTF-32 match only with their mark.
_CANDIDATES = ["utf_16", "utf_32", "cp1252"]
# What cp1252 makes of other languages: a word with no letter of ASCII, or a sign for a Polish letter inside a word.
_GARBLED = r"\b[À-ÖØ-öø-ÿ]{2,}\b|[a-z][³¹¿¾][a-z]"


class Decoder:
    """For one file. It is in the given encoding, or else in UTF-8 unless its first letter beyond ASCII is not.

    UTF-8 is the default and never a guess: the library takes some valid UTF-8 for cp1252, and under differential
    privacy one case must not change how the others read.
    """

    def __init__(self, name: str, encoding: str | None) -> None:
        self.encoding = encoding or "utf-8"
        self._name, self._given, self._line = name, encoding, 1
        self._is_ascii = True  # So far.
        try:
            b"x".decode(self.encoding, "ignore")  # A LookupError also for a codec that is not one of text.
        except (LookupError, ValueError):
            raise unknown_encoding(self.encoding) from None
        self._decoder = codecs.getincrementaldecoder(self.encoding)()

    @property
    def is_guessed(self) -> bool:
        return not self._given and self.encoding == "cp1252"

    @property
    def notes(self) -> list[str]:
        note = f"{self._name} is not UTF-8, and was read as cp1252. If letters look wrong, give --encoding."
        return [note] if self.is_guessed else []

    def to_utf8(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """With no byte-order mark."""
        is_start = True
        for chunk in chain(chunks, [b""]):
            if chunk and self._is_plain(chunk):
                self._line, is_start = self._line + chunk.count(b"\n"), False
                yield chunk
                continue
            try:
                text = self._decoded(chunk, is_last=not chunk)
                converted = (text.removeprefix("\ufeff") if is_start else text).encode()
            except UnicodeError as error:  # Also from encoding, as some codecs give halves of characters.
                raise self._no_text(chunk[: getattr(error, "start", 0)]) from None
            if b"\0" in converted:
                raise self._no_text(converted.partition(b"\0")[0])
            if self.is_guessed and (place := pl.Series([text]).str.find(_GARBLED).item()) is not None:
                line = self._line + converted.count(b"\n", 0, place)
                raise InputError(
                    f"{self._name}, line {line}: this is not text in UTF-8, and looks garbled as cp1252. "
                    "Name its `encoding`, such as cp1251 for Cyrillic."
                )
            self._line += converted.count(b"\n")
            self._is_ascii &= text.isascii()
            is_start &= not text
            yield converted

    def _is_plain(self, chunk: bytes) -> bool:
        """Whether it is ASCII that stands as it is. Not where the last chunk ended inside a character."""
        return self.encoding == "utf-8" and not self._decoder.getstate()[0] and chunk.isascii() and b"\0" not in chunk

    def _decoded(self, chunk: bytes, is_last: bool) -> str:
        try:
            return self._decoder.decode(chunk, is_last)
        except UnicodeDecodeError as error:
            if self._given or not self._is_ascii or not error.object[: error.start].isascii():
                raise
            match = from_bytes(error.object, cp_isolation=_CANDIDATES, preemptive_behaviour=False).best()
            if match is None:
                raise
            self.encoding = codecs.lookup(match.encoding).name
            self._decoder = codecs.getincrementaldecoder(self.encoding)()
            return self._decoder.decode(error.object, is_last)

    def _no_text(self, before: bytes) -> InputError:
        line = self._line + before.count(b"\n")
        return InputError(
            f"{self._name}, line {line}: this is not text in {self._given or 'UTF-8, UTF-16 or cp1252'}. "
            "Name its encoding with `encoding`, or save it as UTF-8."
        )


def unknown_encoding(encoding: str) -> SettingsError:
    return SettingsError(f"`encoding={encoding!r}` is unknown. Try utf-8, cp1252, cp1250 or utf-16.")


def as_utf8(content: bytes, name: str, encoding: str | None) -> tuple[bytes, str]:
    """The content as UTF-8, and the encoding that it had."""
    decoder = Decoder(name, encoding)
    return b"".join(decoder.to_utf8([content])), decoder.encoding
