"""The users, models and ways of serving that the catalogue's systems are built from."""

import zlib
from contextlib import ExitStack
from functools import cache, cached_property
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from targets.helpers import Server

from recaudit.data import ItemLists
from recaudit.experiments.shop import synthetic_shop
from recaudit.recommenders.icf import ItemCF

N = 20


class World(ExitStack):
    """Members have the lowest ids, as they often do, so that an echo of an id would mislead."""

    def __init__(self, group, seed, catalogue=None):
        super().__init__()
        self.group, self.seed, self.rng = group, seed, np.random.default_rng(seed)
        self.catalogue = catalogue or group
        self.rows = synthetic_shop(4 * group, self.catalogue, seed)
        self.history = dict(self.rows.group_by("user_id").agg("item_id").iter_rows())
        self.members, self.non_members, self.auxiliary, self.others = (
            range(1 + part * group, 1 + (part + 1) * group) for part in range(4)
        )
        self.audited, self.everybody = range(1, 2 * group + 1), range(1, 3 * group + 1)
        self.clock = count()

    # Models: each is a function from a history to (item, score) pairs.

    def lists_of(self, users):
        return ItemLists.from_rows([self.history[user] for user in users], self.catalogue + 1)

    def icf(self, users):
        model = ItemCF()
        model.fit(self.lists_of(users))
        table = model.similar.matrix()
        table.data = model.similar.scores
        table = table.toarray()
        return self.ranked(lambda history: table[history].sum(axis=0))

    def user_knn(self, users, neighbours=20):
        matrix = self.lists_of(users).matrix().toarray()
        by_item = np.ascontiguousarray(matrix.T / np.sqrt(matrix.sum(axis=1)))

        def scores(history):
            likeness = by_item[history].sum(axis=0)
            nearest = np.argpartition(-likeness, neighbours)[:neighbours]
            return likeness[nearest] @ matrix[nearest]

        return self.ranked(scores)

    def ease(self, users):
        matrix = self.lists_of(users).matrix()
        inverse = np.linalg.inv((matrix.T @ matrix).toarray() + 200 * np.eye(matrix.shape[1]))
        weights = -inverse / np.diag(inverse)
        return self.ranked(lambda history: weights[history].sum(axis=0))

    def item_factors(self, users):
        from sklearn.utils.extmath import randomized_svd

        matrix = csr_array(self.lists_of(users).matrix())
        return np.ascontiguousarray(randomized_svd(matrix, 150, n_iter=2, random_state=0)[2].T)

    def factor_model(self, factors):
        return self.ranked(lambda history: factors @ factors[history].sum(axis=0))

    def ranked(self, scores):
        @cache
        def best(history, n):
            values = scores(list(history)) + self.tie_breaks
            values[list(history)] = -np.inf
            top = np.argpartition(-values, n)[:n]
            top = top[np.argsort(-values[top])]
            return list(zip(top.tolist(), values[top].tolist(), strict=True))

        return lambda history, n=N: best(tuple(history), n)

    @cached_property
    def tie_breaks(self):
        return self.lists_of(self.others).item_counts() * 1e-9

    @cached_property
    def scored(self):
        """Trained on other people altogether, so that it cannot leak."""
        return self.icf(self.others)

    def clean(self, history, n=N):
        return items(self.scored(history, n))

    @cached_property
    def popular(self):
        return self.clean([])

    def draw(self, user, share, salt=""):
        """Whether a user falls in a bucket that is drawn by id."""
        return zlib.crc32(f"{salt} {self.seed} {user}".encode()) % 10_000 < 10_000 * share

    def another_split(self, user):
        return user in self.everybody and self.draw(user, 0.6, "split")

    def attributes(self, **columns):
        """Each column is a function of the user."""
        values = {name: list(map(column, self.audited)) for name, column in columns.items()}
        return pl.DataFrame({"user_id": self.audited, **values})

    def countries(self, share):
        """Attributes in which one of forty countries has this share of the users."""
        return self.attributes(country=lambda u: "XX" if self.draw(u, share) else f"C{u * 7 % 39}")

    # Ways of serving: each gives keywords for ``audit``.

    def frame(self, users):
        return self.rows.filter(pl.col("user_id").is_in(list(users)))

    @property
    def inputs(self):
        return {
            "histories": self.frame(self.audited),
            "members": list(self.members),
            "auxiliary": self.frame(self.auxiliary),
            "top_n": N,
            "seed": self.seed,
        }

    def files(self, recommend, **more):
        """``recommend(user, history)`` gives None to leave a user out of the export."""
        rows = []
        for user in self.audited:
            if (listed := recommend(user, self.history[user])) is not None:
                pairs = [e if isinstance(e, tuple) else (e, None) for e in listed or [None]]
                rows += [(user, item, score, rank) for rank, (item, score) in enumerate(pairs)]
        schema = {"user_id": int, "item_id": int, "score": float, "rank": int}
        lists = pl.DataFrame(rows, schema, orient="row")
        lists = lists if lists["score"].count() else lists.drop("score")
        return self.inputs | {"recommendations": lists, "cold_start": self.popular} | more

    def function(self, recommend, **more):
        return self.inputs | {"target": recommend} | more

    def http(self, respond, with_history=True, ids="number", **more):
        """``respond(request)`` is as for ``Server``."""
        server = Server(respond)
        self.callback(server.stop)
        folder = Path(self.enter_context(TemporaryDirectory()))
        history = ', history = "{history}"' * with_history
        (folder / "target.toml").write_text(
            f'url = "{server.url}"\nitems = "items"\nids = "{ids}"\nrate = 1e6\nconcurrency = 32\n'
            f'body = {{ user = "{{user_id}}"{history} }}'
        )
        return self.inputs | {"target": folder / "target.toml", "out": folder / "out"} | more


def items(pairs):
    return [item for item, _ in pairs]


def cached_by_id(recommend):
    kept = {}

    def cached(user_id, history):
        if user_id not in kept:
            kept[user_id] = recommend(user_id, history)
        return kept[user_id]

    return cached
