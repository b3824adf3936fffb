"""Fetching a public data set from its makers."""

import shutil
import zipfile
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO
from urllib.request import urlopen

import polars as pl

from recaudit import progress
from recaudit.errors import RecauditError
from recaudit.experiments.datasets.catalogue import PublicSet
from recaudit.tables import check_writable, write_files

_LARGEST_BYTES = 1 << 30
_PATIENCE_SECONDS = 30


def fetch(known: PublicSet, folder: Path) -> None:
    """Put the makers' file in ``folder``, but only once it has proved whole and readable."""
    check_writable(folder)
    with TemporaryDirectory() as scratch, TemporaryFile() as body:
        unpacked = Path(scratch, known.file)
        try:
            _receive(known, body)
            _unpack(known, body, unpacked)
            rows = len(known.read(unpacked))
            if known.rows not in (None, rows):
                raise ValueError(f"it has {rows:,} rows, not {known.rows:,}")
        except (
            OSError,
            ValueError,
            HTTPException,
            zipfile.BadZipFile,
            pl.exceptions.PolarsError,
        ) as error:
            cause = str(error).partition("\n")[0]
            raise RecauditError(
                f"{known.url}: the download failed ({cause}). Try again, or fetch {known.file} "
                "yourself and name its folder with --data-dir."
            ) from error
        write_files({folder / known.file: unpacked.read_bytes()})


def _receive(known: PublicSet, body: IO[bytes]) -> None:
    with urlopen(known.url, timeout=_PATIENCE_SECONDS) as reply:
        promised = reply.length
        with progress.task(f"Downloading {known.file}", promised) as advance:
            while block := reply.read(1 << 16):
                advance(body.write(block))
                _refuse_if_huge(body.tell())
    if promised not in (None, body.tell()):
        raise ValueError(f"only {body.tell():,} of {promised:,} bytes arrived")
    body.seek(0)


def _unpack(known: PublicSet, body: IO[bytes], path: Path) -> None:
    if known.url.endswith(".zip"):
        archive = zipfile.ZipFile(body)
        entries = {PurePosixPath(entry.filename).name: entry for entry in archive.infolist()}
        if known.file not in entries:
            raise ValueError(f"the archive holds no {known.file}")
        _refuse_if_huge(entries[known.file].file_size)
        body = archive.open(entries[known.file])
    with body, path.open("wb") as file:
        shutil.copyfileobj(body, file)


def _refuse_if_huge(size: int) -> None:
    if size > _LARGEST_BYTES:
        raise ValueError(f"it is over {_LARGEST_BYTES:,} bytes")
