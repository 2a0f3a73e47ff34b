"""Change an image in a values file or a manifest, and not one byte besides."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pinwatch_ci.files import write_whole
from pinwatch_ci.sources.documents import Document, objects_in
from pinwatch_ci.sources.image_reference import ImageReference
from pinwatch_ci.yaml_tree import BadFile, Fields, parse, read_bytes, walk
from pinwatch_core.lenient import mapping, mappings
from pinwatch_worker.errors import PinwatchError


@dataclass(frozen=True)
class Bump:
    file: Path
    old: ImageReference
    new: ImageReference
    before: bytes
    after: bytes
    is_manifest: bool

    def write(self) -> None:
        write_whole(self.file, self.after)


def prepare(file: Path, image: str, worker: str | None = None) -> Bump:
    new = ImageReference.parse(image.strip())
    if not (new.well_formed and new.digest):
        raise PinwatchError(f"{image!r} is not repository:tag@sha256:DIGEST, as `pinwatch publish` prints it")
    try:
        before = read_bytes(file)
        documents = parse(before)
        if b"\0" in before:
            raise BadFile("it is UTF-16, which bump does not write. Save it in UTF-8")
        objects = [Document(body, file, "") for body in objects_in(documents)]
        holders = _holders(documents, objects, new, worker)
        old, lines = _image_in(holders[0]), before.splitlines(keepends=True)
        for holder in holders:
            for fields, key, value in _assignments(holder, new):
                _assign(lines, fields, key, value)
        after = b"".join(lines)
        _verify(after, documents)
    except BadFile as error:
        raise PinwatchError(f"{file}: {error}") from error
    return Bump(file, old, new, before, after, is_manifest=bool(objects))


def _holders(
    documents: list[Any], objects: list[Document], new: ImageReference, worker: str | None
) -> list[Fields]:
    """Every mapping with an image of that repository, or else the one image that can be meant."""
    if worker:
        objects = [found for found in objects if found.role == "WorkerDeployment" and found.name == worker]
        if not objects:
            raise BadFile(f"there is no WorkerDeployment {worker}")
        documents = [found.body for found in objects]
    holders = list({id(fields): fields for fields in walk(documents) if "image" in fields}.values())
    if same := [holder for holder in holders if _image_in(holder).repository == new.repository]:
        return same
    main = [mapping(document) for document in documents if not objects]
    for found in objects:
        pod = found.at("spec", "deployment", "template", "spec") or found.at("spec", "template", "spec")
        main += mappings(pod, "containers") if found.role == "WorkerDeployment" else []
    candidates = [holder for holder in holders if any(holder is each for each in main)]
    if len(candidates) != 1:
        others = ", ".join(sorted({_image_in(holder).repository for holder in holders})) or "none"
        raise BadFile(f"no image is from {new.repository}, and no single one can be meant (found: {others})")
    return candidates


def _image_in(holder: Fields) -> ImageReference:
    if not isinstance(parts := holder["image"], Fields):
        return ImageReference.parse(str(parts or ""))
    repository = "/".join(str(parts[key]) for key in ("registry", "repository") if parts.get(key))
    tag, _, digest = str(parts.get("tag") or "").partition("@")
    return ImageReference(repository, tag, str(parts.get("digest") or digest))


def _assignments(holder: Fields, new: ImageReference) -> Iterator[tuple[Fields, str, str]]:
    if not isinstance(parts := holder["image"], Fields):
        yield holder, "image", str(new)
        return
    if "tag" not in parts:
        raise BadFile(f"line {parts.line}: the image has no tag to change")
    if _image_in(holder).repository not in (new.repository, ""):
        if parts.get("registry") or "repository" not in parts:
            raise BadFile(f"line {parts.line}: the image is not from {new.repository}")
        yield parts, "repository", new.repository
    elif "repository" in parts and not parts["repository"]:
        yield parts, "repository", new.repository
    if "digest" in parts:
        yield parts, "digest", new.digest
    yield parts, "tag", new.tag if "digest" in parts else f"{new.tag}@{new.digest}"


def _assign(lines: list[bytes], fields: Fields, key: str, value: str) -> None:
    """Changes both the text and the tree, so that the two can be compared afterwards."""
    number = fields.lines[key] - 1
    if fields[key] == value or number >= len(lines):
        fields[key] = value
        return
    # A scalar, with its anchor, its quotes, or nothing at all where the value is empty.
    scalar = rb"(?P<lead>[ \t]*(?:&\S+[ \t]+)?)(?P<quote>['\"]?)(?P<text>[^\s'\",\]}#*|>]*)(?P=quote)"
    after_key = rb"\b%s['\"]?[ \t]*:" % key.encode()
    matches = [*re.finditer(after_key + scalar, lines[number]), *re.finditer(b"^" + scalar, lines[number])]
    for match in matches:
        text = match["text"].decode(errors="replace")
        if fields[key] == (text if match["quote"] else next(iter(parse(match["text"])), None)):
            bare = not match["quote"] and parse(value.encode()) != [value]  # Such as the tag 1.10.
            written = (f'"{value}"' if bare else value).encode()
            start, end = match.span("text")
            if not text and not match["quote"]:
                start = end = match.start("lead")
                written = b" " + written
            lines[number] = lines[number][:start] + written + lines[number][end:]
            break
    fields[key] = value


def _verify(content: bytes, expected: list[Any]) -> None:
    with contextlib.suppress(BadFile):
        if parse(content) == expected:
            return
    raise BadFile("the image cannot be changed alone. Write it on one line, with no alias")
