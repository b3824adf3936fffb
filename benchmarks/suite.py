"""Every command and its function, with peak memory, beside the peers. Prints Markdown tables.

    python benchmarks/suite.py [--full] [--jobs infer audit] [--users 100000] [--folder DIR]

Inputs and finished measurements are kept in the folder, so a stopped run goes on where it was.
"""

import argparse
import compileall
import json
import os
import platform
import sys
import tempfile
from importlib.util import find_spec
from itertools import product
from pathlib import Path

from platformdirs import user_cache_path
from suite_jobs import HERE, Case, Jobs, run, warm_up_case

SMALL, MEDIUM, LARGE = 2_000, 100_000, 1_000_000
AXES = {
    "users": (SMALL, MEDIUM, LARGE),
    "items": (4_000, 50_000, 1_000_000),
    "ids": ("integer", "text"),
    "rows": ("grouped", "shuffled"),
    "format": ("parquet", "csv"),
}
EVERY = [Case(*values) for values in product(*AXES.values())]
PLAIN = [Case(SMALL, 4_000), Case(MEDIUM, 50_000), Case(LARGE, 50_000)]
HARD = [Case(users, 1_000_000, "text", "shuffled") for users in (MEDIUM, LARGE)]
VARIED = [
    Case(SMALL, 4_000, "text", "shuffled", "csv"),
    Case(MEDIUM, 4_000),
    Case(MEDIUM, 1_000_000),
    Case(MEDIUM, 50_000, "integer", "shuffled"),
    Case(MEDIUM, 50_000, "text", "grouped", "csv"),
    Case(LARGE, 4_000),
    Case(LARGE, 50_000, "text", "grouped", "csv"),
]
TEXT = [case for case in EVERY if case.ids == "text"]
TEXT_FILES = [case for case in VARIED if case.format == "csv"]
CATALOGUES = [Case(users, items) for users in (SMALL, MEDIUM) for items in AXES["items"]]

# For each job: its title, its usual cases, and its cases in a full run.
JOBS = {
    "infer": ("infer, with item vectors and the cold-start list", PLAIN + VARIED + HARD, EVERY),
    "infer_fitted": (
        "infer, with fitted item vectors and an estimated cold-start list",
        PLAIN,
        EVERY,
    ),
    "audit": ("audit", PLAIN + HARD, EVERY),
    "split": ("split", PLAIN + HARD[1:], EVERY),
    "collect": ("collect, up to 5,000 users a group, on loopback", TEXT_FILES, TEXT),
    "simulate": ("simulate --model icf", PLAIN, CATALOGUES + PLAIN[2:]),
    "defend": ("defend --model icf", PLAIN[:1], PLAIN[:2]),
    "demo": ("demo, on its own data", PLAIN[:1], PLAIN[:1]),
    "reproduce": ("reproduce --quick, on its own data", PLAIN[:1], PLAIN[:1]),
    "roc": ("ROC and AUC", PLAIN, PLAIN),
    "svd": ("Fitting item vectors", [*PLAIN[:2], VARIED[2]], CATALOGUES),
}
OWN_DATA = "demo", "reproduce"


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="every combination, which takes hours")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    for axis, values in AXES.items():
        parser.add_argument(
            f"--{axis}", nargs="+", type=type(values[0]), choices=values, default=values
        )
    parser.add_argument("--folder", type=Path, default=user_cache_path("recaudit") / "benchmarks")
    parser.add_argument("--data-dir", type=Path, help="the public data sets, to time reproduce")
    parser.add_argument("--again", action="store_true", help="measure anew what is selected")
    parser.add_argument("--only-inputs", action="store_true", help="generate them, and stop")
    return parser.parse_args()


def selected(options):
    for job in options.jobs:
        _, usual, full = JOBS[job]
        if job != "reproduce" or options.data_dir:
            for case in sorted(full if options.full else usual):
                if all(value in getattr(options, axis) for axis, value in case._asdict().items()):
                    yield job, case


def generate(case, folder):
    if not (folder / case.name).exists():
        print(f"Generating {case.name}", file=sys.stderr)
        run(HERE / "suite_inputs.py", folder / f"{case.name}.partial", *case)
        (folder / f"{case.name}.partial").rename(folder / case.name)


def measure(job, case, options):
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        jobs = Jobs(case, options.folder, Path(scratch), options.data_dir)
        return getattr(jobs, job)()


def print_table(title, rows):
    names = list(rows[0])
    print(f"\n### {title}\n")
    for cells in names, ["---"] * len(names), *(row.values() for row in rows):
        print("|", *(f"{cell:,} |" if isinstance(cell, int) else f"{cell} |" for cell in cells))


def main():
    options = parse_options()
    plan = list(selected(options))
    for _, case in plan:
        generate(warm_up_case(case), options.folder)
        generate(case, options.folder)
    if options.only_inputs:
        return
    # An editable install may lack the bytecode that pip gives the peers' libraries.
    compileall.compile_dir(Path(find_spec("recaudit").origin).parent, quiet=1)
    record = options.folder / "results.json"
    results = json.loads(record.read_text()) if record.exists() else {}
    tables, failures = {}, 0
    for job, case in plan:
        key = f"{job} {case.name}"
        if options.again or key not in results:
            try:
                results[key] = measure(job, case, options)
            except ChildProcessError as error:
                print(f"{key} failed: {error}", file=sys.stderr)
                failures += 1
                continue
            print(key, results[key], file=sys.stderr)
            record.with_suffix(".partial").write_text(json.dumps(results, indent=1))
            record.with_suffix(".partial").replace(record)
        inputs = {"users": case.users} if job == "roc" else case._asdict()
        tables.setdefault(job, []).append(({} if job in OWN_DATA else inputs) | results[key])
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for job, rows in tables.items():
        print_table(JOBS[job][0], rows)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
