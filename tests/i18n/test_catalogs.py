"""Every marked text is translated, and the check that says so notices each kind of fault."""

import pytest

from scripts.translations import report

SOURCES = {
    "view.py": '_("Hello, {name}", name=name)',
    "page.html": '{{ ngettext("{count} run", "{count} runs", 2) }} {{ pgettext("verb", "Run") }}',
    "page.js": 'say(`${_("Copied")}!`)',
}
COMMON = """msgid "Hello, {name}"
msgstr "Привет, {name}"

msgctxt "verb"
msgid "Run"
msgstr "Запустить"

msgid "Copied"
msgstr "Скопировано"

msgid "{count} run"
msgid_plural "{count} runs"
msgstr[0] "{count} запуск"
"""
LAST_FORM = 'msgstr[2] "{count} запусков"\n'
RUSSIAN = COMMON + 'msgstr[1] "{count} запуска"\n' + LAST_FORM


def test_the_catalogues_are_complete():
    wrong = report()
    assert not wrong, f"`python -m scripts.translations` says:\n{wrong}"


def report_on(folder, russian, other_part=""):
    parts = {"ru/one.po": russian, "ru/two.po": other_part, "th/one.po": COMMON}
    for name, text in (SOURCES | {f"i18n/locales/{k}": v for k, v in parts.items()}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return report(folder)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('msgid "Copied"\nmsgstr "Скопировано"', "", '#: page.js\nmsgid "Copied"\nmsgstr ""'),
        ('msgctxt "verb"\n', "", 'msgctxt "verb"\nmsgid "Run"'),
        ("Скопировано", "", "needs 1 finished form"),
        ('msgid "Copied"', '#, fuzzy\nmsgid "Copied"', "needs 1 finished form"),
        (LAST_FORM, "", "needs 3 finished form"),
        ("Привет, {name}", "Привет, {имя}", "other placeholders"),
        ("{count} запуска", "два запуска", "other placeholders"),
        ("Скопировано", "<b>Скопировано", "other tags"),
        ("Скопировано", '\\"Скопировано\\"', "straight double quote"),
        (LAST_FORM, f'{LAST_FORM}\nmsgid "Old"\nmsgstr "Старое"', "'Old' is no longer used"),
    ],
)
def test_a_fault_is_reported(tmp_path, old, new, said):
    assert report_on(tmp_path, RUSSIAN) == ""
    assert said in report_on(tmp_path, RUSSIAN.replace(old, new))


def test_two_parts_may_share_a_text_only_if_they_agree(tmp_path):
    assert report_on(tmp_path, RUSSIAN, 'msgid "Copied"\nmsgstr "Скопировано"') == ""
    said = report_on(tmp_path, RUSSIAN, 'msgid "Copied"\nmsgstr "Готово"')
    assert "ru/two.po: 'Copied' is translated another way in ru/one.po" in said


def test_an_error_that_a_manager_can_meet_needs_an_entry_until_it_is_reworded(tmp_path):
    (tmp_path / "records").mkdir()
    (tmp_path / "records/new.py").write_text('raise NotFound(f"There is no {thing.name!r}.")')
    (tmp_path / "errors").mkdir()
    (tmp_path / "errors/new.py").write_text('class New(DeskhandError):\n    code = "new"')
    said = report_on(tmp_path, RUSSIAN)
    assert 'msgctxt "error"\nmsgid "There is no {name}."' in said
    assert 'msgctxt "error code"\nmsgid "new"' in said
    entry = 'msgctxt "error"\nmsgid "There is no {id}."\nmsgstr "Нет {id}."'
    assert "There is no" not in report_on(tmp_path, RUSSIAN, entry).partition("from th")[0]
    (tmp_path / "records/new.py").write_text('raise NotFound(f"Nothing is called {name}.")')
    assert "'There is no {id}.' is no longer used" in report_on(tmp_path, RUSSIAN, entry)
