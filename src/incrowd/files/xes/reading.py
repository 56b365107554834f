"""Read XES as a stream. Only the columns grow with the file."""

import gzip
import zlib
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NoReturn
from xml.parsers import expat

import numpy as np
import polars as pl

from incrowd import progress
from incrowd.errors import InputError
from incrowd.files.xes.document import PLAIN_KINDS, Attributes, Document, Extra, Node

_CHUNK = 1 << 22
_DEEPEST = 100
_KINDS = {kind: number for number, kind in enumerate(PLAIN_KINDS)}


class _Column:
    __slots__ = ("kinds", "last_row", "parts", "rows", "waiting")

    def __init__(self) -> None:
        self.rows, self.kinds, self.last_row = array("q"), bytearray(), -1
        self.waiting: list[str] = []
        self.parts: list[pl.Series] = []

    def pack(self) -> None:
        if self.waiting:
            self.parts.append(pl.Series(self.waiting, dtype=pl.String))
            self.waiting.clear()


class _Table:
    def __init__(self) -> None:
        self.row = -1
        self.columns: dict[str, _Column] = {}
        self.extras: list[Extra] = []

    def finish(self) -> Attributes:
        result = Attributes(self.row + 1, {}, {}, self.extras)
        for key in list(self.columns):
            column = self.columns.pop(key)
            column.pack()
            places = np.full(result.rows, -1)
            places[np.frombuffer(column.rows, np.int64)] = np.arange(len(column.rows))
            found = pl.Series(places).replace(-1, None)
            result.values[key] = pl.concat(column.parts).gather(found).alias(key)
            kinds = np.frombuffer(column.kinds, np.uint8)
            is_uniform = (kinds == kinds[0]).all()
            result.kinds[key] = PLAIN_KINDS[kinds[0]] if is_uniform else pl.Series(PLAIN_KINDS)[kinds].gather(found)
        return result


class _Reader:
    """`open` has an entry for each open element: a table, a node, or the tag and attributes of a cell."""

    def __init__(self, name: str) -> None:
        self.name, self.header = name, Node("log", {}, [])
        self.traces, self.events, self.owners = _Table(), _Table(), array("q")
        self.open: list[_Table | Node | tuple[str, dict[str, str]] | None] = [None]
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self.start
        self.parser.EndElementHandler = lambda _, close=self.open.pop: close()
        self.parser.StartDoctypeDeclHandler = self.doctype

    def refuse(self, cause: str) -> NoReturn:
        place = f"line {self.parser.CurrentLineNumber}, column {self.parser.CurrentColumnNumber + 1}"
        raise InputError(f"{self.name}, {place}: {cause}")

    def doctype(self, _: str, system: str | None, public: str | None, has_subset: bool) -> None:
        if system or public or has_subset:
            self.refuse("it has a DTD, which XES does not use and which is never expanded. Remove the DOCTYPE.")

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        # Nearly every element is a plain attribute of an event, so that case is spelt out here.
        parent = self.open[-1]
        if type(parent) is _Table and tag in _KINDS and len(attributes) == 2:
            try:
                key, value = attributes["key"], attributes["value"]
            except KeyError:
                return self.start_other(tag, attributes)
            column = parent.columns.get(key) or parent.columns.setdefault(key, _Column())
            if column.last_row != parent.row:
                column.last_row = parent.row
                column.rows.append(parent.row)
                column.kinds.append(_KINDS[tag])
                column.waiting.append(value)
                return self.open.append((tag, attributes))
        return self.start_other(tag, attributes)

    def start_other(self, tag: str, attributes: dict[str, str]) -> None:
        parent = self.open[-1]
        if tag == "event" and parent is self.traces:
            self.events.row += 1
            self.owners.append(self.traces.row)
            self.open.append(self.events)
        elif tag == "trace" and parent is self.header:
            self.traces.row += 1
            self.open.append(self.traces)
        elif ":" in tag:
            self.start(tag.rpartition(":")[2], attributes)
        elif parent is None:
            if tag != "log":
                self.refuse("this is XML, but no XES log. Export the log as XES.")
            self.header.attributes.update(attributes)
            self.open.append(self.header)
        else:
            self.start_node(Node(tag, attributes, []))

    def start_node(self, node: Node) -> None:
        parent = self.open[-1]
        if node.tag in ("log", "trace") or (node.tag == "event" and parent is not self.header):
            self.refuse(f"a <{node.tag}> cannot stand here. Mend the nesting.")
        if len(self.open) > _DEEPEST:
            self.refuse(f"elements are nested more than {_DEEPEST} deep. Flatten them.")
        if isinstance(parent, _Table):
            if node.tag in _KINDS and len(node.attributes) > 2 and {"key", "value"} <= node.attributes.keys():
                self.start(node.tag, {name: node.attributes[name] for name in ("key", "value")})
                has_cell = not isinstance(self.open.pop(), Node)
                parent.extras[len(parent.extras) - (not has_cell) :] = [Extra(parent.row, node, has_cell)]
            else:
                parent.extras.append(Extra(parent.row, node, has_cell=False))
        elif isinstance(parent, Node):
            parent.children.append(node)
        elif parent is not None and isinstance(table := self.open[-2], _Table):  # A cell turns out to have children.
            self.open[-1] = cell = Node(*parent, [node])
            table.extras.append(Extra(table.row, cell, has_cell=True))
        self.open.append(node)


def read_xes(path: Path) -> Document:
    reader = _Reader(str(path))
    try:
        with path.open("rb") as file, progress.task("Reading the log", path.stat().st_size) as show:
            for chunk in _chunks(file):
                reader.parser.Parse(chunk, not chunk)
                for column in (*reader.traces.columns.values(), *reader.events.columns.values()):
                    column.pack()
                show(file.tell())
    except InputError:
        raise
    except expat.ExpatError as error:
        raise InputError(
            f"{path}, line {error.lineno}, column {error.offset + 1}: the XML is cut short or malformed "
            f"({expat.errors.messages[error.code]}). Get a whole copy, or export it again."
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        reader.refuse("the gzip data is cut short or damaged after this point. Get a whole copy.")
    except (LookupError, ValueError):
        reader.refuse("its encoding is not supported. Save it as UTF-8.")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path and its permissions.") from None
    return Document(reader.header, reader.traces.finish(), reader.events.finish(), np.array(reader.owners, np.int64))


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    """The content, and then an empty chunk to mark its end."""
    is_packed = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    stream = gzip.GzipFile(fileobj=file) if is_packed else file
    while chunk := stream.read(_CHUNK):
        yield chunk
    yield b""
