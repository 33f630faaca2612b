"""python -m benchmarks.answers PATH

PATH is a set of questions on XQuAD, TyDi QA, Natural Questions, Qasper or the like (questions.py).
An answer is kept when the output is within its budget and holds the answer's evidence.
"""

import argparse
import lzma
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.answers.peers import head, plain_bm25
from benchmarks.answers.questions import HELD_OUT, TUNING, Question, read_questions
from deskhand.text import sample_coverage, summarize

Shorten = Callable[[str, str, int], str]

TASKS: tuple[tuple[Shorten, int], ...] = ((summarize, 800), (sample_coverage, 20_000))
SIZES_CHARS = (100_000, 1_000_000, 10_000_000)


def print_answers_kept(questions: Sequence[Question], ours: Shorten, budget: int) -> None:
    rows: dict[str, dict[str, list[Question]]] = defaultdict(lambda: {TUNING: [], HELD_OUT: []})
    for question in questions:
        rows[f"{question.source} {question.language}"][question.part].append(question)
    print(f"\nAnswers kept by {ours.__name__} in {budget:,} characters, %")
    print(f"{'':12}{TUNING:>32}{HELD_OUT:>32}")
    print(f"{'':12}" + f"{'n':>8}{'ours':>8}{'BM25':>8}{'head':>8}" * 2)
    over_budget = 0
    for name, parts in rows.items():
        line = f"{name:12}"
        for part in parts.values():
            line += f"{len(part):8}"
            for shorten in (ours, plain_bm25, head):
                kept = 0
                for question in part:
                    output = shorten(question.text, question.query, budget)
                    over_budget += len(output) > budget
                    kept += len(output) <= budget and question.is_answered_by(output)
                line += f"{100 * kept / len(part):8.1f}" if part else f"{'-':>8}"
        print(line, flush=True)
    print(f"Outputs over budget: {over_budget}")


def print_scaling(question: Question) -> None:
    print("\nCPU seconds for one call, by characters of text")
    print(f"{'':16}" + "".join(f"{size:12,}" for size in SIZES_CHARS))
    for shorten, budget in TASKS:
        line = f"{shorten.__name__:16}"
        for size in SIZES_CHARS:
            text = (f"{question.text}\n\n" * (size // len(question.text) + 1))[:size]
            started = time.process_time()
            shorten(text, question.query, budget)
            line += f"{time.process_time() - started:12.3f}"
        print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.answers", description=__doc__)
    parser.add_argument("path", type=Path, help="a .jsonl.xz file, or a folder of them")
    path = parser.parse_args().path
    files = sorted(path.glob("*.jsonl.xz")) if path.is_dir() else [path]
    try:
        questions = [question for file in files for question in read_questions(file)]
    except (OSError, EOFError, ValueError, KeyError, lzma.LZMAError) as error:
        parser.error(f"cannot read questions from {path}: {error}")
    if not questions:
        parser.error(f"no questions in {path}")
    for ours, budget in TASKS:
        print_answers_kept(questions, ours, budget)
    print_scaling(questions[0])


if __name__ == "__main__":
    main()
