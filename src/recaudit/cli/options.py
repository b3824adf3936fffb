"""Groups of options that several commands share. Defaults belong to the functions called."""

from collections.abc import Callable
from typing import Any

import click

from recaudit.registry import RECOMMENDERS

MODELS = f"One of {', '.join(RECOMMENDERS.built_in)}, or one from a plug-in."

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def group(*options: Decorator) -> Decorator:
    def add(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def file(name: str, help: str, *, required: bool = False) -> Decorator:
    return click.option(name, metavar="FILE", help=help, required=required)


def whole(name: str, help: str) -> Decorator:
    return click.option(name, type=int, metavar="N", help=help)


def fraction(name: str, help: str) -> Decorator:
    return click.option(name, type=float, metavar="RATE", help=help)


def named(name: str, help: str) -> Decorator:
    return click.option(name, metavar="NAME", help=help)


out_folder = click.option("--out", required=True, metavar="DIR", help="The folder to write into.")
histories = file("--histories", "What each user interacted with.", required=True)
device = named("--device", "Where neural models run: auto (default), cpu or cuda.")
sample = whole("--sample", "Users asked about in each group. [5000]")
queries = whole("--queries", "Probes for each user. [50]")

common = group(
    whole("--seed", "One seed gives one result. [0]"),
    whole("--top-n", "Cut lists to this length. [100 where lists are asked for]"),
    whole("--dimensions", "Dimensions of fitted item vectors. [100]"),
    click.option(
        "--plugin", multiple=True, metavar="FILE.py", help="Register your own attacks or models."
    ),
)

layout = group(
    named("--user-column", "The column of user ids, if its name is unusual."),
    named("--item-column", "The column of item ids."),
    named("--time-column", "The column of times."),
    named("--encoding", "The encoding of text files that are not UTF-8, such as cp1252."),
)

inputs = group(
    histories,
    file("--recommendations", "The list that each user got."),
    file("--cold-start", "What an empty account gets. [estimated from the lists]"),
    file("--target", "A TOML file that says how to ask a running recommender."),
    file("--auxiliary", "Other users' interactions, to fit item vectors on."),
    file("--item-vectors", "Item vectors of your own."),
)

criteria = group(
    fraction("--fpr", "The false-positive rate at which attacks are judged. [0.01]"),
    fraction("--max-tpr", "The most members that may be identified at that rate. [0.05]"),
    click.option("--gate", is_flag=True, help="Exit 1 on fail and 3 on inconclusive."),
    click.option("--attacks", metavar="A,B", help="Run only these. [all that the inputs allow]"),
    click.option("--label", help="The system's name in the report."),
)

verdict = group(
    criteria,
    fraction("--prior", "The share of members among those an attacker tests. [0.1]"),
    named("--shadow-model", "The shadow recommender of st-mia and dl-mia. [icf]"),
    file("--markdown", "Also write a short summary, for a pull request."),
    file("--user-scores", "Also write each user's scores. This file holds user ids."),
)

side_files = group(
    file("--attributes", "Users' attributes, for subgroups and side information."),
    file("--friends", "Users' friends, for side information."),
    file("--erased", "Users who were erased, to check whether they still look like members."),
)

training = group(
    click.argument("data", metavar="FILE"),
    click.option("--model", required=True, metavar="NAME", help=MODELS),
    whole("--min-interactions", "The paper's filter, for users and items. [5]"),
)
