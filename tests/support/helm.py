"""Render a chart of this repository with the real Helm."""

import json
import subprocess

import yaml

from pinwatch_core.programs import tool
from tests.support import ROOT


class RenderError(Exception):
    pass


def render(values, *, chart="versioned-worker", release="shop", namespace="team"):
    command = [tool("helm"), "template", release, ROOT / "charts" / chart, "-n", namespace, "-f", "-"]
    done = subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)
    if done.returncode:
        raise RenderError(done.stderr)
    return [document for document in yaml.load_all(done.stdout, yaml.CSafeLoader) if document]


def of_kind(objects, kind):
    return [found for found in objects if found["kind"] == kind]
