"""Finished steps, kept so that a stopped run goes on from the candidate that it had reached."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from recaudit import progress
from recaudit.data import Floats
from recaudit.defences.guarantee import Claim
from recaudit.experiments.cache import Arrays, Cache, digest
from recaudit.report.model import Report

_VERDICT = TypeAdapter(tuple[Report, Claim])


@dataclass(frozen=True, eq=False)
class Attempt:
    report: Report
    values: Floats
    """Each rated user's NDCG@10."""
    claim: Claim


@dataclass(eq=False)
class Notebook:
    folder: Path | None = None
    keys: Mapping[str, str] = field(default_factory=dict)
    """For each candidate that may be kept on disk, a digest of all that it is made from."""
    _held: dict[tuple[str, str], Arrays] = field(default_factory=dict)

    def attempt(self, name: str, stage: str, make: Callable[[], Attempt]) -> Attempt:
        def arrays() -> Arrays:
            made = make()
            text = _VERDICT.dump_json((made.report, made.claim))
            return {"verdict": np.frombuffer(text, np.uint8), "values": made.values}

        kept = self._fetch(name, stage, arrays)
        report, claim = _VERDICT.validate_json(kept["verdict"].tobytes())
        return Attempt(report, kept["values"], claim)

    def values(self, name: str, stage: str, make: Callable[[], Floats]) -> Floats:
        return self._fetch(name, f"quality, {stage}", lambda: {"values": make()})["values"]

    def _fetch(self, name: str, step: str, make: Callable[[], Arrays]) -> Arrays:
        if (name, step) not in self._held:
            self._held[name, step] = self._from_disk(name, step, make)
        return self._held[name, step]

    def _from_disk(self, name: str, step: str, make: Callable[[], Arrays]) -> Arrays:
        if self.folder is None or name not in self.keys:
            return make()
        cache, key = Cache(self.folder), digest(self.keys[name], step)
        if (arrays := cache.load("defend", key)) is None:
            cache.save("defend", key, arrays := make())
        else:
            progress.say(f"Kept from an earlier run: {name} ({step})")
        return arrays
