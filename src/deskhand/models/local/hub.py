"""Downloads from the Hugging Face hub, whose client keeps partial files out of its cache."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, constants, hf_hub_url, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError
from huggingface_hub.utils.tqdm import tqdm

from deskhand.config.environment import Environment
from deskhand.errors import ModelUnavailable
from deskhand.models.local.errors import HubRefused

log = logging.getLogger("deskhand.models")

constants.HF_HUB_DISABLE_TELEMETRY = True


class _Bar(tqdm):
    """A bar in a log file too, where the hub's client would show none, but a slow one there."""

    def __init__(self, *args: object, **options: object) -> None:
        if not sys.stderr.isatty():
            options |= {"disable": False, "mininterval": 10}
        super().__init__(*args, **options)  # type: ignore[no-untyped-call]


class Repository:
    def __init__(self, name: str, environment: Environment, cache: Path | None) -> None:
        self._name = name
        self._cache = cache
        self._revision: str | None = None
        self._api = HfApi(
            endpoint=environment.get("HF_ENDPOINT") or None,
            token=environment.get("HF_TOKEN") or None,
        )

    def files(self) -> list[str]:
        with self._explained():
            about = self._api.model_info(self._name, timeout=30)
        self._revision = about.sha
        return [file.rfilename for file in about.siblings or []]

    def download(self, names: list[str]) -> list[Path]:
        with self._explained():
            if size := sum(map(self._bytes_to_fetch, names)):
                amount = f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"
                log.info("Downloading %s (%s). This happens once.", self._name, amount)
            return [self._download(name) for name in names]

    def _bytes_to_fetch(self, name: str) -> int:
        if isinstance(try_to_load_from_cache(self._name, name, self._cache, self._revision), str):
            return 0
        url = hf_hub_url(self._name, name, revision=self._revision, endpoint=self._api.endpoint)
        return self._api.get_hf_file_metadata(url=url).size or 0

    def _download(self, name: str) -> Path:
        path = self._api.hf_hub_download(
            self._name, name, revision=self._revision, cache_dir=self._cache, tqdm_class=_Bar
        )
        return Path(path)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except HFValidationError as error:
            raise ModelUnavailable(f"{self._name!r} is not a repository. {error}") from None
        except HfHubHTTPError as error:
            status = error.response.status_code
            if status in (401, 403, 404, 410, 451):
                raise HubRefused(
                    f"The hub refused {self._name} (HTTP {status}). Check the name. "
                    "A private or gated model needs HF_TOKEN."
                ) from None
            raise self._unreachable(f"HTTP {status}") from None
        except (httpx2.HTTPError, LocalEntryNotFoundError, ConnectionError) as error:
            raise self._unreachable(str(error) or type(error).__name__) from None

    def _unreachable(self, cause: str) -> ModelUnavailable:
        return ModelUnavailable(
            f"Cannot download {self._name}: {cause.rstrip('.')}. "
            "Check the connection and try again, or name a file with local:PATH."
        )
