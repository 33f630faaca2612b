"""Score `html_to_markdown` beside the peers that are installed: `python -m benchmarks.pages`."""

import argparse
import sys
import time
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from benchmarks.pages.scoring import Page, f1, in_cyrillic, print_table, read_pages, without_names
from deskhand.documents.html import html_to_markdown

Extractor = Callable[[str, str], str]

_TRAINING_FILE = "dev.jsonl.xz"


def trafilatura(html: str, url: str) -> str:
    extract = import_module("trafilatura").extract
    return extract(html, url=url or None, output_format="markdown") or ""


def rs_trafilatura(html: str, url: str) -> str:
    result = import_module("rs_trafilatura").extract(html, url=url or None, output_markdown=True)
    return result.content_markdown or result.main_content or ""


def run(extract: Extractor, page: Page) -> tuple[float, float]:
    """The F1 and the CPU seconds. A failure counts as an empty extract."""
    start = time.process_time()
    try:
        markdown = extract(page.html, page.url)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a panic in a Rust library is not an Exception
        print(f"{extract.__name__} failed on {page.id}: {error!r:.200}", file=sys.stderr)
        markdown = ""
    seconds = time.process_time() - start
    return f1(markdown, page.text), seconds


def compare(title: str, pages: list[Page], extractors: dict[str, Extractor]) -> None:
    # Page by page, so that a change in the machine's load falls on all alike.
    rows = [{name: run(extract, page) for name, extract in extractors.items()} for page in pages]
    print_table(title, pages, {name: [row[name][0] for row in rows] for name in extractors})
    times = (1000 * sum(row[name][1] for row in rows) / len(rows) for name in extractors)
    print(f"{'CPU ms a page':20}" + "".join(f"{ms:16.1f}" for ms in times), flush=True)


def measure(path: Path, peers: dict[str, Extractor]) -> None:
    pages = read_pages(path)
    ours: dict[str, Extractor] = {"deskhand": html_to_markdown}
    everyone = {**ours, **peers}
    for extract in everyone.values():
        extract("<p>Imports and first-use work are not timed.", "https://example.com/")
    if path.name != _TRAINING_FILE:
        compare(f"F1 on {path.name}, which the forest has not seen", pages, everyone)
        return
    held_out = [page for page in pages if page.is_held_out]
    for title, part, extractors in (
        ("held-out third", held_out, everyone),
        ("held-out third, without class and id", map(without_names, held_out), ours),
        ("held-out third, in Cyrillic letters", map(in_cyrillic, held_out), ours),
        ("tuning part, which the forest has seen", (p for p in pages if not p.is_held_out), ours),
    ):
        if chosen := list(part):
            compare(f"F1 on the {title}", chosen, extractors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="labelled pages as .jsonl.xz, or a folder of those")
    path = parser.parse_args().path
    files = [path] if path.is_file() else sorted(path.glob("*.jsonl.xz"))
    if not files:
        parser.error(f"{path} holds no labelled pages. docs/extraction.md describes the data.")
    peers = {p.__name__: p for p in (trafilatura, rs_trafilatura) if find_spec(p.__name__)}
    for file in files:
        measure(file, peers)


if __name__ == "__main__":
    main()
