"""From a path to files of plain UTF-8 or binary content, and to their fingerprint."""

import glob
import gzip
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import IO

from recaudit.errors import RecauditError
from recaudit.tables.layout import TableError

BLOCK = 1 << 22
LONGEST_LINE = 1 << 22
MOST_EXPANSION = 200
OPEN_FILES = Path("/proc/self/fd")
"""Where Linux gives a path even to a file without a name."""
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


def is_part_of(table: Path, file: Path) -> bool:
    """Whether the file is read as a part of that table, or would be once it was written."""
    if file.is_file():
        with suppress(TableError):
            if any(map(file.samefile, find_parts(table))):
                return True
    if table.is_file():
        return False
    place, pattern = file.parent.resolve() / file.name, table.resolve()
    return any(
        _is_data(place.relative_to(folder))
        for folder in (place, *place.parents)
        if folder == pattern or (not table.exists() and _matches(folder, pattern))
    )


def _matches(path: Path, pattern: Path) -> bool:
    depth = len(path.parts) - len(pattern.parts) + 1
    parts = [each for part in pattern.parts for each in (["*"] * depth if part == "**" else [part])]
    return _is_data(Path(path.name)) and path.match(str(Path(*parts)))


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
    """A private file of these bytes, which lasts until ``cleanup`` closes.

    Where the system allows, it has no name, so that it vanishes even if the process is killed.
    """
    unnamed = OPEN_FILES.is_dir()
    with temporary_room():
        file = TemporaryFile() if unnamed else NamedTemporaryFile(delete=False)  # noqa: SIM115
    if unnamed:
        _allow_open_files(file.fileno())
    else:
        cleanup.callback(os.unlink, file.name)
    cleanup.callback(_discard, file)
    for block in blocks:
        with temporary_room():
            file.write(block)
            file.flush()
    return OPEN_FILES / str(file.fileno()) if unnamed else Path(file.name)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # A write that has failed fails again here.
        file.close()


def _allow_open_files(count: int) -> None:
    """A table may have thousands of parts, and each copy stays open until all are read."""
    import resource

    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 2 * count > allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(2 * allowed, most), most))


@contextmanager
def temporary_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RecauditError(
            f"A large table needs room in the temporary folder ({error.strerror}). "
            "Free some, or set TMPDIR to a folder on a larger disk."
        ) from error
