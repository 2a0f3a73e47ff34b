"""A stand-in for GitHub: a bare repository, its pull requests, and the `run` steps of its workflows, in bash.

It follows triggers, path filters, conditions, inputs and outputs. Checkouts and artifacts are imitated, `gh`
writes to files, `docker` is buildah, and `pip` does nothing, since pinwatch is installed.
"""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from pinwatch.local.processes import isolated_environment
from pinwatch_ci.git import git
from tests.support import ROOT
from tests.support.images import BUILDAH_VARIABLES

_PROGRAMS = {
    "pip": "true",
    # Compressing layers as usual would take a quarter of a test's time.
    "buildah": f"""[[ $1 != push ]] || set -- push --compression-format=zstd --compression-level=1 "${{@:2}}"
        exec {shutil.which("buildah")} "$@" """,
    "docker": """case $1 in
        login) cat > /dev/null ;;
        push) buildah push --tls-verify=false --digestfile "$HUB/digest" "$2"
            echo "1: digest: $(< "$HUB/digest") size: 1" ;;
        *) exec buildah build --layers "${@:2}" ;;
    esac""",
    "gh": """case "$1 $2" in
        "pr list") [[ -d $HUB/pulls/$4 ]] && echo 1 || echo 0 ;;
        "pr create") pull=$HUB/pulls/$(git branch --show-current); mkdir -p "$pull"
            echo "$*" > "$pull/options"
            [[ $5 != --body-file ]] || cp "$6" "$pull/body" ;;
        "run download") cp "$HUB/artifacts/$4"/* "$6" ;;
        "release create") mkdir "$HUB/release"; cp "${@:5}" "$HUB/release" ;;
        *) exit 9 ;;
    esac""",
}
_IDENTITY = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
_FUNCTIONS = {
    "cancelled": lambda: False,
    "contains": lambda text, part: part in text,
    "startsWith": lambda text, start: text.startswith(start),
    "format": str.format,
}


def evaluate(expression, contexts):
    def python(token):
        if token[1]:
            value = contexts
            for key in token[1].split("."):
                value = value.get(key, "") if isinstance(value, dict) else ""
            return repr(value)
        return {"&&": " and ", "||": " or ", "!": " not "}.get(token[0], token[0])

    return eval(
        re.sub(r"'[^']*'|(\w+(?:\.[\w-]+)+)|&&|\|\||!=?", python, expression).strip(), dict(_FUNCTIONS)
    )


def filled(value, contexts):
    def text(found):
        result = evaluate(found[1], contexts)
        return json.dumps(result) if isinstance(result, bool) else str(result)

    if isinstance(value, dict):
        return {key: filled(item, contexts) for key, item in value.items()}
    return re.sub(r"\$\{\{(.*?)\}\}", text, str(value))


def matches(patterns, file):
    """As GitHub's path filters do: the last pattern that matches decides."""
    verdict = False
    for pattern in patterns:
        parts = re.split(r"(\*+)", pattern.removeprefix("!"))
        if re.fullmatch(
            "".join({"**": ".*", "*": "[^/]*"}.get(part, re.escape(part)) for part in parts), file
        ):
            verdict = not pattern.startswith("!")
    return verdict


class StepFailed(Exception):
    pass


