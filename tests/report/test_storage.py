import json
from pathlib import Path

import jsonschema
import pytest
from report.reports import make_report

from recaudit.errors import InputError
from recaudit.experiments.simulate import demo
from recaudit.report.model import Report

SCHEMA = Path(__file__).parents[2] / "docs" / "report.schema.json"
VERSION_1 = Path(__file__).with_name("report-version-1.json")


@pytest.fixture(scope="module")
def schema():
    return json.loads(SCHEMA.read_bytes())


def assert_holds(current, stored):
    """``current`` may have gained fields, but has every stored value."""
    if isinstance(stored, dict):
        for name in stored:
            assert_holds(current[name], stored[name])
    elif isinstance(stored, list):
        for pair in zip(current, stored, strict=True):
            assert_holds(*pair)
    else:
        assert current == stored


def test_a_saved_report_loads_from_its_file_or_its_folder(tmp_path):
    report, out = make_report(label="Épicerie 推荐"), tmp_path / "out"
    report.save(out)

    assert sorted(file.name for file in out.iterdir()) == ["report.html", "report.json"]
    assert Report.load(out) == Report.load(str(out / "report.json")) == report
    assert Report.load(out).to_html().encode() == (out / "report.html").read_bytes()


def test_a_failure_to_draw_leaves_no_half_of_a_report(tmp_path, monkeypatch):
    monkeypatch.setattr(Report, "to_html", lambda report: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        make_report().save(tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_version_1_report_still_opens_whole(schema):
    stored, report = json.loads(VERSION_1.read_bytes()), Report.load(VERSION_1)
    assert_holds(json.loads(report.to_json()), stored)
    jsonschema.validate(stored, schema)
    assert stored["label"] in report.to_html()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "Invalid JSON"),
        (b"\xff\x00", "Invalid JSON"),
        (b'{"verdict": "pa', "Invalid JSON"),
        (b"[" * 10_000, "Invalid JSON"),
        (b"[]", "should be an object"),
        (b"{}", "'verdict': Field required"),
        (b'{"schema_version": 2}', "schema version 2. Upgrade recaudit"),
    ],
    ids=["empty", "binary", "cut short", "nested", "array", "no fields", "newer"],
)
def test_a_broken_or_newer_file_is_refused_in_one_line(tmp_path, content, cause):
    (tmp_path / "report.json").write_bytes(content)
    with pytest.raises(InputError, match=rf"\A.*report\.json: .*{cause}.*\Z"):
        Report.load(tmp_path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"report\.json: No such file"):
        Report.load(tmp_path)


def test_the_published_schema_is_current(schema):
    assert schema == Report.model_json_schema(), "docs/report.md says how to regenerate it"


def test_the_schema_accepts_a_real_report_and_refuses_a_rate_over_one(schema, tmp_path):
    report = demo(out=tmp_path)
    assert Report.load(tmp_path) == report
    document = json.loads((tmp_path / "report.json").read_bytes())
    jsonschema.validate(document, schema)
    document["worst"]["tpr"]["value"] = 55
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, schema)
