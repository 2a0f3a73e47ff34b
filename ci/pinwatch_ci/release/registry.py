"""Build and push through the container engine, so that its logins and mirrors apply."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from pinwatch_ci.runners.containers import ContainerEngine
from pinwatch_ci.sources.image_reference import ImageReference
from pinwatch_worker.errors import PinwatchError

# How registries and engines say "no such tag". Any other failure proves nothing about the tag.
_ABSENT = re.compile(
    r"(manifest|name)[ _]unknown|(artifact|repository) \S+ not found|:[\w.-]+: not found$", re.I
)
_IF_DENIED = (
    ". Some registries say that of a repository that does not exist yet. If the login is right, create the "
    "repository there, or push any other tag to it, and publish again."
)
_DIGEST = re.compile(r"digest: (sha256:[0-9a-f]{64})")
_ARGUMENT_IN_STAGE = re.compile(rb"FROM\s.*\n[ \t]*ARG\s", re.IGNORECASE | re.DOTALL)


def build(engine: ContainerEngine, context: Path, dockerfile: Path | None, build_args: Sequence[str]) -> str:
    """Returns the image's id. A tag could be moved between the replay and the push; an id cannot."""
    with tempfile.TemporaryDirectory(prefix="pinwatch-") as scratch:
        id_file = Path(scratch, "id")
        flags = [f"--iidfile={id_file}", *(f"--build-arg={argument}" for argument in build_args)]
        flags += [f"--file={dockerfile.absolute()}"] if dockerfile else []
        flags += [] if engine.name == "docker" else [f"--layers={_can_trust_cache(context, dockerfile)}"]
        command = [engine.name, "build", *flags, str(context.absolute())]
        if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
            raise PinwatchError(f"{engine.name} could not build {context}; its output is above")
        return id_file.read_text().strip().removeprefix("sha256:")


def _can_trust_cache(context: Path, dockerfile: Path | None) -> bool:
    """podman and buildah reuse the layer of `ENV X=$ARGUMENT` even when the argument has a new value."""
    files = [dockerfile] if dockerfile else [context / "Containerfile", context / "Dockerfile"]
    return not any(file.is_file() and _ARGUMENT_IN_STAGE.search(file.read_bytes()) for file in files)


def refuse_existing(engine: ContainerEngine, target: ImageReference) -> None:
    always = ["--policy=always"] if engine.name == "buildah" else []
    try:
        engine.call("pull", "--quiet", *always, *_transport(engine, target), str(target))
    except PinwatchError as error:
        if _ABSENT.search(str(error)):
            return
        hint = _IF_DENIED if "denied" in str(error).lower() else ""
        raise PinwatchError(
            f"cannot tell whether {target} exists, so it is not pushed: {error}{hint}"
        ) from error
    raise PinwatchError(f"{target} exists already, and a tag is never moved. Use a new tag.")


def push(engine: ContainerEngine, image: str, target: ImageReference) -> ImageReference:
    if engine.name == "docker":
        engine.call("tag", image, str(target))
        digest = "".join(_DIGEST.findall(engine.call("push", str(target)))[-1:])
    else:
        with tempfile.TemporaryDirectory(prefix="pinwatch-") as scratch:
            digest_file = Path(scratch, "digest")
            flags = [f"--digestfile={digest_file}", *_transport(engine, target)]
            engine.call("push", *flags, image, f"docker://{target}")
            digest = digest_file.read_text().strip()
    if not digest:
        raise PinwatchError(f"{target} was pushed, but {engine.name} did not say its digest")
    return ImageReference(target.repository, target.tag, digest)


def _transport(engine: ContainerEngine, target: ImageReference) -> list[str]:
    """Docker allows plain HTTP to a registry on loopback. The others must be told."""
    return ["--tls-verify=false"] if engine.name != "docker" and target.on_loopback else []
