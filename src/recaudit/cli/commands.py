"""Each command is a thin call of the public function of the same name."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import recaudit
from recaudit.cli import options as shared
from recaudit.progress import one_line

if TYPE_CHECKING:
    from recaudit import Report

_GATE_STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="recaudit")
def cli() -> None:
    """Can an outsider tell, from its recommendations, whose data trained a recommender?"""


@cli.command()
@shared.group(shared.out_folder, shared.verdict, shared.common)
def demo(**options: Any) -> int:
    """Audit a small synthetic shop, offline."""
    return _report(recaudit.demo, options)


@cli.command()
@shared.inputs
@shared.file("--out", "The CSV or Parquet file to write.", required=True)
@shared.group(shared.common, shared.layout)
def infer(**options: Any) -> None:
    """Guess who was trained on, by the shadow-free attack, without labels."""
    guesses = recaudit.infer(**_given(options))["is_member"]
    click.echo(
        f"{guesses.sum():,} of {guesses.count():,} scored users look like members. "
        f"Wrote {options['out']}"
    )


@cli.command()
@shared.inputs
@shared.file("--members", "Who was trained on.")
@shared.file(
    "--training-data", "The rows that were really trained on, to check the labels against."
)
@click.option("--trained-until", metavar="TIME", help="Or: users first seen later were not.")
@click.option(
    "--missing",
    type=click.Choice(["fallback", "refusal"], case_sensitive=False),
    help="Whether a user without a row got the cold-start list, or nothing.",
)
@shared.group(shared.out_folder, shared.verdict, shared.side_files, shared.sample, shared.queries)
@shared.group(shared.device, shared.common, shared.layout)
def audit(**options: Any) -> int:
    """Run every attack that the inputs allow, and give a verdict."""
    return _report(recaudit.audit, options)


@cli.command()
@click.argument("data", metavar="FILE")
@shared.whole("--holdout", "Non-members to hold out, at most a fifth of the users. [5000]")
@shared.group(shared.out_folder, shared.common, shared.layout)
def split(data: str, **options: Any) -> None:
    """Hold out random non-members and auxiliary users, before training."""
    labels = recaudit.split(data, **_given(options)).members["is_member"]
    click.echo(
        f"{labels.sum():,} members; {(~labels).sum():,} non-members and as many auxiliary users "
        f"held out. Train on {Path(options['out'], 'train.parquet')}"
    )


@cli.command()
@shared.group(shared.training, shared.out_folder)
@shared.named(
    "--newcomers",
    "How strangers are served: popular (default), randomised, mixed, attributes, friends, history.",
)
@shared.named("--defence", "A defence to apply, such as one-path or support:10+bounded.")
@shared.whole("--min-user-interactions", "A filter of its own for users: MovieLens has 20.")
@click.option("--paper", is_flag=True, help="Train and serve exactly as in the paper.")
@shared.group(shared.verdict, shared.side_files, shared.queries, shared.device)
@shared.group(shared.common, shared.layout)
def simulate(**options: Any) -> int:
    """Train a built-in recommender on your data, and audit it."""
    return _report(recaudit.simulate, options)


@cli.command()
@shared.file("--target", "A TOML file that says how to ask the recommender.", required=True)
@shared.histories
@shared.file("--members", "Who was trained on: ask about a sample of each group, not everyone.")
@shared.group(shared.out_folder, shared.sample, shared.queries, shared.common, shared.layout)
def collect(**options: Any) -> None:
    """Ask a running recommender for its lists."""
    got = recaudit.collect(**_given(options))
    click.echo(
        f"Asked about {got.asked:,} users: {got.answered:,} answered, {got.refused:,} refused, "
        f"{got.failed:,} failed. Wrote {options['out']}"
    )
    if got.failed:
        click.echo("Run the same command again to ask only about those that failed.")


@cli.command()
@click.argument("data", metavar="FILE")
@shared.named("--model", shared.MODELS)
@click.option("--defences", metavar="A,B", help="Compare only these. [a list for each model]")
@shared.whole("--min-interactions", "The paper's filter, for users and items. [5]")
@click.option("--cache-dir", metavar="DIR", help="Keep finished candidates here for later runs.")
@click.option(
    "--candidate",
    multiple=True,
    metavar="NAME=DIR",
    help="In place of --model: a variant of your own, as exported lists or a .toml target file.",
)
@shared.file("--test", "With --candidate: the items that were held out from the histories.")
@shared.file("--members", "With --candidate: who was trained on.")
@shared.file("--auxiliary", "With --candidate: other users' interactions.")
@shared.file("--training-data", "With --candidate: the rows that were really trained on.")
@shared.named("--missing", "With --candidate: a user without a row got a fallback, or a refusal.")
@shared.whole("--sample", "Users attacked in each group of each set. [4000]")
@shared.group(shared.out_folder, shared.criteria, shared.queries, shared.device)
@shared.group(shared.common, shared.layout)
def defend(candidate: tuple[str, ...], gate: bool, **options: Any) -> int:
    """Compare defences by leak and quality, and recommend one."""
    candidates = dict(text.partition("=")[::2] for text in candidate)
    if len(candidates) < len(candidate) or not all([*candidates, *candidates.values()]):
        raise click.UsageError("Write each --candidate as NAME=DIR, with a name of its own.")
    found = recaudit.defend(candidates=candidates, **_given(options))
    page = f"Report: {Path(options['out'], 'defences.html')}"
    click.echo("\n".join([*map(one_line, found.summary_lines()), page]))
    return _GATE_STATUS[found.verdict] if gate else 0


@cli.command()
@click.option("--data-dir", metavar="DIR", help="The folder that holds the data sets.")
@shared.out_folder
@click.option("--quick", is_flag=True, help="A taste of the whole, in about five minutes.")
@shared.whole("--seeds", "Repeat with this many seeds, to show the spread. [1]")
@click.option("--datasets", metavar="A,B", help="Only these data sets.")
@click.option("--models", metavar="A,B", help="Only these target models.")
@click.option("--attacks", metavar="A,B", help="Only these attacks.")
@click.option("--shadow-model", metavar="NAME", help="The baselines' shadow model. [the paper's]")
@click.option("--shadow-dataset", metavar="NAME", help="Its data set. [the paper's]")
@click.option("--dataset", multiple=True, metavar="NAME=FILE", help="Add a data set of your own.")
@click.option("--vectors", type=click.Choice(["svd", "sgd"]), help="sgd is the paper's. [svd]")
@click.option("--cache-dir", metavar="DIR", help="Where trained models and lists are kept.")
@shared.group(shared.device, shared.common)
def reproduce(**options: Any) -> None:
    """Make the tables and figures of Chi et al. (2024)."""
    lines = recaudit.reproduce(**_given(options)).summary_lines()
    click.echo("\n".join([*lines, f"Report: {Path(options['out'], 'report.html')}"]))


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}


def _report(function: Callable[..., Report], options: dict[str, Any]) -> int:
    from recaudit.report.summary import summary_lines

    gate = options.pop("gate")
    report = function(**_given(options))
    click.echo(
        "\n".join([*summary_lines(report), f"Report: {Path(options['out'], 'report.html')}"])
    )
    return _GATE_STATUS[report.verdict] if gate else 0
