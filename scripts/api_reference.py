"""Make docs/api.md from the docstrings: python scripts/api_reference.py > docs/api.md"""

import inspect
import pkgutil
import re

import griffe

SECTIONS = {
    "Commands": "audit split collect infer simulate demo defend reproduce",
    "Results": "Report api.split.Split api.collect.Collected experiments.defend.Comparison "
    "experiments.reproduce.Reproduction",
    "Errors": "RecauditError InputError NotApplicableError",
    "Targets": "targets.ImplicitTarget targets.LensKitTarget targets.RecToolsTarget "
    "targets.CornacTarget",
    "Plug-ins": "register_attack register_recommender register_defence attacks.Attack "
    "attacks.Share attacks.Cause data.Knowledge data.Evidence data.Swap data.Prober "
    "data.Recommender defences.Defence defences.Design defences.Guarantee",
    "Experiments": "recommenders.building.build recommenders.ranking.recommend "
    "experiments.datasets.load_datasets experiments.datasets.read_dataset "
    "experiments.reproduce.Lab",
    "Testing": "testing.assert_passes testing.recommenders.check_recommender",
}


def plain(text):
    return re.sub(r"(?<!`)``(?!`)", "`", str(text))


def table(header, rows):
    cells = [[" ".join(plain(c).split()).replace("|", r"\|") for c in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *cells])


def call(function):
    """The signature, without types."""
    signature = inspect.signature(function)
    kept = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return str(signature.replace(parameters=kept, return_annotation=signature.empty))


def blocks(name, package):
    found = package[name]
    live, members = pkgutil.resolve_name(f"recaudit.{name}"), []
    yield f"### recaudit.{name}"
    sections = {section.kind.value: section.value for section in found.docstring.parse("google")}
    if "parameters" not in sections and (found.is_function or name.startswith("targets.")):
        yield f"`{found.name}{call(live)}`"
    yield plain(sections["text"])
    if "parameters" in sections:
        given, rows = inspect.signature(live).parameters, []
        for each in sections["parameters"]:
            default = given[each.name].default
            shown = "required" if default is inspect.Parameter.empty else f"`{default!r}`"
            rows.append([f"`{each.name}`", f"`{each.annotation}`", shown, each.description])
        yield table(["parameter", "type", "default", "meaning"], rows)
    if "returns" in sections:
        yield f"Returns: {plain(sections['returns'][0].description)}"
    members += [[f"`{each.name}`", each.description] for each in sections.get("attributes", ())]
    for part, member in found.members.items() if found.is_class else ():
        if member.docstring and not part.startswith("_"):
            arguments = call(getattr(live, part)) if member.is_function else ""
            members.append([f"`{part}{arguments}`", member.docstring.value])
    if members:
        yield table(["member", "meaning"], members)


def page():
    package = griffe.load("recaudit", resolve_aliases=True, resolve_external=False)
    parts = [
        "# API reference",
        "This page is made from the docstrings, by `scripts/api_reference.py`. A `tables.Table` is "
        "the path of a file, a folder or a glob, or a frame: see [files](files.md). `Names` is a "
        "list of names, or text with commas. [The report](report.md) lists a report's fields.",
    ]
    for title, names in SECTIONS.items():
        parts += [f"## {title}", *(b for name in names.split() for b in blocks(name, package))]
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(page())
