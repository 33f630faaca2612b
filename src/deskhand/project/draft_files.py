"""The draft's files as text: made, edited, renamed and removed, even while some have mistakes."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path, PurePosixPath

from deskhand.config.document import Document
from deskhand.config.environment import Environment
from deskhand.config.files import decode, encoded_like
from deskhand.config.folder import SETTINGS_FILE, read_scenarios
from deskhand.config.rewriting import rewritten
from deskhand.config.secrets import MASK, Masks, may_hold_secrets, written_secrets
from deskhand.config.settings import ProjectSettings
from deskhand.errors import (
    Forbidden,
    InvalidArguments,
    InvalidProject,
    NotFound,
    Problem,
    VersionConflict,
)
from deskhand.project import references
from deskhand.project.draft_check import DraftCheck, check, check_change
from deskhand.project.editor import replace_file
from deskhand.project.starters import free_path, new_path, starter
from deskhand.project.validation import Draft
from deskhand.project.versions import Versions


@dataclass(frozen=True)
class FileText:
    text: str
    """Any secret that is written out in the file is masked here."""
    version: str


@dataclass(frozen=True)
class CheckedText:
    draft: DraftCheck
    refusals: list[Problem]
    """The text cannot be saved until these are mended."""
    content: bytes


def version_of(content: bytes | None) -> str:
    return "" if content is None else sha256(content).hexdigest()


class DraftFiles:
    def __init__(
        self, project: str, folder: Path, versions: Versions, environment: Environment
    ) -> None:
        self._project = project
        self.folder = folder
        self._versions = versions
        self._environment = environment

    @property
    def editable(self) -> bool:
        return self._versions.has_draft and self._environment.is_on("DESKHAND_FILE_EDITOR")

    def contents(self) -> dict[str, bytes]:
        return self._versions.read_folder() | read_scenarios(self.folder)

    def has(self, file: str) -> bool:
        return self._versions.has_draft and (self.folder / file).is_file()

    def check(self) -> DraftCheck:
        files = self.contents()
        draft = check(files)
        return replace(draft, mistakes=_without_secrets(draft.mistakes, files))

    def read(self, file: str) -> FileText:
        content = self._existing(file)
        return FileText(_masks(file, content).text, version_of(content))

    def check_text(self, file: str, text: str) -> CheckedText:
        """Check the draft as it would be with this text in a file. Nothing is written."""
        files = self.contents()
        if file not in files and file != new_path(file.partition("/")[0], PurePosixPath(file).stem):
            raise NotFound(f"The draft has no file {file!r:.200}.")
        old = files.get(file, b"")
        masks = _masks(file, old)
        content = encoded_like(old, masks.restored(text))
        draft, refusals = check_change(files, file, content)
        draft = replace(draft, mistakes=_without_secrets(draft.mistakes, files))
        refusals = _without_secrets(refusals, files)
        refusals += _secret_mistakes(file, text, masks) if may_hold_secrets(file) else ()
        if file == SETTINGS_FILE and draft.settings:
            refusals += self._reserved_changes(draft.settings, text, old)
        return CheckedText(draft, sorted(refusals), content)

    def to_try(self, file: str, text: str) -> Draft:
        """Return the draft with a process's unsaved text, for a sandbox.

        Secrets stay masked, since a sandbox shows its requests and does not make them.
        """
        processes = [path for path in self.contents() if path.startswith("processes/")]
        if file not in processes:
            raise NotFound(f"The draft has no file {file!r:.200}.")
        texts = {path: self.read(path).text for path in processes}
        texts |= {file: text} if self.editable else {}
        return Draft(self.folder, {path: each.encode() for path, each in texts.items()})

    def save(self, file: str, text: str, *, if_version: str) -> bool:
        """Save a text that has no mistakes. Return False if the file had it already."""
        self._check_editable()
        current = self.contents().get(file)
        if version_of(current) != if_version:
            raise VersionConflict(
                f"{file} was changed or removed after you opened it, so nothing was saved."
            )
        checked = self.check_text(file, text)
        if checked.refusals:
            raise InvalidProject(checked.refusals)
        if checked.content != current:
            self._write(file, checked.content)
        return checked.content != current

    def add(self, kind: str, name: str, text: str | None = None) -> str:
        """Make a file with this text or else with an example, and return its path."""
        if kind != "agents" or text is not None:
            self._check_editable()
        files = self.contents()
        file = free_path(kind, name, files)
        if text is None:
            text = starter(kind, references.name_of(file), self._project, check(files))
            self._write(file, text.encode())
        else:
            self.save(file, text, if_version="")
        return file

    def rename(self, file: str, name: str) -> str:
        """Rename a file and all that refers to it, and return its new path."""
        self._check_movable(file)
        files = self.contents()
        new = free_path(file.partition("/")[0], name, files)
        # Both names exist until nothing refers to the old one, so a crash breaks no reference.
        for path, content in references.renamed(file, new, files).items():
            self._write(path, content)
        self._delete(file)
        return new

    def removal_version(self, file: str) -> str:
        """Return a version that changes when the file does, or what refers to it."""
        referring = [each.file for each in references.references_to(file, self.contents())]
        return version_of(self._existing(file) + ascii(referring).encode())

    def remove(self, file: str, *, if_version: str) -> None:
        """Remove a file, and take it off agents' lists. Any other reference becomes a mistake."""
        self._check_movable(file)
        if if_version != self.removal_version(file):
            raise VersionConflict(
                f"{file}, or what uses it, changed after you opened this page, so nothing was "
                "removed. Look again."
            )
        files, key, name = self.contents(), file.partition("/")[0], references.name_of(file)
        changed = {}
        for agent in {each.file for each in references.references_to(file, files) if each.is_grant}:
            listed = Document(agent, decode(agent, files[agent])).at(key)
            kept = [each for each in listed if each != name] if isinstance(listed, list) else []
            changed[agent] = rewritten(agent, files[agent], {(key,): kept})
        for agent, content in changed.items():
            self._write(agent, content)
        self._delete(file)

    def _reserved_changes(
        self, settings: ProjectSettings, text: str, old: bytes
    ) -> Iterator[Problem]:
        """Find what only someone with the folder may change: the name, and programs to start."""
        document = Document(SETTINGS_FILE, text)
        if settings.name != self._project:
            cause = f"The name must stay {self._project!r}, since the stored data goes by it."
            yield document.problem(["name"], cause)
        # While the file is broken, the settings that were last valid say what may run.
        known = [
            check({SETTINGS_FILE: content}).settings
            for content in (old, self._versions.draft.files[SETTINGS_FILE])
        ]
        allowed = _programs(next(filter(None, known), None))
        for place, program in _programs(settings).items():
            if allowed.get(place) != program:
                cause = "This starts a program on the server, so it must be set in the file itself."
                yield document.problem(place, cause)

    def _existing(self, file: str) -> bytes:
        if (content := self.contents().get(file)) is None:
            raise NotFound(f"The draft has no file {file!r:.200}.")
        return content

    def _check_editable(self) -> None:
        if self._versions.has_draft and not self.editable:
            raise Forbidden("DESKHAND_FILE_EDITOR is off, so this is done in the project's folder.")

    def _check_movable(self, file: str) -> None:
        self._check_editable()
        self._existing(file)
        if file == SETTINGS_FILE:
            raise InvalidArguments(f"A project must have its {SETTINGS_FILE}.")

    def _write(self, file: str, content: bytes) -> None:
        replace_file((self.folder / file).resolve(), file, content)

    def _delete(self, file: str) -> None:
        try:
            (self.folder / file).unlink()
        except OSError as error:
            raise InvalidArguments(f"Cannot delete {file}: {error.strerror}.") from None


