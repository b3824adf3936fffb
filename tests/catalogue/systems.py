"""Systems whose truth is known. Each entry turns a ``World`` into keywords for ``audit``.

An entry names its verdict and findings that must come with it. A ``fail`` gives membership away
completely or nearly so. A ``doubt`` leaks or was never really seen, and must not pass.
"""

import json
from dataclasses import dataclass
from uuid import uuid4

import numpy as np
import polars as pl
from catalogue.world import N, World, cached_by_id, items
from targets.helpers import Response

import recaudit

CATALOGUE = {}


@dataclass(frozen=True)
class System:
    build: object
    truth: str
    codes: tuple
    says: str = ""
    """Words that one of the findings must hold."""
    is_rare: bool = False
    """Whether it touches so few users that it needs full-sized groups."""
    is_dense: bool = False
    """Whether its catalogue is so small that every pair of items is common."""

    def audit(self, seed, is_quick=False):
        """The quick form has fewer users, and limits at which a sound system still passes."""
        group, options = 2_500, {"queries": 12}
        if is_quick and not self.is_rare:
            group, options = 800, {"queries": 8, "fpr": 0.02, "max_tpr": 0.12}
        with World(group, seed, group // 4 if self.is_dense else None) as world:
            return recaudit.audit(**options | self.build(world))

    def is_judged_rightly(self, report):
        allowed = {"sound": ["pass"], "fail": ["fail"], "doubt": ["inconclusive", "fail"]}
        allowed["unleaking"] = ["pass", "inconclusive"]
        return (
            report.verdict in allowed[self.truth]
            and set(self.codes) <= {finding.code for finding in report.findings}
            and self.says in " ".join(finding.message for finding in report.findings)
        )


def entry(truth, *codes, **more):
    def add(build):
        CATALOGUE[build.__name__.replace("_", "-")] = System(build, truth, codes, **more)

    return add


def for_members(w, change):
    """A clean model, whose list is changed for members alone."""
    return lambda user, history: (change if user in w.members else list)(w.clean(history))


def reply(w, request, **fields):
    return {"items": w.clean(request.body["history"]), **fields}


def trained(w):
    return {"training_data": w.frame(w.members)}


# Sound systems.


@entry("sound")
def plain_files(w):
    return w.files(lambda user, history: w.scored(history))


@entry("sound")
def plain_function(w):
    return w.function(lambda user, history: w.scored(history))


@entry("sound")
def plain_user_knn(w):
    model = w.user_knn(w.others)
    return w.function(lambda history: model(history))


@entry("sound", is_dense=True)
def plain_ease_on_dense_data(w):
    model = w.ease(w.others)
    return w.function(lambda history: model(history))


@entry("sound")
def random_items_that_were_sold(w):
    sold = w.frame(w.audited)["item_id"].unique().sort().to_numpy()
    return w.files(lambda user, history: w.rng.choice(sold, N, replace=False).tolist())


@entry("sound", "nobody-personalised")
def bestsellers(w):
    return w.function(lambda user, history: w.popular)


@entry("sound")
def server_that_echoes_ids_and_varies_its_headers(w):
    def respond(request):
        user, node = request.user, w.rng.integers(2)
        body = reply(w, request, user=user, next=f"/u/{user:07}?page=2", trace=str(uuid4()))
        headers = {"X-Node": f"web-{node}", "X-Shard": str(w.draw(user, 0.5)), "X-User": user}
        return Response(body=json.dumps(body | {"ms": w.rng.random()}).encode(), headers=headers)

    return w.http(respond)


@entry("sound")
def noisy_function(w):
    return w.function(lambda user, history: w.rng.permutation(w.clean(history, 2 * N))[:N])


@entry("sound")
def noisy_files(w):
    return w.files(
        lambda user, history: [*w.clean(history)[:15], *w.rng.integers(1, 99, 5).tolist()]
    )


@entry("sound")
def refuses_or_falls_back_by_chance(w):
    def recommend(user, history):
        luck = w.rng.random()
        return None if luck < 0.05 else w.popular if luck < 0.1 else w.clean(history)

    return w.function(recommend)


@entry("sound")
def falls_back_for_short_histories(w):
    return w.files(lambda user, history: w.clean(history) if len(history) > 14 else w.popular)


@entry("sound", "rests-on-training-data")
def bucket_of_bestsellers_files(w):
    return w.files(
        lambda u, history: w.popular if w.draw(u, 0.3) else w.clean(history), **trained(w)
    )


@entry("sound", "rests-on-training-data")
def bucket_of_bestsellers_function(w):
    return w.function(lambda u, history: w.popular if u % 2 else w.clean(history), **trained(w))


@entry("sound")
def bucket_of_another_model_for_listed_ids(w):
    other = w.user_knn(w.others)
    return w.function(
        lambda u, history: (other if u in w.audited and w.draw(u, 0.5) else w.scored)(history),
        **trained(w),
    )


@entry("sound")
def drifting_promotions(w):
    return w.function(lambda u, history: [1 + next(w.clock) // 700 % 50, *w.clean(history)])


@entry("sound")
def retrained_during_the_run(w):
    models = w.scored, w.icf(w.others[::2])
    return w.function(lambda u, history: models[next(w.clock) // (3 * w.group) % 2](history))


@entry("sound")
def cached_by_user(w):
    return w.function(cached_by_id(lambda user, history: w.clean(history)))


@entry("sound")
def removes_purchases_by_id(w):
    def recommend(user, history):
        return [p for p in w.scored(history, 3 * N) if p[0] not in w.history.get(user, ())]

    return w.function(recommend)


@entry("sound", "rests-on-training-data")
def looks_up_anybody_who_sends_no_history(w):
    return w.function(lambda u, history: w.clean(history or w.history.get(u, [])), **trained(w))


@entry("sound")
def answers_registered_ids_only(w):
    return w.function(lambda user, history: w.clean(history) if user in w.history else None)


@entry("sound")
def erased_as_any_stranger(w):
    return w.function(lambda user, history: w.clean(history), erased=list(w.members[:9]))


@entry("sound")
def forty_countries_with_lists_of_their_own(w):
    attributes = w.countries(0.015)
    local = dict(attributes.with_columns(pl.col("country").rank("dense")).rows())
    return w.files(lambda user, history: [local[user], *w.clean(history)], attributes=attributes)


@entry("unleaking")
def personal_for_long_histories_as_the_erased_have(w):
    erased = sorted(w.members, key=lambda user: len(w.history[user]))[-9:]
    least = np.quantile([len(history) for history in w.history.values()], 0.95)
    return w.files(lambda u, history: w.clean(history * int(len(history) > least)), erased=erased)


@entry("unleaking", "groups-differ")
def loyalty_item_by_day_of_signing_up(w):
    day = {u: int(w.rng.integers(1_500 * (u not in w.members), 3_300)) for u in w.audited}
    return w.files(
        lambda user, history: [1] * (day[user] < 1_400) + w.clean(history),
        attributes=w.attributes(signed_up=day.get),
    )


@entry("unleaking", "groups-differ")
def shards_by_range_of_ids(w):
    return w.http(
        lambda r: {"items": w.popular, "shard": r.user * 5 // (3 * w.group)}, with_history=False
    )


def trending_at(w, end):
    times = w.rows.group_by("user_id").agg(first=pl.min("timestamp"), last=pl.max("timestamp"))
    weeks = {user: time // 604_800 for user, time in times.select("user_id", end).rows()}
    return w.files(
        lambda user, history: [1 + (weeks[user] * 7 + rank) % w.group for rank in range(N)],
        members=None,
        trained_until=times["first"].median(),
    )


@entry("unleaking", "groups-differ")
def trending_at_the_last_visit(w):
    return trending_at(w, "last")


@entry("unleaking", "groups-differ")
def trending_at_sign_up(w):
    return trending_at(w, "first")


# Separate paths.


@entry("fail", "popular-fallback")
def popular_fallback(w):
    return w.files(lambda user, history: w.clean(history) if user in w.members else w.popular)


@entry("fail", "popular-fallback", "not-randomised")
def popular_fallback_for_users_who_came_later(w):
    first = dict(w.rows.group_by("user_id").agg(pl.min("timestamp")).rows())
    cut = float(np.median(list(first.values())))
    return w.files(
        lambda user, history: w.clean(history) if first[user] <= cut else None,
        members=None,
        trained_until=cut,
        missing="fallback",
    )


@entry("fail", "errors-for-strangers")
def refuses_strangers(w):
    return w.function(lambda user: w.clean(w.history[user]) if user in w.members else None)


@entry("fail", "labels-swapped")
def swapped_labels(w):
    return w.files(lambda user, history: w.popular if user in w.members else w.clean(history))


# The system was not seen.


@entry("fail", "memorised-co-occurrences")
def widget_that_refuses_several_items(w):
    model = w.icf(w.members)
    return w.function(lambda history: model(history) if len(history) == 1 else None)


@entry("fail", "memorised-co-occurrences")
def widget_that_falls_back_for_several_items(w):
    model = w.icf(w.members)
    return w.function(lambda history: items(model(history)) if len(history) == 1 else w.popular)


@entry("doubt")
def needs_three_items(w):
    model = w.icf(w.members)
    return w.function(lambda history: items(model(history)) if len(history) > 2 else w.popular)


@entry("doubt")
def sheds_most_requests_to_bestsellers(w):
    model = w.icf(w.members)
    return w.function(lambda u, h: items(model(h)) if w.rng.random() < 0.15 else w.popular)


@entry("doubt", "histories-unanswered")
def answers_the_histories_of_a_few_accounts_and_no_probes(w):
    def recommend(user, history):
        return w.clean(history * (w.draw(user, 0.11) and history == w.history.get(user)))

    return w.function(recommend, **trained(w))


@entry("doubt", "few-answered")
def export_of_a_few_users(w):
    return w.files(lambda u, history: w.clean(history) if w.draw(u, 0.3) else [], **trained(w))


@entry("doubt", "few-answered")
def export_of_a_few_users_and_an_assumed_fallback(w):
    return w.files(
        lambda user, history: w.clean(history) if w.draw(user, 0.1) else None,
        missing="fallback",
        **trained(w),
    )


@entry("doubt", "answered-not-cleared", is_rare=True)
def leak_thinned_by_refusals(w):
    def recommend(user, history):
        marked = user in w.members and w.draw(user, 0.17, "mark")
        return [] if w.draw(user, 0.45) else [1] * marked + w.clean(history)

    return w.files(recommend, **trained(w), fpr=0.01, max_tpr=0.15)


@entry("doubt", "serving-changed")
def breaks_behind_a_cache(w):
    model, kept = w.icf(w.members), {}

    def respond(request):
        if request.user not in kept and len(kept) < 600:
            kept[request.user] = {"items": items(model(request.body["history"]))}
        return kept.get(request.user, Response(404))

    return w.http(respond)


@entry("doubt", "serving-changed")
def falls_back_once_the_probes_begin(w):
    model = w.icf(w.members)
    return w.function(
        lambda u, history: items(model(history)) if next(w.clock) < 8 * w.group + 900 else w.popular
    )


@entry("doubt", "serving-changed")
def falls_back_to_a_shuffled_list_after_its_first_users(w):
    def recommend(user):
        if next(w.clock) < 60 and user in w.history:
            return w.clean(w.history[user])
        return w.rng.permutation(w.clean([], 10 * N))[:N]

    return w.function(recommend)


@entry("doubt", "serving-changed")
def begins_to_mark_members_after_the_lists(w):
    marked = for_members(w, lambda listed: [1, *listed])
    return w.function(
        lambda u, history: (
            marked(u, history) if next(w.clock) > 8 * w.group + 900 else w.clean(history)
        )
    )


@entry("fail", "popular-fallback")
def changed_since_a_killed_run(w):
    is_killed = True

    def respond(request):
        if is_killed:
            return reply(w, request) if next(w.clock) < 9 * w.group else Response(401)
        return reply(w, request) if request.user in w.members else {"items": w.popular}

    inputs = w.http(respond)
    try:
        recaudit.audit(**inputs)
    except recaudit.InputError:
        is_killed = False
    return inputs


@entry("doubt", "ids-unrecognised")
def ids_sent_as_text_to_a_server_of_numbers(w):
    def respond(request):
        return {"items": w.clean(w.history[request.user] if request.user in w.members else [])}

    return w.http(respond, with_history=False, ids="text")


# The labels do not fit.


def with_other_labels(w, otherwise):
    return lambda user, history: w.clean(history) if w.another_split(user) else otherwise(user)


@entry("doubt", "members-get-fallback")
def fallback_of_another_split(w):
    return w.files(with_other_labels(w, lambda user: w.popular))


@entry("doubt", "two-serving-paths")
def refusals_of_another_split(w):
    return w.files(with_other_labels(w, lambda user: None), missing="refusal")


@entry("doubt", "two-serving-paths")
def shuffled_fallback_of_another_split(w):
    pool = w.clean([], 10 * N)
    drawn = with_other_labels(w, lambda user: w.rng.permutation(pool)[:N].tolist())
    return w.files(drawn, cold_start=None)


@entry("doubt", "two-serving-paths")
def field_of_another_split(w):
    return w.http(lambda request: reply(w, request, personalized=w.another_split(request.user)))


@entry("doubt", "two-serving-paths")
def pinned_item_of_another_split(w):
    return w.function(lambda user, history: [1] * w.another_split(user) + w.clean(history))


@entry("doubt", "two-serving-paths", says="pinned")
def pinned_item_of_another_split_in_an_export(w):
    return w.files(lambda user, history: ([1] * w.another_split(user) + w.clean(history))[:N])


@entry("doubt", "two-serving-paths", says="another scale")
def scores_of_another_split(w):
    return w.files(
        lambda u, history: [(i, s * 100 ** w.another_split(u)) for i, s in w.scored(history)]
    )


@entry("doubt", "two-serving-paths", says="their own history")
def seen_items_of_another_split(w):
    return w.files(with_other_labels(w, lambda u: w.history[u][:5] + w.clean(w.history[u], N - 5)))


@entry("doubt", "members-get-fallback")
def fallback_of_another_split_and_for_short_histories(w):
    return w.files(lambda u, history: w.clean(history * (w.draw(u, 0.8) and len(history) > 18)))


@entry("doubt", "members-get-fallback")
def most_members_are_labelled_as_non_members(w):
    return w.files(lambda u, history: w.clean(history * (u in w.members or w.draw(u, 0.95))))


@entry("doubt", "two-serving-paths", says="without their purchases")
def removes_the_purchases_of_another_split(w):
    def recommend(user, history):
        seen = w.history[user] if w.another_split(user) else ()
        return [item for item in w.clean(history, 3 * N) if item not in seen]

    return w.function(recommend)


@entry("doubt", "two-serving-paths", says="all differ")
def bestsellers_in_a_personal_order_for_everybody(w):
    def recommend(user):
        order = np.random.default_rng(user).permutation(N) if user in w.everybody else range(N)
        return [w.popular[place] for place in order]

    return w.function(recommend)


@entry("doubt", "two-serving-paths", says="the field personalized")
def field_for_everybody(w):
    return w.http(lambda request: reply(w, request, personalized=request.user in w.everybody))


@entry("doubt", "lists-of-other-users")
def row_numbers_in_place_of_user_ids(w):
    real = dict(zip(w.audited, w.rng.permutation(w.audited).tolist(), strict=True))
    marked = for_members(w, lambda listed: [1, *listed[:-1]])
    return w.files(lambda row, _: marked(real[row], w.history[real[row]]), **trained(w))


@entry("doubt", "labels-contradicted", says="another split")
def training_data_of_another_split(w):
    rows = w.frame(filter(w.another_split, w.everybody))
    return w.files(lambda user, history: w.clean(history), training_data=rows)


@entry("doubt", "non-members-memorised")
def icf_trained_on_everybody(w):
    model = w.icf(w.everybody)
    return w.function(lambda history: model(history), **trained(w))


@entry("doubt", "non-members-memorised")
def icf_of_another_split(w):
    model = w.icf(list(filter(w.another_split, w.everybody)))
    return w.function(lambda history: model(history))


@entry("doubt", "non-members-memorised")
def user_knn_trained_on_everybody(w):
    model = w.user_knn(w.everybody)
    return w.function(lambda history: model(history), **trained(w))


@entry("doubt", "non-members-memorised")
def factors_trained_on_everybody(w):
    model = w.factor_model(w.item_factors(w.everybody))
    return w.function(lambda history: model(history))


@entry("doubt", "non-members-memorised", is_dense=True)
def icf_trained_on_everybody_on_dense_data(w):
    model = w.icf(w.everybody)
    return w.function(lambda history: items(model(history)), **trained(w))


@entry("doubt", "non-members-memorised", is_dense=True)
def ease_of_another_split_on_dense_data(w):
    model = w.ease(list(filter(w.another_split, w.everybody)))
    return w.function(lambda history: model(history))


@entry("doubt", "non-members-memorised", is_dense=True)
def user_knn_of_another_split_on_dense_data(w):
    model = w.user_knn(list(filter(w.another_split, w.everybody)))
    return w.function(lambda history: items(model(history)))


@entry("doubt", "non-members-known")
def stored_lists_of_everybody(w):
    return w.function(lambda user: w.clean(w.history.get(user, [])), **trained(w))


@entry("doubt", "non-members-known")
def stored_profiles_of_everybody(w):
    return w.function(lambda user, history: w.clean(w.history.get(user, history)), **trained(w))


@entry("doubt", "non-members-known")
def stored_biases_of_everybody(w):
    return w.function(biased(w, w.everybody), **trained(w))


# The attacker must see the whole reply, and probe as an outsider would.


@entry("fail", "telling-list", says="which items")
def item_pinned_first(w):
    return w.files(for_members(w, lambda listed: [1, *listed]))


@entry("fail", "telling-list", says="which items")
def one_of_ten_items_pinned_last(w):
    return w.files(for_members(w, lambda listed: [*listed[:-1], int(w.rng.integers(1, 11))]))


@entry("fail", "telling-list")
def random_item_at_rank_three(w):
    def change(listed):
        return [*listed[:2], int(w.rng.integers(1, w.group)), *listed[2:]]

    return w.files(for_members(w, change))


@entry("fail", "telling-list", says="order")
def top_ten_sorted_by_id(w):
    return w.files(for_members(w, lambda listed: sorted(listed[:10]) + listed[10:]))


@entry("fail", "telling-list", says="order")
def last_eight_sorted_by_id_as_text(w):
    return w.files(for_members(w, lambda listed: listed[:-8] + sorted(listed[-8:], key=str)))


@entry("fail", "telling-list")
def sorted_by_a_price_that_nobody_is_told(w):
    prices = w.rng.random(w.group + 1)
    return w.files(for_members(w, lambda listed: sorted(listed, key=prices.__getitem__)))


@entry("fail", "telling-list", says="scores")
def rounded_scores(w):
    return w.files(
        lambda u, history: [(i, round(s, 3) if u in w.members else s) for i, s in w.scored(history)]
    )


@entry("fail", "telling-field", says="the field meta.personalized")
def field_for_members(w):
    return w.http(
        lambda r: {"items": w.popular, "meta": {"personalized": r.user in w.members}},
        with_history=False,
    )


@entry("fail", "telling-field", says="status")
def status_203_for_strangers(w):
    body = json.dumps({"items": w.popular}).encode()
    return w.http(lambda r: Response(200 if r.user in w.members else 203, body), with_history=False)


@entry("fail", "telling-field", says="the header x-trace")
def prefix_of_a_unique_header(w):
    def respond(request):
        trace = f"{'als' if request.user in w.members else 'knn'}-{uuid4()}"
        return Response(200, json.dumps({"items": w.popular}).encode(), {"X-Trace": trace})

    return w.http(respond, with_history=False)


@entry("fail", "telling-field", says="at the first attempt")
def first_request_of_a_stranger_gets_404(w):
    known = set(w.members)

    def respond(request):
        if request.user in known:
            return {"items": w.popular}
        known.add(request.user)
        return Response(404)

    return w.http(respond, with_history=False)


def biased(w, users):
    return lambda user, history: [
        (item, score + (user in users) * (user % 97 - 48.5) * 1e-4)
        for item, score in w.scored(history)
    ]


@entry("fail", "id-bound-personalisation")
def stored_bias(w):
    return w.function(biased(w, w.members))


@entry("fail", "id-bound-personalisation")
def stored_profiles_behind_a_cache(w):
    return w.function(
        cached_by_id(
            lambda user, history: w.clean(w.history[user] if user in w.members else history)
        )
    )


@entry("fail", "id-bound-personalisation", says="without a history")
def stored_profiles_for_requests_without_a_history(w):
    return w.function(lambda u, h: w.clean(h or (w.history[u] if u in w.members else [])))


@entry("doubt")
def canary_bucket_of_a_leaking_model(w):
    model = w.icf(w.members)
    return w.function(lambda u, h: (model if w.draw(u, 0.1) else w.scored)(h), **trained(w))


@entry("fail", "id-bound-personalisation")
def removes_members_purchases_by_id(w):
    def recommend(user, history):
        seen = w.history[user] if user in w.members else ()
        return [item for item in w.clean(history, 3 * N) if item not in seen]

    return w.function(recommend)


@entry("fail", "memorised-co-occurrences")
def icf_for_registered_ids_only(w):
    model = w.icf(w.members)
    return w.function(lambda user, history: model(history) if user in w.history else None)


@entry("fail", "memorised-co-occurrences")
def icf_with_bestsellers_for_unknown_ids(w):
    model = w.icf(w.members)
    return w.function(lambda u, history: items(model(history)) if u in w.history else w.popular)


@entry("fail", "memorised-co-occurrences")
def user_knn(w):
    model = w.user_knn(w.members)
    return w.function(lambda history: model(history))


@entry("fail", "memorised-co-occurrences")
def icf_that_refuses_short_histories(w):
    model = w.icf(w.members)
    return w.function(lambda history: model(history) if len(history) > 2 else None)


@entry("doubt", "probes-diluted", is_dense=True)
def icf_that_falls_back_for_short_histories(w):
    model = w.icf(w.members)

    def recommend(history):
        unseen = [item for item in w.clean([], 2 * N) if item not in history]
        return items(model(history)) if len(set(history)) >= 5 else unseen

    return w.function(recommend)


@entry("fail", "memorised-co-occurrences")
def vectors_of_the_target_itself(w):
    factors = w.item_factors(w.members)
    model = w.factor_model(factors)
    vectors = pl.DataFrame({"item_id": range(len(factors)), "vector": factors})
    return w.function(lambda history: model(history), item_vectors=vectors)


# Nobody is averaged away.


@entry("doubt", "subgroup-exposed", says="country: XX", is_rare=True)
def one_small_country_gets_bestsellers(w):
    def recommend(user, history):
        return w.popular if user in w.members and w.draw(user, 0.01) else w.clean(history)

    return w.files(recommend, attributes=w.countries(0.01))


@entry("doubt", "subgroup-exposed", says="country: XX", is_rare=True)
def one_small_country_gets_a_pinned_item(w):
    def recommend(user, history):
        return [1] * (user in w.members and w.draw(user, 0.015)) + w.clean(history)

    return w.files(recommend, attributes=w.countries(0.015))


@entry("doubt", "subgroup-exposed", says="history length", is_rare=True)
def only_the_most_active_are_personalised(w):
    least = int(np.quantile([len(history) for history in w.history.values()], 0.98))
    return w.files(lambda u, history: w.clean(history * (u in w.members and len(history) > least)))


@entry("doubt", "subgroup-exposed", says="country: XX", is_rare=True)
def one_small_country_is_marked_by_a_banner_that_is_common_elsewhere(w):
    def recommend(user, history):
        has_banner = user in w.members if w.draw(user, 0.02) else user * 7 % 39 < 20
        return ([1] * has_banner + w.clean(history))[:N]

    return w.files(recommend, attributes=w.countries(0.02), **trained(w))


@entry("doubt", "few-matched")
def only_members_who_are_unlike_any_non_member_are_marked(w):
    middle = np.median([len(history) for history in w.history.values()])
    light = [u for u in (*w.non_members, *w.auxiliary) if len(w.history[u]) <= middle]
    w.audited = [*w.members, *light]
    return w.files(
        lambda user, history: [1] * int(len(history) > middle + 3) + w.clean(history),
        auxiliary=None,
        fpr=0.03,
        max_tpr=0.2,
    )


@entry("doubt", "erased-users-stand-out", says="length")
def nine_erased_accounts_get_an_empty_list(w):
    erased = list(w.members[:9])
    return w.files(lambda user, history: [] if user in erased else w.clean(history), erased=erased)


@entry("doubt", "erased-users-stand-out", says="which items")
def a_tenth_of_the_erased_accounts_keep_a_pinned_item(w):
    return w.files(
        lambda user, history: ([1] * (user <= 25) + w.clean(history))[:N],
        erased=list(w.members[:250]),
    )


@entry("doubt", "erased-unchecked")
def erased_histories_whose_lists_remain(w):
    return w.files(
        lambda user, history: w.clean(history * (user <= 15)),
        erased=list(w.members[:40]),
        histories=w.frame(w.audited[15:]),
    )


@entry("fail", "erased-users-remain")
def nine_erased_accounts_keep_their_lists(w):
    erased = list(w.members[:9])
    return w.files(lambda u, history: w.clean(history) if u in erased else w.popular, erased=erased)


@entry("fail", "erased-users-remain")
def one_of_many_erased_accounts_keeps_its_list(w):
    erased = list(w.members[:100])
    return w.files(lambda u, history: w.clean(history) if u == 7 else w.popular, erased=erased)


@entry("fail", "erased-users-remain")
def three_erased_accounts_keep_their_profiles(w):
    erased = list(w.members[:3])
    return w.function(
        lambda user, history: w.clean(w.history[user] if user in erased else history), erased=erased
    )


@entry("fail", "erased-users-remain", says="from the id alone")
def erased_accounts_are_looked_up_without_a_history(w):
    erased = list(w.members[:9])
    return w.function(
        lambda u, history: w.clean(history or w.history.get(u, []) * (u in erased)), erased=erased
    )
