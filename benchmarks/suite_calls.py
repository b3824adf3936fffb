"""The parts of the suite that run inside Python, each in a process of its own.

python benchmarks/suite_calls.py NAME JSON_ARGUMENTS
"""

import json
import socket
import sys
import time

import numpy as np
import polars as pl

import recaudit

REPEATED_UNDER_SECONDS = 5


def seconds(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def best(call):
    return min(seconds(call) for _ in range(3))


def function(name, warm_up, arguments):
    """A public function, once a small call has paid for its imports."""
    getattr(recaudit, name)(**warm_up)
    first = seconds(call := lambda: getattr(recaudit, name)(**arguments))
    return min(first, best(call)) if first < REPEATED_UNDER_SECONDS else first


def roc(users):
    from sklearn.metrics import auc, roc_curve

    from recaudit.stats import Roc

    rng = np.random.default_rng(0)
    is_member = rng.random(users) < 0.5
    scores = rng.normal(is_member)

    def ours():
        curve = Roc.of(scores[is_member], scores[~is_member])
        return curve.points(), curve.auc().value

    def theirs():
        return auc(*roc_curve(is_member, scores, drop_intermediate=False)[:2])

    np.testing.assert_allclose(ours()[1], theirs())
    return best(ours), best(theirs)


def svd(histories):
    """On the sample that an audit fits on, with as many products of the matrix on both sides."""
    from sklearn.utils.extmath import randomized_svd

    from recaudit.engine.knowledge import MOST_BACKGROUND_USERS
    from recaudit.tables import spool_histories
    from recaudit.vectors import fit_vectors

    table = spool_histories(histories)[0]
    lists = table.rows(np.arange(min(len(table.users), MOST_BACKGROUND_USERS)))
    matrix = lists.matrix()[:, lists.item_counts() > 0]
    return (
        best(lambda: fit_vectors(lists)),
        best(lambda: randomized_svd(matrix, 100, n_iter=2, random_state=0)),
    )


def difference(ours, theirs):
    """The largest gap between two files' scores."""
    one, other = (pl.read_parquet(path).sort("user_id") for path in (ours, theirs))
    if not one["user_id"].equals(other["user_id"]) or one["score"].has_nulls():
        raise SystemExit(f"{ours} and {theirs} score different users.")
    return (one["score"] - other["score"]).abs().max()


def serve(descriptor):
    import http_collect

    http_collect.serve(socket.socket(fileno=descriptor))


if __name__ == "__main__":
    calls = {call.__name__: call for call in (function, roc, svd, difference, serve)}
    print(json.dumps(calls[sys.argv[1]](*json.loads(sys.argv[2]))))
