"""`data import` and `data export`, as the real command."""

import json

import pytest

from tests.support.projects import deskhand, write_project


@pytest.fixture
def data(tmp_path):
    write_project(tmp_path, {})
    return lambda *arguments: deskhand(tmp_path, "data", *map(str, arguments))


def test_text_stays_text_and_export_then_import_changes_nothing(data, tmp_path):
    given, exported = tmp_path / "in.csv", tmp_path / "out.csv"
    given.write_bytes("code,phone\n0042,+0012345\n".encode("utf-8-sig"))
    first = data("import", "leads", given, "--key", "code")
    assert first.stdout.startswith("1 created, 0 replaced, 0 unchanged.\nThey expire from 20")
    before = json.loads(data("get", "leads", "0042", "--meta").stdout)
    assert before["value"] == {"code": "0042", "phone": "+0012345"}

    assert data("export", "leads", exported).returncode == 0
    assert "\n0042,0042,'+0012345," in exported.read_text()
    assert "1 unchanged" in data("import", "leads", exported, "--key", "code").stdout
    assert json.loads(data("get", "leads", "0042", "--meta").stdout) == before


def test_a_refusal_exits_1_and_costs_no_earlier_export(data, tmp_path):
    earlier = tmp_path / "out.csv"
    earlier.write_text("kept")
    refusals = [
        data("export", "no such name!", earlier),
        data("export", "leads", tmp_path / "missing" / "out.csv"),
        data("import", "leads", tmp_path / "missing.csv", "--key", "code"),
    ]
    codes = [(r.returncode, json.loads(r.stderr)["error"]["code"]) for r in refusals]
    assert codes == [(1, "invalid_collection"), (1, "invalid_arguments"), (1, "invalid_file")]
    assert [path.read_text() for path in tmp_path.glob("out.*")] == ["kept"]