class GitHub:
    def __init__(self, folder, variables=None):
        self.folder, self.origin, self.variables = folder, folder / "origin.git", variables or {}
        self.secrets = dict.fromkeys(("REGISTRY_USERNAME", "REGISTRY_PASSWORD", "PULL_REQUEST_TOKEN"), "x")
        self._numbers = itertools.count()
        (folder / "bin").mkdir(parents=True)
        for name, script in _PROGRAMS.items():
            self.program(name, script)
        git(folder, "init", "--bare", "--initial-branch=main", "origin.git")
        path = os.pathsep.join((str(folder / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]))
        self.environment = BUILDAH_VARIABLES | _IDENTITY
        self.environment |= {"PATH": path, "HUB": str(folder), "PINWATCH_CONTAINER_ENGINE": "buildah"}

    def program(self, name, script):
        (self.folder / "bin" / name).write_text(f"#!/bin/bash\n{script}\n")
        (self.folder / "bin" / name).chmod(0o755)

    def shell(self, script, folder, **variables):
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            cwd=folder,
            env=isolated_environment(self.environment | variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise StepFailed(f"{script}\n{done.stdout}\n{done.stderr}")
        return done.stdout

    @property
    def pulls(self):
        """Each branch that has had a pull request, with the folder of its options and body."""
        return {
            str(file.parent.relative_to(self.folder / "pulls")): file.parent
            for file in self.folder.glob("pulls/**/options")
        }

    def pushed(self, before=None):
        """Each of these returns the jobs that ran, as WORKFLOW/JOB."""
        event = {"created": not before, "before": before or "0" * 40}
        return self._fire("push", event, self._changed(before, "main"), "main")

    def review(self, branch):
        changed = self._changed(git(self.origin, "merge-base", "main", branch), branch)
        self._merge(branch, "refs/heads/under-review")
        return self._fire("pull_request", {"action": "opened"}, changed, "under-review", branch)

    def merge(self, branch):
        before = git(self.origin, "rev-parse", "main")
        self._merge(branch, "main")
        event = {"action": "closed", "pull_request": {"merged": True}}
        return self._fire("pull_request", event, self._changed(before, "main"), "main", branch) + self.pushed(
            before
        )

    def weekly(self):
        return self._fire("schedule", {}, [], "main")

    def _changed(self, before, after):
        command = ["diff", "--name-only", before] if before else ["ls-tree", "-r", "--name-only"]
        return git(self.origin, *command, after).split("\n")

    def _merge(self, branch, target):
        script = f"git merge --no-ff origin/{branch} && git push -f origin HEAD:{target}"
        self.shell(f"git clone -q {self.origin} . && {script}", self._scratch())

    def _scratch(self):
        (folder := self.folder / str(next(self._numbers))).mkdir()
        return folder

    def _fire(self, name, event, changed, revision, branch=""):
        sha, ran = git(self.origin, "rev-parse", revision), []
        github = {"event_name": name, "event": event, "head_ref": branch, "sha": sha}
        for file in git(self.origin, "ls-tree", "--name-only", sha, ".github/workflows/").split():
            caller = yaml.safe_load(git(self.origin, "show", f"{sha}:{file}"))
            trigger = caller[True].get(name)
            if trigger and (name == "schedule" or any(matches(trigger["paths"], each) for each in changed)):
                ran += [f"{Path(file).stem}/{job}" for job in self._call(caller["jobs"]["pinwatch"], github)]
        return ran

    def _call(self, call, github):
        if call["uses"].startswith("./"):
            called = yaml.safe_load(git(self.origin, "show", f"{github['sha']}:{call['uses'][2:]}"))
        else:
            called = yaml.safe_load((ROOT / call["uses"].partition("@")[0].split("/", 2)[2]).read_text())
        declared, outer = called[True]["workflow_call"], {"vars": self.variables, "secrets": self.secrets}
        assert (
            call["with"].keys() <= declared["inputs"].keys()
            and call["secrets"].keys() <= declared["secrets"].keys()
        )
        inputs = {name: each.get("default") for name, each in declared["inputs"].items()} | filled(
            call["with"], outer
        )
        return self.run(called, github, inputs=inputs, secrets=filled(call["secrets"], outer))

    def run(self, workflow, github, **contexts):
        needs = {}
        contexts = {"github": github, "vars": self.variables, "needs": needs, **contexts}
        for name, job in workflow["jobs"].items():
            needs[name] = {"result": "skipped"}
            if self._is_due(job, contexts):
                needs[name] = {"result": "success", "outputs": self._job(workflow, job, contexts)}
        return [name for name, job in needs.items() if job["result"] == "success"]

    def _is_due(self, item, contexts):
        return evaluate(item.get("if", "True").removeprefix("${{").removesuffix("}}"), contexts)

    def _job(self, workflow, job, contexts):
        work, temporary, steps, github = self._scratch(), self._scratch(), {}, contexts["github"]
        contexts = contexts | {"steps": steps, "runner": {"temp": str(temporary)}}
        variables = {f"GITHUB_{name}": str(temporary / name) for name in ("OUTPUT", "STEP_SUMMARY")}
        variables |= {"GITHUB_SHA": github["sha"], "GITHUB_RUN_ID": work.name, "RUNNER_TEMP": str(temporary)}
        variables |= {"GITHUB_REF_NAME": github.get("ref_name", "main")}
        for step in (each for each in job["steps"] if self._is_due(each, contexts)):
            action, given = step.get("uses", "").partition("@")[0], filled(step.get("with", {}), contexts)
            artifact = self.folder / "artifacts" / given.get("name", "")
            if action == "actions/checkout":
                self.shell(f"git clone -q {self.origin} . && git checkout -q {github['sha']}", work)
            elif action == "actions/upload-artifact":
                artifact.mkdir(parents=True)
                shutil.copy(given["path"], artifact)
            elif action == "actions/download-artifact":
                shutil.copytree(artifact, given["path"], dirs_exist_ok=True)
            elif action != "actions/setup-python":
                (temporary / "OUTPUT").write_text("")
                env = filled(workflow.get("env", {}) | job.get("env", {}) | step.get("env", {}), contexts)
                self.shell(step["run"], work, **variables, **env)
                lines = (temporary / "OUTPUT").read_text().splitlines()
                steps[step.get("id")] = {"outputs": dict(line.split("=", 1) for line in lines)}
        return filled(job.get("outputs", {}), contexts)
