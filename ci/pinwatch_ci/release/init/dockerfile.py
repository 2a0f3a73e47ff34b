"""Read a team's Dockerfile and .dockerignore: what enters the image, and how it starts."""

import contextlib
import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pinwatch_ci.release.init.draft import read_text
from pinwatch_worker.errors import PinwatchError

_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")
_HEREDOC = re.compile(r"(?<!<)<<-?['\"]?([A-Za-z_]\w*)")


class Instruction(NamedTuple):
    word: str
    text: str  # With the build's arguments filled in.
    line: int  # From 0.
    end: int  # The line after it.

    @property
    def words(self) -> list[str]:
        """Without its flags."""
        text = re.sub(r"^(--\S+\s+)*", "", self.text)
        with contextlib.suppress(ValueError):
            if isinstance(listed := json.loads(text), list):
                return [str(word) for word in listed]
        return [word.strip("\"'") for word in text.split()]

    @property
    def sources(self) -> list[str]:
        """What it takes from the build context."""
        if self.word == "RUN":
            mounts = re.findall(r"--mount=(\S+)", self.text)
            settings = [dict(part.partition("=")[::2] for part in mount.split(",")) for mount in mounts]
            bound = (each for each in settings if each.get("type", "bind") == "bind" and "from" not in each)
            found = [each.get("source") or each.get("src") or "." for each in bound]
        elif self.word in ("COPY", "ADD") and "--from=" not in self.text and "<<" not in self.text:
            found = [word for word in self.words[:-1] if not re.match(r"\w+://|git@", word)]
        else:
            found = []
        return [posixpath.normpath(source.lstrip("/") or ".") for source in found]


@dataclass(frozen=True)
class Dockerfile:
    path: Path
    instructions: Sequence[Instruction]

    @classmethod
    def read(cls, path: Path, build_args: Sequence[str]) -> Dockerfile:
        given = dict(argument.partition("=")[::2] for argument in build_args)
        values: dict[str, str] = {}
        instructions = []
        for each in _instructions(read_text(path).split("\n")):
            text = _VARIABLE.sub(lambda found: values.get(found[1] or found[2], found[0]), each.text)
            name, has_default, default = text.partition("=")
            if each.word == "ARG" and (name in given or has_default):
                values[name] = given.get(name, default.strip("\"'"))
            instructions.append(each._replace(text=text))
        if not any(each.word == "FROM" for each in instructions):
            raise PinwatchError(f"{path} has no FROM, so it is not a Dockerfile")
        return cls(path, instructions)

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(source for each in self.instructions for source in each.sources))

    def first_run(self, pattern: str) -> Instruction | None:
        runs = (each for each in self.instructions if each.word == "RUN")
        return next((each for each in runs if re.search(pattern, each.text)), None)

    def leading_to(self, last: Instruction | None = None) -> list[Instruction]:
        """Those of its stage, and of the stages that this is built on. By default, of the final image."""
        stages: dict[str, list[Instruction]] = {}
        stage: list[Instruction] = []
        for each in self.instructions:
            if each.word == "FROM":
                names = [word.lower() for word in each.words] or [""]
                stage = list(stages.get(names[0], ()))
                stages |= {names[-1]: stage} if len(names) > 1 else {}
            stage.append(each)
            if each == last:
                break
        return stage

    def last(self, word: str) -> Instruction | None:
        return next((each for each in reversed(self.leading_to()) if each.word == word), None)

    def workdir(self, at: Instruction | None = None) -> str:
        return posixpath.join(
            "/", *(each.text.strip("\"'") for each in self.leading_to(at) if each.word == "WORKDIR")
        )


def _instructions(lines: list[str]) -> Iterator[Instruction]:
    number = 0
    while number < len(lines):
        start, parts = number, []
        while number < len(lines):
            line, number = lines[number].strip(), number + 1
            if line and not line.startswith("#"):
                parts.append(line.removesuffix("\\"))
                if not line.endswith("\\"):
                    break
            elif not parts:
                start = number
        for closing in _HEREDOC.findall(" ".join(parts)):
            while number < len(lines) and (line := lines[(number := number + 1) - 1].strip()) != closing:
                parts.append(line)
        if words := " ".join(parts).split(None, 1):
            yield Instruction(words[0].upper(), "".join(words[1:]), start, number)


def covers(pattern: str, path: str) -> bool:
    """Whether a source of COPY, or a line of .dockerignore, matches the path or a folder above it."""
    if pattern == ".":
        return True
    wildcards = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    parts = re.split(r"(\*\*/?|\*|\?)", posixpath.normpath(pattern.lstrip("/")))
    expression = "".join(wildcards.get(part) or re.escape(part) for part in parts)
    return any(re.fullmatch(expression, str(each)) for each in (path, *PurePosixPath(path).parents))


def is_ignored(path: str, dockerignore: str) -> bool:
    rules = [line.strip() for line in dockerignore.splitlines() if line.strip() and line[0] != "#"]
    matching = [rule for rule in rules if covers(rule.removeprefix("!"), path)]
    return bool(matching) and not matching[-1].startswith("!")
