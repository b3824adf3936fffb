"""Outputs that appear whole or not at all, and never in an input's place."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import polars as pl

from recaudit.errors import InputError
from recaudit.tables import files
from recaudit.tables.ids import escaped

Destination = str | os.PathLike[str]
Content = bytes | pl.DataFrame | pl.LazyFrame
"""A frame is written as CSV, TSV or Parquet, by its path's suffix."""

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_PARQUET = (".parquet", ".pq")


def check_writable(folder: Destination) -> None:
    """Refuse, before any work is done, a folder that could not be made or written into."""
    if files.expanded(folder).is_file():
        raise InputError(f"{folder}: is a file, not a folder; choose another output")
    with _reported(folder), TemporaryFile(dir=_nearest(files.expanded(folder))):
        pass


def check_table_path(path: Destination | None) -> None:
    if path is not None and Path(path).suffix.lower() not in (*_SEPARATORS, *_PARQUET):
        raise InputError(f"{path}: has no suffix that names a format; end it in .csv or .parquet")


def check_outputs(outputs: Iterable[Destination | None], inputs: Iterable[object] = ()) -> None:
    """Refuse files that could not be written, or that would replace an input or join one."""
    sources = [files.expanded(table) for table in inputs if isinstance(table, str | os.PathLike)]
    taken: set[Path] = set()
    for output in (files.expanded(output) for output in outputs if output is not None):
        real = output.resolve()
        for source in sources:
            if files.is_part_of(source, output) or files.is_part_of(source, real):
                harm = "be lost" if output.exists() else f"be read as a part of {source}"
                raise InputError(
                    f"{output}: is {'an input' if output.exists() else 'among the inputs'}, and "
                    f"would {harm}; choose another output"
                )
        if output.exists() and not output.is_file():
            kind = "a folder; remove it or" if output.is_dir() else "a pipe or a device;"
            raise InputError(f"{output}: is {kind} choose another output")
        if any(real.is_relative_to(other) or other.is_relative_to(real) for other in taken):
            raise InputError(f"{output}: is named for two outputs; give each a file of its own")
        taken.add(real)
        check_writable(output.parent)


def check_same_set(outputs: Sequence[Path]) -> None:
    """Files that belong together replace an earlier run's, and never a part of something else."""
    present = [output for output in outputs if files.expanded(output).is_file()]
    if 0 < len(present) < len(outputs):
        raise InputError(
            f"{present[0]}: is not from an earlier run of this command, and would be lost; move "
            "it, or choose another output"
        )


def write_files(contents: Mapping[Path, Content], metadata: dict[str, str] | None = None) -> None:
    """Write all of these files or none. One that is replaced keeps its permissions.

    A file has no name until all are complete, so a run that is killed leaves no data behind.
    ``metadata`` goes into each Parquet file.
    """
    check_outputs(contents)
    with ExitStack() as cleanup:
        complete = {}
        for named, content in contents.items():
            path = files.expanded(named).resolve()  # A link stays, and its file is replaced.
            with _reported(path):
                complete[path] = file = cleanup.enter_context(_unnamed_file(_nearest(path.parent)))
                _write(content, named.suffix.lower(), file, metadata)
        parts = {path: path.with_name(f".{path.name}.part") for path in complete}
        for path, part in parts.items():
            with _reported(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                part.unlink(missing_ok=True)
                cleanup.callback(part.unlink, missing_ok=True)
                _give_name(complete[path], part, like=path)
        for path, part in parts.items():
            with _reported(path):
                part.replace(path)


def _write(content: Content, suffix: str, file: IO[bytes], metadata: dict[str, str] | None) -> None:
    if isinstance(content, bytes):
        with open(file.fileno(), "wb", closefd=False) as buffered:
            buffered.write(content)
    elif suffix in _PARQUET:
        content.lazy().sink_parquet(file, metadata=metadata)
    else:
        text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
        safe = content.lazy().with_columns(escaped(text).name.keep())
        safe.sink_csv(file, separator=_SEPARATORS[suffix])


def _nearest(folder: Path) -> Path:
    """The folder, or what exists of its path: it appears only on success."""
    return next(place for place in (folder, *folder.absolute().parents) if place.exists())


def _unnamed_file(folder: Path) -> IO[bytes]:
    # TemporaryFile asks for one that can never be given a name, and so has to be copied.
    with suppress(AttributeError, OSError):
        return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "r+b", buffering=0)
    return TemporaryFile(dir=folder, buffering=0)


def _give_name(file: IO[bytes], path: Path, like: Path) -> None:
    try:
        alias = files.OPEN_FILES / str(file.fileno())
        _copy_access(like, alias)
        # With a descriptor, Python calls linkat, which alone can follow the alias.
        os.link(alias, path, src_dir_fd=file.fileno())
    except (OSError, NotImplementedError):
        with path.open("xb") as named:
            _copy_access(like, path)
            file.seek(0)
            shutil.copyfileobj(file, named)


def _copy_access(old: Path, new: Path) -> None:
    if old.exists():
        with suppress(AttributeError, PermissionError):
            os.chown(new, -1, old.stat().st_gid)
        shutil.copymode(old, new)


@contextmanager
def _reported(path: Destination) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.ComputeError) as error:
        # Polars reports a full disk as a fault in the Parquet file.
        _, is_of_writing, cause = str(error).partition("\n")[0].rpartition("underlying IO error: ")
        if not (is_of_writing or isinstance(error, OSError)):
            raise
        raise InputError(
            f"{path}: cannot be written ({getattr(error, 'strerror', None) or cause}); free some "
            "space, or choose another output"
        ) from error
