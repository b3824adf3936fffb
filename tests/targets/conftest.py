import pytest
from targets.helpers import Server

from recaudit.targets.http import client


@pytest.fixture
def serve():
    servers = []

    def start(respond):
        servers.append(Server(respond))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def target_file(tmp_path):
    """Write a target file for a server. Values are TOML; ``None`` leaves a key out."""

    def write(server, path="/recommend", **settings):
        settings = {
            "url": f'"{getattr(server, "url", server)}{path}"',
            "items": '"items"',
            "rate": 5000,
            "body": '{ user = "{user_id}", history = "{history}", n = "{n}" }',
        } | settings
        lines = [f"{key} = {value}" for key, value in settings.items() if value is not None]
        (tmp_path / "target.toml").write_text("\n".join(lines))
        return tmp_path / "target.toml"

    return write


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(client, "_LONGEST_BACKOFF", 0.02)