def _masks(file: str, content: bytes) -> Masks:
    return Masks(file, decode(file, content))


def _without_secrets(mistakes: list[Problem], files: dict[str, bytes]) -> list[Problem]:
    """Mask the secrets in mistakes, which may quote a value."""
    masks = {}
    for file in {each.file for each in mistakes}.intersection(files):
        with contextlib.suppress(InvalidProject):
            masks[file] = _masks(file, files[file])
    return [
        replace(each, message=masks[each.file].hidden_in(each.message))
        if each.file in masks
        else each
        for each in mistakes
    ]


def _secret_mistakes(file: str, text: str, masks: Masks) -> Iterator[Problem]:
    for number, line in enumerate(text.split("\n"), 1):
        if MASK.search(masks.restored(line)):
            yield Problem(file, number, "The file no longer has the secret that this stood for.")
    with contextlib.suppress(InvalidProject):
        for _, (start, end) in written_secrets(file, text):
            if not MASK.fullmatch(text, start, end):
                yield Problem(
                    file,
                    text.count("\n", 0, start) + 1,
                    "A secret is not saved here. Put it in .env, and write ${NAME} in its place.",
                )


def _programs(settings: ProjectSettings | None) -> dict[tuple[str, ...], object]:
    if settings is None:
        return {}
    servers = settings.mcp_servers.items()
    found: dict[tuple[str, ...], object] = {
        ("mcp_servers", name): server for name, server in servers if server.command
    }
    if executable := settings.browser.executable:
        found["browser", "executable"] = executable
    return found
