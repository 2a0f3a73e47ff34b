"""Write a report as text, JSON, Markdown, GitHub annotations or JUnit XML."""

import json
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from xml.etree import ElementTree

import click

from pinwatch_core.findings import Severity
from pinwatch_core.report import Entry, Report, Table
from pinwatch_core.text import markdown, markdown_block
from pinwatch_worker.printable import printable

_COLOURS = {Severity.CRITICAL: "red", Severity.WARNING: "yellow", Severity.INFO: "cyan"}
_ANNOTATIONS = {Severity.CRITICAL: "error", Severity.WARNING: "warning", Severity.INFO: "notice"}


def render(report: Report, output_format: str) -> str:
    return "\n".join(_WRITERS[output_format](report))


def _shown(report: Report) -> Iterator[tuple[Entry, Severity]]:
    return ((entry, entry.severity) for entry in report.entries if entry.severity)


def _json(report: Report) -> Iterator[str]:
    yield json.dumps(report.to_json(), indent=2)


def _text(report: Report) -> Iterator[str]:
    for table in report.tables:
        if table.rows:
            yield from (*_aligned(table), "")
    for entry, severity in _shown(report):
        label = click.style(entry.label, fg=_COLOURS[severity], bold=True)
        tags = f"  ({', '.join(entry.tags)})" if entry.tags else ""
        yield f"{label}  {printable(entry.subject + tags)}"
        yield from (_paragraph(line) for line in (entry.message, *entry.details) if line)
        yield from (click.style(f"    {printable(command)}", bold=True) for command in entry.commands)
        yield ""
    for unknown in report.unknown:
        yield f"{click.style('unknown', fg='magenta', bold=True)}  {printable(unknown.subject)}"
        yield from (_paragraph(unknown.cause), "")
    yield printable(report.summary)


def _paragraph(text: str) -> str:
    """Wrapped for a person at a terminal, and left on one line for a log or a search."""
    line = f"  {printable(text)}"
    if not sys.stdout.isatty():
        return line
    width = shutil.get_terminal_size().columns
    return textwrap.fill(line, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def _aligned(table: Table) -> Iterator[str]:
    rows = [[printable(cell) for cell in row] for row in ([c.upper() for c in table.columns], *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for number, row in enumerate(rows):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        yield line if number else click.style(line, dim=True)


def _markdown(report: Report) -> Iterator[str]:
    yield f"**pinwatch {report.command}:** {markdown(report.summary)}"
    for table in report.tables:
        if table.rows:
            yield ""
            for row in (table.columns, ["---"] * len(table.columns), *table.rows):
                yield f"| {' | '.join(map(markdown, row))} |"
    for entry, severity in _shown(report):
        tags = markdown(", ".join(entry.tags or [severity]))
        yield from ("", f"**{markdown(entry.label)}** ({tags}) {markdown(entry.subject)}", "")
        yield from (f"- {markdown(line)}" for line in (entry.message, *entry.details) if line)
        if entry.commands:
            yield from ("", markdown_block(list(entry.commands)))
    for unknown in report.unknown:
        yield from ("", f"**unknown** {markdown(unknown.subject)}: {markdown(unknown.cause)}")


def _github(report: Report) -> Iterator[str]:
    for entry, severity in _shown(report):
        properties = {"title": f"{entry.label} {entry.subject}", "file": entry.file, "line": entry.line}
        yield _annotation(_ANNOTATIONS[severity], properties, _lines(entry))
    for unknown in report.unknown:
        yield _annotation("error", {"title": f"unknown {unknown.subject}"}, [unknown.cause])
    yield f"pinwatch {report.command}: {printable(report.summary)}"


def _annotation(level: str, properties: dict[str, str | int | None], lines: list[str]) -> str:
    def escaped(text: str, specials: str) -> str:
        return printable(text).translate({ord(char): f"%{ord(char):02X}" for char in specials})

    listed = ",".join(f"{name}={escaped(str(value), '%:,')}" for name, value in properties.items() if value)
    return f"::{level} {listed}::" + "%0A".join(escaped(line, "%") for line in lines)


def _junit(report: Report) -> Iterator[str]:
    suite = ElementTree.Element("testsuite", name=f"pinwatch {report.command}")

    def case(name: str, outcome: str | None = None, lines: list[str] | None = None) -> None:
        element = ElementTree.SubElement(suite, "testcase", classname=report.command, name=printable(name))
        if outcome and lines:
            detail = ElementTree.SubElement(element, outcome, message=printable(lines[0]))
            detail.text = "\n".join(map(printable, lines))

    for entry in report.entries:
        # The name leaves the label out where it is a verdict, so that a file keeps its name across runs.
        case(entry.subject or entry.label, "failure" if entry.fails else None, _lines(entry, labelled=True))
    for unknown in report.unknown:
        case(unknown.subject, "error", [unknown.cause])
    if not len(suite):
        case(report.summary)
    for attribute, path in (("tests", "testcase"), ("failures", "*/failure"), ("errors", "*/error")):
        suite.set(attribute, str(len(suite.findall(path))))
    ElementTree.indent(suite)
    yield ElementTree.tostring(suite, encoding="unicode", xml_declaration=True)


def _lines(entry: Entry, *, labelled: bool = False) -> list[str]:
    return [f"{entry.label}: {entry.message}" if labelled else entry.message, *entry.details, *entry.commands]


_WRITERS: dict[str, Callable[[Report], Iterator[str]]] = {
    "text": _text,
    "json": _json,
    "markdown": _markdown,
    "github": _github,
    "junit": _junit,
}
