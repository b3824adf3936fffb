"""What the suite measures on one set of inputs. Each job returns the cells of a table's row.

Nothing numerical is imported here: on Linux a child's peak memory starts from its parent's.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
MOST_ROUNDS = 7
NO_NEW_ROUND_AFTER_SECONDS = 20
TOLERANCE = 1e-4
TARGET = """
url = "http://127.0.0.1:{port}/recommend"
items = "items"
rate = 1000000
body = {{ user = "{{user_id}}", history = "{{history}}", n = "{{n}}" }}
"""


class Case(NamedTuple):
    users: int
    items: int
    ids: str = "integer"
    rows: str = "grouped"
    format: str = "parquet"

    @property
    def name(self):
        return "-".join(map(str, self))


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.peak_bytes / 2**30:.2f} GiB"


def run(*arguments):
    """One Python process, from its start to its end."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *map(str, arguments)], stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode:
            raise ChildProcessError(f"{child.args} ended with {child.returncode}: {errors.read()}")
        unit = 1 if sys.platform == "darwin" else 1024
        return Run(seconds, usage.ru_maxrss * unit, output.read())


def fastest(*commands):
    """Each one's best run. They take turns, so that a slow spell of the machine hits them all."""
    rounds, deadline = [], time.monotonic() + NO_NEW_ROUND_AFTER_SECONDS * len(commands)
    while not rounds or (len(rounds) < MOST_ROUNDS and time.monotonic() < deadline):
        rounds.append([run(*arguments) for arguments in commands])
    return [min(runs) for runs in zip(*rounds, strict=True)]


def call(name, *arguments):
    return json.loads(run(HERE / "suite_calls.py", name, json.dumps(arguments, default=str)).output)


@dataclass
class Jobs:
    case: Case
    inputs: Path
    scratch: Path
    data_dir: Path | None

    def infer(self):
        names = "histories", "recommendations", "cold-start", "item-vectors"
        paths = [self._file(self.case, name) for name in names]
        peers = [
            (HERE / "peers.py", way, *paths, self.scratch / f"{way}.parquet")
            for way in ("scipy", "torch", "read")
        ]
        cells, (ours, scipy, torch, read) = self._command("infer", names, "ours.parquet", peers)
        gap = max(
            call("difference", self.scratch / "ours.parquet", self.scratch / f"{way}.parquet")
            for way in ("scipy", "torch")
        )
        if not gap < TOLERANCE:
            raise SystemExit(f"On {self.case.name}, the peers' scores differ from ours by {gap}.")
        return cells | {
            "Polars + SciPy": str(scipy),
            "Polars + embedding_bag": str(torch),
            "only reading": f"{read.seconds:.2f} s",
            "speed-up": f"{min(scipy, torch).seconds / ours.seconds:.1f}",
        }

    def infer_fitted(self):
        return self._command("infer", ("histories", "recommendations"), "ours.parquet")[0]

    def audit(self):
        return self._command("audit", ("histories", "recommendations", "cold-start", "members"))[0]

    def split(self):
        return self._command("split", ["data"])[0]

    def simulate(self):
        return self._command("simulate", ["data"], model="icf")[0]

    def defend(self):
        return self._command("defend", ["data"], model="icf")[0]

    def demo(self):
        return self._command("demo", [])[0]

    def reproduce(self):
        arguments = "--quick", "--data-dir", self.data_dir, "--cache-dir", self.scratch / "cache"
        done = run("-m", "recaudit", "reproduce", *arguments, "--out", self.scratch / "out")
        return {"command": str(done)}

    def collect(self):
        with self._server() as target:
            return self._command("collect", ("histories", "members"), target=target)[0]

    def roc(self):
        return self._race(call("roc", self.case.users))

    def svd(self):
        return self._race(call("svd", self._file(self.case, "histories")))

    def _race(self, seconds):
        ours, theirs = (f"{1000 * each:,.1f} ms" for each in seconds)
        ratio = f"{seconds[1] / seconds[0]:.1f}"
        return {"recaudit": ours, "scikit-learn": theirs, "speed-up": ratio}

    def _command(self, name, files, out="out", peers=(), **options):
        def keywords(case):
            paths = {file.replace("-", "_"): self._file(case, file) for file in files}
            return paths | options | {"out": self.scratch / out}

        flags = [
            value if key == "data" else f"--{key.replace('_', '-')}={value}"
            for key, value in keywords(self.case).items()
        ]
        inside = call("function", name, keywords(warm_up_case(self.case)), keywords(self.case))
        runs = fastest(("-m", "recaudit", name, *flags), *peers)
        return {"command": str(runs[0]), "function": f"{inside:.2f} s"}, runs

    def _file(self, case, name):
        suffix = "parquet" if name == "item-vectors" else case.format
        return self.inputs / case.name / f"{'histories' if name == 'data' else name}.{suffix}"

    @contextmanager
    def _server(self):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            target = self.scratch / "target.toml"
            target.write_text(TARGET.format(port=listener.getsockname()[1]))
            command = [sys.executable, HERE / "suite_calls.py", "serve", f"[{listener.fileno()}]"]
            with subprocess.Popen(command, pass_fds=[listener.fileno()]) as server:
                try:
                    yield target
                finally:
                    server.terminate()


def warm_up_case(case):
    return case._replace(users=2_000, items=4_000)
