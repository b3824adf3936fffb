"""Requests a second: ``collect`` against a plain threaded ``requests`` script.

Both read the same Parquet file, post each user's history to the same loopback server over 16
connections, and write the lists as Parquet. The server runs in a process of its own.

    python benchmarks/http_collect.py [--users 20000] [--repeats 3]
"""

import argparse
import asyncio
import json
import multiprocessing
import socket
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import requests
from aiohttp import web

from recaudit.api.collect import collect

CONNECTIONS = 16
TARGET = """
url = "{url}"
items = "items"
rate = 1000000
concurrency = {connections}
body = {{ user = "{{user_id}}", history = "{{history}}", n = "{{n}}" }}
"""


def serve(listener):
    lists = [json.dumps({"items": [f"i{k + r}" for r in range(100)]}) for k in range(100)]

    async def recommend(request):
        history = json.loads(await request.read())["history"]
        reply = lists[int(history[0][1:]) % 100 if history else 0]
        return web.Response(text=reply, content_type="application/json")

    async def run():
        runner = web.ServerRunner(web.Server(recommend, access_log=None))
        await runner.setup()
        await web.SockSite(runner, listener).start()
        await asyncio.Event().wait()

    asyncio.run(run())


def with_requests(url, folder):
    rows = pl.read_parquet(folder / "histories.parquet").sort("position")
    histories = rows.group_by("user_id").agg("item_id")
    local = threading.local()

    def ask(row):
        if not hasattr(local, "session"):
            local.session = requests.Session()
            local.session.trust_env = False  # Looking for a proxy on each call is slow.
        reply = local.session.post(url, json={"user": row[0], "history": row[1], "n": 100})
        reply.raise_for_status()
        return reply.json()["items"]

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        lists = list(pool.map(ask, histories.iter_rows()))
    table = histories.with_columns(item_id=pl.Series(lists)).explode("item_id")
    table.write_parquet(folder / "plain.parquet")
    return table


def with_recaudit(url, folder):
    (folder / "target.toml").write_text(TARGET.format(url=url, connections=CONNECTIONS))
    return collect(
        target=folder / "target.toml", histories=folder / "histories.parquet", out=folder / "out"
    ).recommendations.select("user_id", "item_id")


def write_histories(path, users, length=20):
    starts = np.random.default_rng(0).integers(5000, size=(users, 1))
    pl.DataFrame(
        {
            "user_id": np.arange(users).repeat(length),
            "item_id": (starts + np.arange(length)).ravel(),
            "position": np.tile(np.arange(length), users),
        }
    ).with_columns(
        user_id=pl.format("u{}", "user_id"), item_id=pl.format("i{}", "item_id")
    ).write_parquet(path)


def compare(url, folder, users, repeats):
    seconds = {with_requests: [], with_recaudit: []}
    for _ in range(repeats):
        tables = []
        for client, times in seconds.items():
            wall, cpu = time.perf_counter(), time.process_time()
            tables.append(client(url, folder))
            times.append((time.perf_counter() - wall, time.process_time() - cpu))
        plain, ours = (table.sort("user_id", maintain_order=True) for table in tables)
        if not plain.equals(ours):
            raise SystemExit("The two clients got different lists.")
    for client, times in seconds.items():
        wall, cpu = map(statistics.median, zip(*times, strict=True))
        print(f"{client.__name__}: {users / wall:,.0f} a second, {users / cpu:,.0f} a CPU second")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryDirectory() as name:
        spawn = multiprocessing.get_context("spawn")
        spawn.Process(target=serve, args=(listener,), daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/recommend"
        requests.post(url, json={"history": []}).raise_for_status()
        write_histories(Path(name) / "histories.parquet", options.users)
        compare(url, Path(name), options.users, options.repeats)


if __name__ == "__main__":
    main()
