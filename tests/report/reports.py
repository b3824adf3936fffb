"""Reports built by hand, with every optional part filled in."""

import hashlib

import numpy as np
from scipy.stats import norm

from recaudit.report.model import Report

USERS = {"members": 1007, "non_members": 906}
WORST_TPR = {
    "fail": (0.55, 0.45, 0.64),
    "pass": (0.014, 0.004, 0.031),
    "inconclusive": (0.04, 0.02, 0.08),
}
SHIFT = {"fail": 2.45, "pass": 0.13, "inconclusive": 0.58}


def interval(value, low=None, high=None):
    if low is None:
        low, high = round(max(value - 0.01, 0), 4), round(min(value + 0.01, 1), 4)
    return {"value": value, "low": low, "high": high}


def worst(value, low, high, attack="affinity", reverse=False):
    return {"attack": attack, "reversed": reverse, "fpr": 0.01, "tpr": interval(value, low, high)}


def attack(shift, *, has_rule=False):
    """Normal scores, with the members' mean at ``shift``."""

    def tpr(fpr):
        return norm.sf(norm.isf(fpr) - shift).round(4).tolist()

    fprs, edges = np.r_[0, np.geomspace(0.001, 1, 12)].round(4), np.linspace(-3, 6, 19)
    rule = {"accuracy": 0.79, "tpr": 0.61, "fpr": 0.02}
    return {
        "description": "Compares the list with the history and with an empty account's list.",
        **(rule if has_rule else dict.fromkeys(rule)),
        "rule_intervals": {name: interval(rule[name]) for name in rule} if has_rule else None,
        "threshold": 2.0 if has_rule else None,
        "auc": interval(round(norm.cdf(shift / 2**0.5), 4)),
        "tpr_at_fpr": [
            {"fpr": 0.001, "value": None, "low": 0, "high": 1, "non_members_needed": 1000},
            *({"fpr": fpr, **interval(tpr(fpr))} for fpr in (0.01, 0.1)),
        ],
        "unscored": {"members": 3 * has_rule, "non_members": 0},
        "roc": {"fpr": fprs.tolist(), "tpr": tpr(fprs)},
        "scores": {
            "edges": edges.tolist(),
            "members": (1007 * np.diff(norm.cdf(edges - shift))).round().tolist(),
            "non_members": (906 * np.diff(norm.cdf(edges))).round().tolist(),
        },
    }


def make_report(verdict="fail", **changes):
    shift = SHIFT[verdict]
    fields = {
        "label": "Shop home page",
        "verdict": verdict,
        "scope": "lists",
        "max_tpr": 0.05,
        "users": USERS,
        "worst": worst(*WORST_TPR[verdict]),
        "findings": [
            {"code": "popular-fallback", "message": "98% of non-members got the same list.",
             "fix": "Serve newcomers from their history."},
            {"code": "groups-differ", "message": "Members are more active.", "kind": "caveat"},
        ],
        "attacks": {
            "shadow-free": attack(shift * 0.7, has_rule=True),
            "affinity": attack(shift),
            "seen-items": attack(shift * 0.2),
        },
        "control": {"auc": interval(0.61), "groups_differ": True,
                    "matched": {"members": 702, "non_members": 701}},
        "subgroups": [
            {"by": "history length", "group": group, "users": {"members": 503, "non_members": 453},
             "tpr": interval(WORST_TPR[verdict][0] * factor)}
            for group, factor in (("5 to 19 items", 0.8), ("20 items or more", 1.2))
        ],
        "precision": {"prior": 0.1, "precision": interval(0.86)},
        "epsilon": {"low": 2.97, "delta": 1e-5},
        "deletion": {"erased": 800, "worst": worst(*WORST_TPR["pass"]), "verdict": "pass"},
        "quality": {
            f"{model}{interactions}{measure}_at_10": 0.062 if model else 0.181
            for model in ("", "popular_")
            for interactions in ("", "training_")
            for measure in ("ndcg", "recall")
        },
        "not_run": {"item-probe": "It needs a target that answers submitted histories."},
        "counts": {"audited users removed from the auxiliary data": 1234},
        "inputs": {
            "histories": {"name": "histories.csv", "sha256": hashlib.sha256().hexdigest(),
                          "rows": 165_000, "skipped": {"rows without a user": 3}},
        },
        "settings": {"seed": 0, "fpr": 0.01, "missing": None, "top_n": 100},
        "versions": {"recaudit": "0.1.0", "numpy": "2.4.0"},
    }  # fmt: skip
    return Report.model_validate(fields | changes)


def report_full_of(text):
    """``text`` in every place that a user or a plug-in can name."""
    return make_report(
        label=text,
        worst=worst(*WORST_TPR["fail"], attack=text),
        attacks={text: attack(2, has_rule=True) | {"description": text}},
        findings=[{"code": text, "message": text, "fix": text}],
        subgroups=[{"by": text, "group": text, "users": USERS, "tpr": interval(0.5)}],
        not_run={text: text},
        counts={text: 1},
        inputs={text: {"name": text, "sha256": "0" * 64, "rows": 1, "skipped": {text: 1}}},
        settings={text: text},
    )
