"""repository:tag@digest, taken apart."""

import re
from dataclasses import dataclass
from typing import Self

_VALID = re.compile(r"[a-zA-Z0-9][\w.:/-]*:\w[\w.-]{0,127}(@sha256:[0-9a-f]{64})?", re.ASCII)
_MOVING_TAGS = frozenset({"latest", "main", "master", "stable", "edge", "dev", "develop", "nightly"})
_PLACEHOLDER_TAG = re.compile(r"unreleased|placeholder|(change|replace)[-_]?me|todo|tbd", re.IGNORECASE)
_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?/")


@dataclass(frozen=True)
class ImageReference:
    repository: str
    tag: str = ""
    digest: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        name, _, digest = text.partition("@")
        repository, colon, tag = name.rpartition(":")
        return cls(repository, tag, digest) if colon and "/" not in tag else cls(name, "", digest)

    @property
    def well_formed(self) -> bool:
        """Whether it has a tag, and nothing that a registry would refuse."""
        return _VALID.fullmatch(str(self)) is not None

    @property
    def tag_moves(self) -> bool:
        return self.tag in _MOVING_TAGS

    @property
    def is_placeholder(self) -> bool:
        return self.digest == f"sha256:{'0' * 64}" or _PLACEHOLDER_TAG.fullmatch(self.tag) is not None

    @property
    def on_loopback(self) -> bool:
        return _LOOPBACK.match(self.repository) is not None

    def __str__(self) -> str:
        return self.repository + (self.tag and f":{self.tag}") + (self.digest and f"@{self.digest}")
