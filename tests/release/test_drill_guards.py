"""The drills themselves need the controller. That they refuse to start does not."""

import dataclasses
import os
import subprocess
import sys

from tests.drills.stage import DISPOSABLE_LABEL, STAGE_VARIABLE, Stage
from tests.support import ROOT


def drills(**variables):
    unset = {
        name: value
        for name, value in os.environ.items()
        if name not in (STAGE_VARIABLE, "WORKER_CONTROLLER_BIN")
    }
    command = [sys.executable, "-m", "tests.drills"]
    return subprocess.run(command, cwd=ROOT, env=unset | variables, capture_output=True, text=True)


def test_without_the_controller_they_say_so():
    done = drills()
    assert done.returncode == 2 and "WORKER_CONTROLLER_BIN" in done.stderr


def test_they_refuse_a_cluster_that_is_not_marked_as_disposable(cluster, tmp_path):
    blank = {field.name: "" for field in dataclasses.fields(Stage)}
    Stage(**blank | {"kubeconfig": str(cluster.kubeconfig)}).save(file := tmp_path / "stage.json")
    done = drills(**{STAGE_VARIABLE: str(file)})
    assert done.returncode == 2 and "not marked as disposable" in done.stderr

    cluster.kubectl("label", "namespace", "kube-system", f"{DISPOSABLE_LABEL}=true")
    assert Stage.load(file).kubeconfig == str(cluster.kubeconfig)
    cluster.kubectl("label", "namespace", "kube-system", f"{DISPOSABLE_LABEL}-")
