"""What Deskhand itself says to customers. A project's `texts:` replaces any of it by name."""

from collections.abc import Mapping
from dataclasses import dataclass

from deskhand.i18n.answers import YES_AND_NO
from deskhand.i18n.catalogs import LANGUAGES, N_, language_of, translations


def ngettext(one: str, many: str) -> tuple[str, str]:
    """Mark a notice whose words depend on a count."""
    return one, many


NOTICES: dict[str, str | tuple[str, str]] = {
    "fallback_reply": N_("Sorry, I cannot answer right now. Please try again in a little while."),
    "slow_down": N_("That is a lot of messages at once. Please wait a minute, then write again."),
    "closed_today": N_(
        "Sorry, the assistant cannot answer any more today. Please write again tomorrow."
    ),
    "too_long": N_("That message is too long. Please shorten it."),
    "file_not_kept": N_(
        "Sorry, I could not keep the file {name}. Please send it again, or a smaller one."
    ),
    "choose": N_("Choose"),
    "confirm_yes": N_("Yes"),
    "confirm_no": N_("No"),
    "linked": N_("Your account is now linked. How can I help?"),
    "bad_link": N_("This link has expired or was already used. Please ask for a new one."),
    "chat_id": N_("This chat's id is {id}."),
    "widget_title": N_("Chat"),
    "widget_open": N_("Open the chat"),
    "widget_unread": ngettext(
        "Open the chat. {count} new message", "Open the chat. {count} new messages"
    ),
    "widget_close": N_("Close the chat"),
    "widget_messages": N_("Messages"),
    "widget_placeholder": N_("Write a message"),
    "widget_send": N_("Send"),
    "widget_you": N_("You"),
    "widget_assistant": N_("Assistant"),
    "widget_person": N_("Team member"),
    "widget_typing": N_("The assistant is writing"),
    "widget_sending": N_("Sending…"),
    "widget_waiting": N_("We have asked a team member to join"),
    "widget_joined": N_("A team member has joined the chat"),
    "widget_offline": N_("No connection. Trying again…"),
    "widget_expired": N_("Your sign-in has run out. Reload the page to go on."),
    "widget_slow_down": N_("That is a lot of messages. Wait a minute, then send this one again."),
    "widget_not_sent": N_("That message could not be sent."),
    "widget_attach": N_("Attach a file"),
    "widget_remove": N_("Remove {name}"),
    "widget_save": N_("Save {name}"),
    "widget_file_too_large": N_("{name} is over {size}. Please choose a smaller file."),
    "widget_too_many_files": ngettext(
        "A message can have {count} file at most.", "A message can have {count} files at most."
    ),
    "widget_file_unreadable": N_("{name} is empty or cannot be read. Please attach it again."),
    "widget_no_room": N_("There is no room for more files. Please send the message without them."),
    "widget_not_loaded": N_("{name} could not be loaded. Please try again."),
}


@dataclass(frozen=True)
class Texts:
    """A project's notices. Each replacement is one text for all, or a text for each language."""

    locale: str
    replacements: Mapping[str, str | Mapping[str, str]]

    def get(self, notice: str, reader: str | None = None, /, **values: object) -> str:
        """Return a notice in the reader's language if it is to be had, or else in the project's."""
        text = self.template(notice, reader)
        # Only these names are filled, since an author's own text may hold other braces.
        for name, value in values.items():
            text = text.replace(f"{{{name}}}", str(value))
        return text

    def yes_and_no(self, reader: str | None) -> tuple[str, str]:
        """Return the labels of a question's buttons. They are known in more languages."""
        is_replaced = not {"confirm_yes", "confirm_no"}.isdisjoint(self.replacements)
        known = YES_AND_NO.get(language_of(reader or self.locale))
        if known and not is_replaced:
            return known
        return self.get("confirm_yes", reader), self.get("confirm_no", reader)

    def template(self, notice: str, locale: str | None, count: int = 1) -> str:
        """Return a notice with its placeholders unfilled, in the form that suits `count`."""
        reader = language_of(locale)
        if isinstance(own := self.replacements.get(notice, {}), str):
            return own
        by_language = {language_of(locale): text for locale, text in own.items()}
        known = reader in by_language or reader in LANGUAGES
        language = reader if known else language_of(self.locale)
        catalog, english = translations(language), NOTICES[notice]
        return by_language.get(language) or (
            catalog.gettext(english)
            if isinstance(english, str)
            else catalog.ngettext(*english, count)
        )
