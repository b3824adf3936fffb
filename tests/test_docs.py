"""The docs say what the code does, and what they showed in a release still works."""

import inspect
import pkgutil
import re
import runpy
from pathlib import Path

import pytest

import recaudit
from recaudit.cli.commands import cli

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
RELEASED = """
    audit collect defend demo infer reproduce simulate split InputError register_defence
    data.ItemLists defences.Design defences.Guarantee defences.dp_sgd.models.PrivateGRU4Rec
    errors.NotApplicableError experiments.datasets.load_datasets experiments.datasets.read_dataset
    experiments.reproduce.Lab recommenders.building.build recommenders.ranking.recommend
    registry.register_attack registry.register_recommender report.model.Report
    targets.CornacTarget targets.ImplicitTarget targets.LensKitTarget targets.RecToolsTarget
    testing.assert_passes testing.recommenders.check_recommender
"""


@pytest.mark.parametrize("name", RELEASED.split())
def test_a_name_that_a_release_showed_is_where_it_was(name):
    assert callable(pkgutil.resolve_name(f"recaudit.{name}"))


@pytest.mark.parametrize("command", cli.commands)
def test_every_option_is_a_typed_and_documented_keyword(command):
    function = getattr(recaudit, command)
    parameters = inspect.signature(function).parameters
    options = {option.name for option in cli.commands[command].params} - {"gate", "candidate"}
    assert options <= set(parameters)
    assert re.findall(r"(?m)^    (\w+): ", inspect.getdoc(function)) == list(parameters)
    assert all(p.annotation is not p.empty and p.kind != p.VAR_KEYWORD for p in parameters.values())


def test_the_api_reference_is_current():
    page = runpy.run_path(str(ROOT / "scripts" / "api_reference.py"))["page"]()
    assert (ROOT / "docs" / "api.md").read_text("utf-8") == f"{page}\n", "See CONTRIBUTING.md."


def test_the_example_in_audits_docstring_runs():
    from recaudit.experiments.shop import synthetic_shop

    example = re.search(r"(?s)```python\n(.*?)```", inspect.getdoc(recaudit.audit))[1]
    names = {"purchases": synthetic_shop(1000, 300)}
    exec(example, names)
    assert names["report"].users.non_members == 200


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []
