"""From the text after `local:` to a model on this machine that is ready to load."""

import hashlib
import logging
import re
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from deskhand.config.environment import Environment
from deskhand.errors import ModelUnavailable
from deskhand.models.local.errors import HubRefused

if TYPE_CHECKING:
    from deskhand.models.local.hub import Repository

log = logging.getLogger("deskhand.models")

# Apache-2.0, multilingual, trained to call tools, and it answers without thinking aloud first.
PREFERRED = "unsloth/Qwen3-4B-Instruct-2507-GGUF"
SUBSTITUTE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

_EXTRA = ("xllamacpp", "huggingface_hub", "gguf", "safetensors", "ml_dtypes")
_ENCODER_EXTRA = ("ctranslate2", "tokenizers", "huggingface_hub", "safetensors", "ml_dtypes")
_ENCODER_SETTINGS = (
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
)
_HUB_SOURCE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/(.+\.gguf)|:(\w+))?")
_QUANTIZATIONS = ("q4_k_m", "q4_k", "q5_k", "q4_0", "q6_k", "q8_0")
_TENSORS = re.compile(r"model[^/]*\.safetensors")
_SHARD = re.compile(r"-\d{5}(-of-\d{5}\.gguf)$")


class Weights:
    def __init__(self, environment: Environment, folder: Path) -> None:
        self._environment = environment
        self._folder = folder

    def default(self) -> str:
        """Return what plain `local` means. A default that is already here needs no network."""
        here = (source for source in (PREFERRED, SUBSTITUTE) if self._remembered(source))
        return next(here, PREFERRED)

    def fetch(self, source: str) -> Path:
        """Download and convert as needed. This blocks, perhaps for minutes."""
        if not all(map(find_spec, _EXTRA)):
            raise ModelUnavailable(
                "The embedded model is not installed. Run: pip install 'deskhand[local]'. "
                "Or set a provider's key, such as ANTHROPIC_API_KEY."
            )
        return self._prepared(lambda: self._named(source) if source else self._default())

    def fetch_encoder(self, source: str) -> Path:
        """Download and convert an embedder or a reranker. This blocks, perhaps for minutes."""
        if not all(map(find_spec, _ENCODER_EXTRA)):
            raise ModelUnavailable(
                "Local models are not installed. Run: pip install 'deskhand[local]'."
            )
        return self._prepared(lambda: self._encoder(source))

    def _prepared(self, prepare: Callable[[], Path]) -> Path:
        try:
            return prepare()
        except OSError as error:
            raise ModelUnavailable(
                f"Cannot prepare the embedded model: {error}. Check the space and permissions of "
                f"{self._cache}, or name another folder in DESKHAND_CACHE_DIR."
            ) from None

    def _default(self) -> Path:
        try:
            return self._from_hub(self.default())
        except HubRefused:
            log.warning(
                "The hub refused %s. Using %s, which is smaller and knows only English.",
                PREFERRED,
                SUBSTITUTE,
            )
            return self._from_hub(SUBSTITUTE)

    def _named(self, source: str) -> Path:
        path = (self._folder / Path(source).expanduser()).absolute()
        if path.is_file() and path.suffix != ".safetensors":
            return path
        if path.exists():
            folder = path if path.is_dir() else path.parent
            names = choose_files(source, (file.name for file in folder.iterdir()))
            return self._as_gguf([folder / name for name in names])
        return self._from_hub(source)

    def _from_hub(self, source: str) -> Path:
        if known := self._remembered(source):
            return known
        parts = _HUB_SOURCE.fullmatch(source)
        if not parts or parts[1].endswith(".gguf"):
            raise ModelUnavailable(
                f"There is no file or folder {source!r}. After 'local:' write a path, "
                "OWNER/REPO, OWNER/REPO:QUANTIZATION or OWNER/REPO/FILE.gguf."
            )
        repository = self._repository(parts[1])
        names = choose_files(source, repository.files(), wanted=parts[2] or parts[3])
        return self._remember(source, self._as_gguf(repository.download(names)))

    def _encoder(self, source: str) -> Path:
        folder = (self._folder / Path(source).expanduser()).absolute()
        if folder.is_dir():
            names = (file.relative_to(folder).as_posix() for file in folder.rglob("*"))
            return self._as_encoder([folder / name for name in _encoder_files(source, names)])
        if known := self._remembered(f"encoder {source}"):
            return known.parent
        parts = _HUB_SOURCE.fullmatch(source)
        if not parts or parts[1] != source or source.endswith(".gguf"):
            raise ModelUnavailable(
                f"There is no folder {source!r}. After 'local:' write OWNER/REPO, or the path of "
                "a folder that holds model.safetensors."
            )
        repository = self._repository(source)
        files = repository.download(_encoder_files(source, repository.files()))
        return self._remember(f"encoder {source}", self._as_encoder(files) / "model.bin").parent

    def _repository(self, name: str) -> "Repository":
        from deskhand.models.local.hub import Repository

        # Unless told otherwise, share the hub's own cache with the user's other programs.
        downloads = self._cache / "hub" if self._environment.get("DESKHAND_CACHE_DIR") else None
        return Repository(name, self._environment, downloads)

    def _remember(self, source: str, path: Path) -> Path:
        self._note(source).parent.mkdir(parents=True, exist_ok=True)
        self._note(source).write_text(str(path), encoding="utf-8")
        return path

    def _as_gguf(self, files: list[Path]) -> Path:
        if files[0].suffix == ".gguf":
            return files[0]
        from deskhand.models.local.convert import convert

        convert(files[0].parent, target := self._converted(files, ".gguf"))
        return target

    def _as_encoder(self, files: list[Path]) -> Path:
        from deskhand.models.local.bert import convert

        convert(files[0].parent, target := self._converted(files, ".ct2"))
        return target

    def _converted(self, files: list[Path], suffix: str) -> Path:
        state = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return self._cache / "models" / f"{_digest(repr(state))}{suffix}"

    def _remembered(self, source: str) -> Path | None:
        try:
            path = Path(self._note(source).read_text(encoding="utf-8"))
        except (OSError, ValueError):
            return None
        return path if path.is_file() else None

    def _note(self, source: str) -> Path:
        """Return the file that says where a finished download is."""
        return self._cache / "models" / f"{_digest(source)}.path"

    @property
    def _cache(self) -> Path:
        standard = Path(self._environment.get("XDG_CACHE_HOME", "~/.cache")) / "deskhand"
        chosen = self._environment.get("DESKHAND_CACHE_DIR", str(standard))
        return Path(chosen).expanduser().absolute()


def choose_files(source: str, names: Iterable[str], wanted: str | None = None) -> list[str]:
    """Return one GGUF model with all its shards, or else what a conversion needs."""
    names = sorted(names)
    ggufs = [name for name in names if name.endswith(".gguf") and "mmproj" not in name.lower()]
    if ggufs or wanted:
        marks = [wanted.lower()] if wanted else [*_QUANTIZATIONS, ""]
        fitting = (name for mark in marks for name in ggufs if mark in name.lower())
        if (chosen := wanted if wanted in ggufs else next(fitting, None)) is None:
            raise ModelUnavailable(
                f"No GGUF file matches {source}. There are: {', '.join(ggufs) or 'none'}."
            )
        return [name for name in ggufs if _SHARD.sub(r"\1", name) == _SHARD.sub(r"\1", chosen)]
    tensors = [name for name in names if _TENSORS.fullmatch(name)]
    settings = ["config.json", "tokenizer.json", "tokenizer_config.json"]
    if not tensors or not set(settings) <= set(names):
        raise ModelUnavailable(
            f"{source} holds no model that can be run. It needs a .gguf file, "
            f"or model.safetensors with {', '.join(settings)}."
        )
    return [*settings, *(name for name in names if name == "chat_template.jinja"), *tensors]


def _encoder_files(source: str, names: Iterable[str]) -> list[str]:
    names = sorted(names)
    tensors = [name for name in names if _TENSORS.fullmatch(name)]
    if not tensors or not {"config.json", "tokenizer.json"} <= set(names):
        raise ModelUnavailable(
            f"{source} holds no model that can embed or rerank here. It needs model.safetensors "
            "with config.json and tokenizer.json. Serve a GGUF file with llama.cpp or Ollama, "
            "and give its {name, base_url}."
        )
    settings = [name for name in names if name in _ENCODER_SETTINGS]
    return ["config.json", "tokenizer.json", *settings, *tensors]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
