"""Train one RecBole model for a budget, saving its scores as it goes. Runs in RecBole's Python."""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np
import torch
from recbole.config import Config
from recbole.data import create_dataset
from recbole.data.interaction import Interaction
from recbole.data.utils import create_samplers, get_dataloader
from recbole.utils import get_model, init_seed

# RecBole's own defaults for each model, except where a change serves it better in a short budget.
SETTINGS = {
    "NeuMF": {},
    "GRU4Rec": {"train_batch_size": 256, "MAX_ITEM_LIST_LENGTH": 20},
    "BERT4Rec": {"train_batch_size": 64, "MAX_ITEM_LIST_LENGTH": 50},
    "Caser": {"train_batch_size": 256, "MAX_ITEM_LIST_LENGTH": 5},
}
SCORINGS_PER_BUDGET = 20


def load(name, rows, seed):
    """RecBole's model and training batches, over every interaction in ``rows``."""
    lines = ["user_id:token\titem_id:token\ttimestamp:float"]
    lines += [f"{u}\t{i}\t{t}" for u, row in enumerate(rows) for t, i in enumerate(row)]
    Path("members").mkdir(exist_ok=True)
    Path("members/members.inter").write_text("\n".join(lines))
    settings = {
        "data_path": ".",
        "use_gpu": False,
        "load_col": {"inter": ["user_id", "item_id", "timestamp"]},
        "eval_args": {"split": {"RS": [1, 0, 0]}, "order": "TO", "group_by": "user"},
        **SETTINGS[name],
    }
    if name != "NeuMF":
        settings["train_neg_sample_args"] = None
    config = Config(name, "members", config_dict=settings)
    init_seed(seed, reproducibility=True)
    dataset = create_dataset(config)
    parts = dataset.build()
    sampler = create_samplers(config, dataset, parts)[0]
    batches = get_dataloader(config, "train")(config, parts[0], sampler, shuffle=True)
    return config, dataset, get_model(name)(config, parts[0]), batches


@torch.no_grad()
def score(config, dataset, model, rows, n_items):
    users = torch.tensor(dataset.token2id("user_id", [str(u) for u in range(len(rows))]))
    items = torch.arange(dataset.item_num)
    model.eval()
    if config["model"] == "NeuMF":
        # Filled in place: a list of rows fragments the heap, which slows the next timed step.
        found = torch.empty(len(users), len(items))
        for row, user in enumerate(users):
            found[row] = model(user.expand_as(items), items)
    else:
        width = config["MAX_ITEM_LIST_LENGTH"]
        recent = [dataset.token2id("item_id", [str(i) for i in row[-width:]]) for row in rows]
        fields = {
            "user_id": users,
            model.ITEM_SEQ: np.stack([np.pad(row, (0, width - len(row))) for row in recent]),
            model.ITEM_SEQ_LEN: np.array([len(row) for row in recent]),
        }
        found = model.full_sort_predict(Interaction(fields))
    model.train()
    scores = np.full((len(rows), n_items), -np.inf, np.float32)
    scores[:, dataset.id2token("item_id", items[1:]).astype(int)] = found[:, 1:]
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=SETTINGS)
    parser.add_argument("budget", type=float)
    parser.add_argument("seed", type=int)
    options = parser.parse_args()
    del sys.argv[1:]  # RecBole reads the command line too.
    data = np.load("histories.npz")
    rows = np.split(data["items"], data["offsets"][1:-1])
    config, dataset, model, batches = load(options.model, rows, options.seed)
    optimiser = torch.optim.Adam(model.parameters(), config["learning_rate"])

    # The loop of RecBole's Trainer, which itself cannot stop within an epoch.
    spent, steps = 0.0, 0
    while True:
        began = time.perf_counter()
        for place, batch in enumerate(batches, 1):
            optimiser.zero_grad()
            model.calculate_loss(batch).backward()
            optimiser.step()
            steps += 1
            lap = time.perf_counter() - began
            is_due = lap >= min(options.budget / SCORINGS_PER_BUDGET, options.budget - spent)
            if is_due or place == len(batches):
                spent += lap
                np.save("scores.npy", score(config, dataset, model, rows, int(data["n_items"])))
                print(json.dumps({"seconds": spent, "epochs": steps / len(batches)}), flush=True)
                if spent >= options.budget or not sys.stdin.readline():
                    return
                began = time.perf_counter()


if __name__ == "__main__":
    main()
