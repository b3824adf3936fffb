"""How much sooner than RecBole do our models reach RecBole's best NDCG@10 on MovieLens-1M?"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from recaudit.data import ItemLists
from recaudit.experiments.protocol import filter_rare, split_users
from recaudit.recommenders.building import build
from recaudit.recommenders.quality import ndcg
from recaudit.recommenders.ranking import popular, recommend
from recaudit.tables import read_histories

PEERS = {"ncf": "NeuMF", "bert4rec": "BERT4Rec", "caser": "Caser", "gru4rec": "GRU4Rec"}
# Ours with the sizes and the loss of RecBole's, so that like races like; the rates are our own.
MATCHED = {
    "ncf": {
        "width": 64,
        "dropout": 0.1,
        "batch_size": 2048,
        "bfloat16": True,
        "learning_rate": 0.004,
    },
    "bert4rec": {"width": 64, "heads": 2, "window": 50, "learning_rate": 0.003},
    "caser": {"width": 64, "dropout": 0.4, "softmax": True, "learning_rate": 0.003},
    "gru4rec": {"width": 128, "layers": 1, "dropout": 0.3, "softmax": True},
}
PATIENCE_IN_EPOCHS = 10


class SavedScores:
    def __init__(self, path):
        self.scores = np.load(path)

    def score(self, histories, users):
        return self.scores[users]


def members_of(path, seed):
    data, _ = filter_rare(read_histories(path, keep_repeats=True)[0], min_per_user=20)
    group = split_users(data, seed=seed).target
    return group.members.lists, group.held_out.take(np.flatnonzero(group.is_member))


def run_recbole(name, histories, quality, options):
    """Its NDCG@10 over time, until the budget ends or it has stopped improving."""
    script = Path(__file__).resolve().with_name("peer.py")
    command = [options.python.absolute(), script, PEERS[name], options.budget, options.seed]
    threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(options.threads))
    curve = []
    with tempfile.TemporaryDirectory() as folder:
        arrays = {key: getattr(histories, key) for key in ("items", "offsets", "n_items")}
        np.savez(Path(folder, "histories.npz"), **arrays)
        with subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env=os.environ | threads | {"PYTHONWARNINGS": "ignore"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        ) as peer:
            for line in peer.stdout:
                point = json.loads(line)
                curve.append(point | {"ndcg": quality(SavedScores(Path(folder, "scores.npy")))})
                has_converged = point["epochs"] - best_of(curve)["epochs"] >= PATIENCE_IN_EPOCHS
                if has_converged or point["seconds"] >= options.budget:
                    break
                peer.stdin.write(b"go on\n")
    if peer.returncode:
        raise SystemExit(f"RecBole's {PEERS[name]} failed; see its message above.")
    return curve


def run_ours(name, histories, quality, goal, options):
    """Our NDCG@10 after each epoch, until it reaches ``goal`` or the budget ends."""
    settings = {} if options.defaults else MATCHED[name]
    # As for RecBole, importing and compiling are not timed.
    build(name, device="cpu", epochs=1, **settings).fit(histories.take(np.arange(2)), seed=0)
    model = build(name, device="cpu", epochs=10_000, **settings)
    curve, spent, began = [], 0.0, time.perf_counter()

    def stop():
        nonlocal spent, began
        spent += time.perf_counter() - began
        curve.append({"seconds": spent, "epochs": len(curve) + 1, "ndcg": quality(model)})
        began = time.perf_counter()
        return curve[-1]["ndcg"] >= goal or spent >= options.budget

    model.fit(histories, seed=options.seed, stop=stop)
    return curve


def best_of(curve):
    return max(curve, key=lambda point: point["ndcg"])


def describe(record):
    theirs, ours = best_of(record["recbole"]), best_of(record["ours"])
    sooner = f"{theirs['seconds'] / ours['seconds']:.1f} times sooner"
    return (
        f"{record['model']}: RecBole {theirs['ndcg']:.4f} at {theirs['seconds']:.1f} s, "
        f"ours {ours['ndcg']:.4f} at {ours['seconds']:.1f} s, popularity {record['popular']:.4f}: "
        + (sooner if ours["ndcg"] >= theirs["ndcg"] else "not reached")
    )


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("interactions", type=Path, help="MovieLens-1M, as a file of histories")
    parser.add_argument("--python", type=Path, required=True, help="of RecBole's environment")
    parser.add_argument("--out", type=Path, required=True, help="JSON Lines; a rerun resumes")
    parser.add_argument("--models", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--budget", type=float, default=600, help="seconds of training")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--defaults", action="store_true", help="race our default settings")
    return parser.parse_args()


def main():
    options = parse_options()
    torch.set_num_threads(options.threads)
    histories, held_out = members_of(options.interactions, options.seed)

    def mean_ndcg(lists: ItemLists):
        return float(np.nanmean(ndcg(lists, held_out)))

    def quality(model):
        return mean_ndcg(recommend(model, histories, np.arange(len(histories)), 10))

    baseline = mean_ndcg(popular(histories, histories, 10, keep_seen=False))
    options.out.touch()
    records = [json.loads(line) for line in options.out.read_text().splitlines()]
    for name in options.models:
        key = {"model": name} | {k: getattr(options, k) for k in ("budget", "threads", "seed")}
        earlier = [record for record in records if key.items() <= record.items()]
        record = next((r for r in earlier if r["defaults"] == options.defaults), None)
        if record is None:
            theirs = (
                earlier[0]["recbole"] if earlier else run_recbole(name, histories, quality, options)
            )
            ours = run_ours(name, histories, quality, best_of(theirs)["ndcg"], options)
            curves = {"popular": baseline, "recbole": theirs, "ours": ours}
            record = key | {"defaults": options.defaults} | curves
            with options.out.open("a") as file:
                print(json.dumps(record), file=file)
        print(describe(record), flush=True)


if __name__ == "__main__":
    main()
