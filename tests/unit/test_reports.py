"""Other people's text stays text in every format."""

import json
import subprocess
from datetime import timedelta
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pinwatch_core.durations import parse_duration
from pinwatch_core.findings import Finding, Severity, Unknown
from pinwatch_core.formats import render
from pinwatch_core.report import Table, findings_report
from pinwatch_core.text import shell

PIECES = [
    "'",
    '"',
    "\n",
    "\r",
    "`",
    "```",
    "|",
    "<img src=x>",
    "[a](b)",
    "::error::",
    "\x1b[2J",
    "$(id)",
    "\\",
    "%0A",
    "*",
    "# ",
    "- ",
    "1. ",
    "é",
    " ",
    "a",
]
awkward = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)


def report_with(text, severity=Severity.CRITICAL):
    finding = Finding(
        check="Check",
        severity=severity,
        message=text,
        remedy="Fix it.",
        build_id=text,
        examples=(text,),
        commands=(shell("echo", text),),
    )
    return findings_report(
        "check",
        [finding],
        [Unknown(text, text)],
        looked_at="a test",
        tables=[Table(["A", "B"], [[text, "x"]])],
    )


def structure(markdown):
    tokens = MarkdownIt().enable("table").parse(markdown)
    return [part.type for token in tokens for part in (token, *(token.children or ())) if part.type != "text"]


@given(awkward)
def test_no_text_changes_the_structure_of_a_report(text):
    text = f"{text}x".lstrip(" ")
    plain, hostile = report_with("plain"), report_with(text)
    assert structure(render(hostile, "markdown")) == structure(render(plain, "markdown"))
    for form in ("text", "github"):
        assert len(render(hostile, form).splitlines()) == len(render(plain, form).splitlines())
    assert "\x1b[2J" not in render(hostile, "text")
    assert json.loads(render(hostile, "json"))["findings"][0]["message"] == text
    assert ElementTree.fromstring(render(hostile, "junit")).attrib["failures"] == "1"


@settings(max_examples=30)
@given(awkward)
def test_a_printed_command_gives_the_shell_the_exact_word(word):
    command = shell("printf", "%s", word)
    assert "\n" not in command
    assert subprocess.run(["bash", "-c", command], capture_output=True).stdout == word.encode()


@pytest.mark.parametrize(
    ("severities", "unknown", "code"),
    [([], 0, 0), (["info"], 0, 0), (["warning"], 0, 1), (["critical"], 1, 1), (["info"], 1, 2), ([], 1, 2)],
)
def test_exit_codes(severities, unknown, code):
    findings = [Finding(check="C", severity=Severity(each), message="", remedy="") for each in severities]
    assert findings_report("check", findings, [Unknown("", "")] * unknown, looked_at="").exit_code == code


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0", 0), ("90s", 90), ("1h30m", 5400), ("1.5h", 5400), ("250ms", 0.25), ("-1m", -60)],
)
def test_go_durations(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["7d", "", "10", "1 h", "h", "1H", "9999999h"])
def test_what_go_refuses_is_refused(text):
    with pytest.raises(ValueError, match="duration"):
        parse_duration(text)
