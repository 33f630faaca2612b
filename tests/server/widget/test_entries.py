import re

from hypothesis import given
from hypothesis import strategies as st

from deskhand.channels.widget.blocks import blocks
from deskhand.channels.widget.texts import page_language, widget_texts
from deskhand.i18n.notices import Texts

PIECES = ["tea", "**", "*", "_", "`", "```", "\n", "\r\n", " ", "- ", "> ", "[", "]", "<b>", "чай"]


@given(st.lists(st.sampled_from(PIECES), max_size=25))
def test_markdown_loses_no_word(pieces):
    # A word right after a fence would name its language.
    text = "".join(pieces).replace("```", "```\n")
    shown = "".join(span["text"] for block in blocks(text) for span in block["spans"])
    assert re.findall("tea|чай", shown) == re.findall("tea|чай", text)


def test_lists_quotes_and_code_are_blocks():
    found = blocks("Steps:\n7. **Boil**\n  * wait\n> Hot\n```\n- 1\n*x*\n```\n-5 degrees")
    assert [(each["kind"], "".join(span["text"] for span in each["spans"])) for each in found] == [
        *(("text", "Steps:"), ("item", "Boil"), ("item", "wait"), ("quote", "Hot")),
        *(("code", "- 1\n*x*"), ("text", "-5 degrees")),
    ]
    assert [(each["number"], each["depth"]) for each in found[1:3]] == [("7.", 0), (None, 1)]


def test_texts_follow_the_page_then_the_project_and_can_be_replaced():
    notices = Texts("ru", {"widget_send": {"de": "Senden"}, "too_long": "Shorter!"})
    thai, german, unknown = (
        widget_texts(notices, page_language(page)) for page in ("TH-th", "de", "\0<b>")
    )
    assert (thai["send"], german["send"], unknown["send"]) == ("ส่ง", "Senden", "Отправить")
    assert (thai["tooLong"], german["close"]) == ("Shorter!", "Закрыть чат")
    assert german["unread"]["few"] == "Открыть чат. {count} новых сообщения"
    assert list(thai["unread"]) == ["other"]
