"""What a command has to say, apart from the format it is said in."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from pinwatch_core.findings import Finding, Severity, Unknown
from pinwatch_core.text import plural


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One finding, verdict, change or outcome. With no severity it is a pass, which only JUnit lists."""

    label: str  # A check id, a verdict, an effect.
    severity: Severity | None
    subject: str
    message: str
    tags: Sequence[str] = ()  # Shown beside the subject in text.
    details: Sequence[str] = ()
    commands: Sequence[str] = ()
    file: str | None = None
    line: int | None = None

    @property
    def fails(self) -> bool:
        return self.severity in (Severity.CRITICAL, Severity.WARNING)

    @classmethod
    def saying(
        cls,
        label: str,
        subject: str,
        lines: Sequence[str],
        commands: Sequence[str] = (),
        *,
        fails: bool = False,
    ) -> Entry:
        severity, (first, *rest) = Severity.CRITICAL if fails else Severity.INFO, lines
        return cls(
            label=label, severity=severity, subject=subject, message=first, details=rest, commands=commands
        )

    @classmethod
    def of(cls, finding: Finding) -> Entry:
        place = finding.file and (f"{finding.file}:{finding.line}" if finding.line else finding.file)
        version = ":".join(filter(None, (finding.deployment, finding.build_id)))
        examples = [f"For example: {', '.join(finding.examples)}"] if finding.examples else []
        return cls(
            label=finding.check,
            severity=finding.severity,
            subject=place or version or finding.subject or finding.namespace or "",
            message=finding.message,
            tags=[finding.severity, *([f"cause: {finding.cause}"] if finding.cause else [])],
            details=[*examples, f"Fix: {finding.remedy}"],
            commands=finding.commands,
            file=finding.file,
            line=finding.line,
        )


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True, kw_only=True)
class Report:
    command: str
    summary: str
    entries: Sequence[Entry] = ()
    tables: Sequence[Table] = ()
    unknown: Sequence[Unknown] = ()
    data: Mapping[str, Any] = field(default_factory=dict)  # The JSON body; "unknown" is added to it.

    @property
    def exit_code(self) -> int:
        return 1 if any(entry.fails for entry in self.entries) else 2 if self.unknown else 0

    @classmethod
    def answer(
        cls, command: str, summary: str, entry: Entry, data: Mapping[str, Any], **parts: Any
    ) -> Report:
        """For a command that is asked about one thing."""
        said = {"message": " ".join([entry.message, *entry.details]), "commands": entry.commands}
        return cls(command=command, summary=summary, entries=[entry], data={**data, **said}, **parts)

    def to_json(self) -> dict[str, Any]:
        return {**self.data, "unknown": [asdict(unknown) for unknown in self.unknown]}


def findings_report(
    command: str,
    findings: Sequence[Finding],
    unknown: Sequence[Unknown],
    *,
    looked_at: str,
    tables: Sequence[Table] = (),
    data: Mapping[str, Any] | None = None,
) -> Report:
    """`looked_at` says what was read, such as "3 manifests", so that a clean result shows its extent."""
    ordered = sorted(findings, key=lambda finding: list(Severity).index(finding.severity))
    summary = f"{plural(len(findings), 'finding')} in {looked_at}"
    if unknown:
        summary += f"; {len(unknown):,} marked unknown above, where a problem could be missed"
    return Report(
        command=command,
        summary=summary + ".",
        entries=[Entry.of(finding) for finding in ordered],
        tables=tables,
        unknown=unknown,
        data={"findings": [finding.to_json() for finding in ordered], **(data or {})},
    )
