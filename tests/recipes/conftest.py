import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def python_with():
    """The interpreter that has a library: see scripts/install-peers."""

    def find(library):
        name = "rectools" if library == "rectools" else "peers"
        variable = f"RECAUDIT_{name.upper()}_PYTHON"
        if variable in os.environ:
            return os.environ[variable]
        if not (python := ROOT / f".venv-{name}" / "bin" / "python").exists():
            pytest.skip(
                f"run scripts/install-peers, or set {variable} to a Python that has {library}"
            )
        return python

    return find


@pytest.fixture
def run(tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run
