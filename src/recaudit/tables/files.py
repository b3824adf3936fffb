"""From a path to files of plain UTF-8 or binary content, and to their fingerprint."""

import glob
import gzip
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from recaudit.tables.layout import TableError

BLOCK = 1 << 22
LONGEST_LINE = 1 << 22
MOST_EXPANSION = 200
_EXPANSION_ALWAYS_ALLOWED = 1 << 26


def expanded(path: str | os.PathLike[str]) -> Path:
    """With ``~`` as the home folder. Unlike ``Path``'s own, it leaves ``~$book.xlsx`` alone."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def find_parts(path: Path) -> list[Path]:
    """The file itself, or the data files of a folder or a glob, in order of name."""
    if path.is_file():
        return [path]
    if path.is_dir():
        found = list(_inside(path))
    elif path.exists():
        raise TableError("is a pipe or a device; save its content to a file first")
    else:
        matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        named = [match for match in matches if _is_data(Path(match.name))]
        found = [part for match in named for part in (match, *_inside(match))]
        if not found:
            raise TableError("no such file; check the path")
    if not (parts := sorted({part for part in found if part.is_file()})):
        raise TableError("holds no data files; check the path")
    return parts


def _inside(folder: Path) -> Iterator[Path]:
    return (part for part in folder.rglob("*") if _is_data(part.relative_to(folder)))


def _is_data(relative: Path) -> bool:
    markers = any(name.startswith(("_", ".", "~$")) for name in relative.parts)
    return not markers and relative.suffix != ".crc"


def partition_values(part: Path, root: Path) -> dict[str, str]:
    """The columns that Spark and Hive keep in folder names, as in ``day=3/``."""
    folders = Path(os.path.relpath(part, root)).parts[:-1]
    return dict(folder.split("=", 1) for folder in folders if "=" in folder)


def fingerprint(parts: list[Path]) -> str:
    """The SHA-256 of the parts' bytes, one after another."""
    digest = hashlib.sha256()
    for part in parts:
        with part.open("rb") as file:
            while block := file.read(BLOCK):
                digest.update(block)
    return digest.hexdigest()


def head(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def unzipped(path: Path, cleanup: ExitStack) -> Path:
    if head(path, 2) != b"\x1f\x8b":
        return path
    limit = max(_EXPANSION_ALWAYS_ALLOWED, MOST_EXPANSION * path.stat().st_size)

    def blocks() -> Iterator[bytes]:
        with gzip.open(path) as file:
            while block := file.read(BLOCK):
                if file.tell() > limit:
                    raise TableError(
                        f"expands to over {MOST_EXPANSION} times its size; unzip it yourself"
                    )
                yield block

    return spooled(blocks(), cleanup)


def as_utf8(path: Path, encoding: str | None, cleanup: ExitStack) -> Path:
    if encoding is None:
        return path
    try:
        with path.open(encoding=encoding, newline="") as file:
            return spooled(map(str.encode, iter(partial(file.read, BLOCK), "")), cleanup)
    except LookupError:
        raise TableError(f"unknown --encoding {encoding!r}; try cp1252 or utf-16") from None
    except UnicodeError:
        raise TableError(f"is not {encoding} text; correct --encoding") from None


def whole_lines(path: Path) -> Iterator[bytes]:
    """The file in blocks that end where a line does."""
    with path.open("rb") as file:
        while block := file.read(BLOCK):
            rest = file.readline(LONGEST_LINE)
            check_line_length(len(rest))
            yield block + rest


def check_line_length(length: int) -> None:
    if length >= LONGEST_LINE:
        raise TableError(f"has a line of over {LONGEST_LINE >> 20} MiB; write one row a line")


def spooled(blocks: Iterable[bytes], cleanup: ExitStack) -> Path:
    """A private file of these bytes, which lasts until ``cleanup`` closes."""
    path = Path(cleanup.enter_context(TemporaryDirectory(prefix="recaudit-"))) / "table"
    with path.open("wb") as file:
        file.writelines(blocks)
    return path
