"""A report as text for a person, and as JUnit XML for a CI server."""

import re
import textwrap
from collections.abc import Iterator
from xml.etree import ElementTree

from deskhand.scenarios.results import Report, Result

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LINE_CHARS = 1000


def headline(result: Result) -> str:
    count = len(result.attempts)
    passes = f"  {result.passes} of {count} times" if count > 1 else ""
    return f"{'ok  ' if result.passed else 'FAIL'}  {result.name}{passes}  {result.seconds:.1f} s"


def failures(result: Result) -> Iterator[str]:
    for failure in result.shown.failures:
        step = f" step {failure.step}:" if failure.step else ""
        yield f"{result.file}:{failure.line}:{step} expected {failure.expected}"
        yield _labelled("got", failure.got)


def details(result: Result) -> str:
    """Return what went wrong, with the transcript."""
    transcript = [_labelled(line.who, line.text) for line in result.shown.transcript]
    return "\n".join([*failures(result), *(["Transcript:"] if transcript else []), *transcript])


def summary(report: Report) -> str:
    count, repeats = len(report.results), max(len(each.attempts) for each in report.results)
    always = f" every time in {repeats}" if repeats > 1 else ""
    cost = "cost unknown" if report.cost is None else f"cost ${report.cost:.4f}"
    return (
        f"{count - len(report.failed)} of {count} passed{always}. "
        f"{report.seconds:.1f} s, {report.tokens:,} tokens, {cost}."
    )


def junit(report: Report, project: str) -> bytes:
    totals = {
        "name": project,
        "tests": str(len(report.results)),
        "failures": str(len(report.failed)),
        "errors": "0",
        "time": f"{report.seconds:.3f}",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals)
    for result in report.results:
        about = {"name": result.name, "classname": project, "file": result.file}
        case = ElementTree.SubElement(suite, "testcase", about, time=f"{result.seconds:.3f}")
        if not result.passed:
            failure = ElementTree.SubElement(case, "failure", message=next(failures(result)))
            failure.text = f"{headline(result)}\n{details(result)}"
    ElementTree.indent(root)
    text = ElementTree.tostring(root, "unicode")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{_NOT_IN_XML.sub("?", text)}\n'.encode()


def _labelled(label: str, text: str) -> str:
    text = text if len(text) <= _LINE_CHARS else f"{text[:_LINE_CHARS]}…"
    return f"  {label + ':':10}{textwrap.indent(text, ' ' * 12).lstrip()}"
