"""The measured parts of a page. Each stands between the lines `<!-- NAME -->` and `<!-- end -->`."""

import fcntl
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_SECTION = re.compile(r"<!-- ([\w-]+) -->\n(.*?)<!-- end -->", re.DOTALL)


@contextmanager
def edited(path: Path) -> Iterator[dict[str, str]]:
    """Gives the sections by name, and writes them back. Other runs wait for the page meanwhile."""
    with path.open("r+", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        text = file.read()
        sections = {name: content.strip() for name, content in _SECTION.findall(text)}
        yield sections
        text = _SECTION.sub(lambda old: f"<!-- {old[1]} -->\n{sections[old[1]]}".rstrip() + "\n<!-- end -->", text)
        file.seek(0)
        file.write(text)
        file.truncate()
