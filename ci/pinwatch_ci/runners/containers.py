"""Find docker, podman or buildah, and start a program inside an image with it."""

import contextlib
import json
import os
import shutil
import subprocess
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pinwatch_worker.errors import PinwatchError

ENGINES = ("docker", "podman", "buildah")
ENGINE_VARIABLE = "PINWATCH_CONTAINER_ENGINE"


@dataclass(frozen=True)
class ContainerEngine:
    name: str

    def call(self, *arguments: str) -> str:
        """Run the engine's own command, and return what it printed."""
        done = subprocess.run(
            [self.name, *arguments], capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            raise PinwatchError(f"{self.name} {arguments[0]} failed: {cause}")
        return done.stdout.strip()

    def succeeds(self, *arguments: str) -> bool:
        try:
            self.call(*arguments)
        except PinwatchError:
            return False
        return True

    def has(self, image: str) -> bool:
        inspect = ("inspect", "--type", "image") if self.name == "buildah" else ("image", "inspect")
        return self.succeeds(*inspect, image)

    @contextlib.contextmanager
    def program(self, image: str, name: str, variables: Sequence[str] = ()) -> Iterator[list[str]]:
        """A command that starts `name` in the image, as its user and in its folder, with standard input open.

        Each of `variables` is NAME=VALUE, or a name whose value is passed on without showing in a command.
        """
        with self._container(image, variables) as (run, container):
            if self.name == "buildah":
                yield [*run, container, "--", name]
            else:
                yield [*run, "--interactive", "--entrypoint", name, container]

    @contextlib.contextmanager
    def worker(
        self, image: str, command: Sequence[str], variables: Sequence[str], own: Sequence[str]
    ) -> Iterator[list[str]]:
        """A command that starts the image's entry point, or else `command`, in the caller's network.

        `own` are variables, as NAME=VALUE, that must show in the command.
        """
        with self._container(image, variables) as (run, container):
            run += ["--network", "host", *(word for variable in own for word in ("--env", variable))]
            if self.name != "buildah":
                yield [*run, *(["--entrypoint", command[0]] if command else []), container, *command[1:]]
                return
            config = json.loads(self.call("inspect", container))["OCIv1"]["config"]
            if not (command := command or [*config.get("Entrypoint", ()), *config.get("Cmd", ())]):
                raise PinwatchError(f"{image} has no entry point; name the worker with --command")
            yield [*run, container, "--", *command]

    @contextlib.contextmanager
    def _container(self, image: str, variables: Sequence[str]) -> Iterator[tuple[list[str], str]]:
        """The start of a command, and what it is to run. Nothing of it is left afterwards."""
        if image.startswith("-"):
            raise PinwatchError(f"{image!r} is not an image")
        if unset := [name for name in variables if "=" not in name and name not in os.environ]:
            raise PinwatchError(f"cannot pass {', '.join(unset)} into the image: it is not set")
        passed = [word for variable in variables for word in ("--env", variable)]
        if self.name == "buildah":
            container = f"pinwatch-{uuid.uuid4().hex}"  # Two commands at once would choose the same name.
            self.call("from", "--quiet", "--name", container, image)
            try:
                if passed:
                    self.call("config", *passed, container)
                yield [self.name, "run"], container
            finally:
                self.succeeds("rm", container)
            return
        label = f"pinwatch={uuid.uuid4().hex}"
        try:
            # Histories pass through standard input and output, which must not reach the engine's log files.
            yield [self.name, "run", "--rm", "--log-driver", "none", "--label", label, *passed], image
        finally:  # Killing the engine's client does not end its container.
            with contextlib.suppress(PinwatchError):
                if left := self.call("ps", "--all", "--quiet", "--filter", f"label={label}").split():
                    self.call("rm", "--force", *left)


def find_engine(image: str | None = None) -> ContainerEngine:
    """The engine that is asked for, or else the first that has `image`, or else the first that works."""
    if chosen := os.environ.get(ENGINE_VARIABLE):
        if chosen not in ENGINES or not shutil.which(chosen):
            raise PinwatchError(
                f"{ENGINE_VARIABLE} is {chosen!r}: not an installed one of {', '.join(ENGINES)}"
            )
        return ContainerEngine(chosen)
    installed = [ContainerEngine(name) for name in ENGINES if shutil.which(name)]
    for engine in installed:
        if image and engine.has(image):
            return engine
    for engine in installed:
        if engine.succeeds("info"):
            return engine
    raise PinwatchError(f"this needs a working one of {', '.join(ENGINES)}, and none was found")
