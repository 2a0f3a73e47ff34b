"""Namespaces and cgroups of our own, in which a kubelet can run without touching the host."""

import contextlib
import os
import subprocess
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
# Pods reach the API server and Temporal at these. The first is also the `kubernetes` Service's address,
# which makes in-cluster clients work with no kube-proxy.
ADDRESSES = ("10.96.0.1", "10.96.0.2")
# The kubelet insists on these host-wide settings. It is shown plain files instead.
KUBELET_SYSCTLS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1000000,
    "kernel/keys/root_maxbytes": 25000000,
}


def hierarchies():
    """This process's place in each cgroup v1 hierarchy, by the hierarchy's controllers."""
    rows = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {controllers: path for _, controllers, path in rows if controllers}


def _mount_point(controllers):
    return CGROUPS / controllers.removeprefix("name=")


def run_isolated(command, env):
    """Run `command` as process 1 of new namespaces. Whatever it starts ends with it."""
    groups = [
        _mount_point(controllers) / path.lstrip("/") / f"pinwatch-drills-{os.getpid()}"
        for controllers, path in hierarchies().items()
    ]

    def join():
        for group in groups:
            (group / "cgroup.procs").write_text("0")

    namespaces = ["--net", "--mount", "--pid", "--cgroup", "--uts", "--ipc"]
    unshare = ["unshare", *namespaces, "--fork", "--kill-child", "--mount-proc"]
    try:
        for group in groups:
            group.mkdir()
            for name in ("cpuset.cpus", "cpuset.mems"):
                if (group / name).exists():
                    (group / name).write_text((group.parent / name).read_text())
            if (group / "cpu.shares").exists():
                (group / "cpu.shares").write_text("8192")  # Or a whole cluster weighs as one process.
        return subprocess.run([*unshare, *command], env=env, preexec_fn=join).returncode
    finally:
        for group in groups:
            for folder, _, _ in os.walk(group, topdown=False):
                with contextlib.suppress(OSError):
                    Path(folder).rmdir()


def furnish(folder):
    """From inside: a network, and private copies of every place that a node writes to."""
    assert os.getpid() == 1, "this changes mounts and addresses, so it runs only under run_isolated"

    def run(*words):
        subprocess.run(words, check=True)

    def show(text, target):
        source = folder / target.replace("/", "_")
        source.write_text(text)
        run("mount", "--bind", source, target)

    run("ip", "link", "set", "lo", "up")
    for address in ADDRESSES:
        run("ip", "address", "add", f"{address}/32", "dev", "lo")
    show(f"127.0.0.1 localhost {os.uname().nodename}\n", "/etc/hosts")
    show("", "/etc/resolv.conf")
    for target in ("/run", "/var/lib", "/var/log", CGROUPS):
        run("mount", "-t", "tmpfs", "tmpfs", target)
    for controllers in hierarchies():
        options = f"none,{controllers}" if controllers.startswith("name=") else controllers
        run("mount", "--mkdir", "-t", "cgroup", "-o", options, "cgroup", _mount_point(controllers))
    # Only the settings of our own network stay writable.
    run("mount", "--bind", "/proc/sys/net", "/proc/sys/net")
    run("mount", "--rbind", "/proc/sys", "/proc/sys")
    run("mount", "-o", "remount,bind,ro", "/proc/sys")
    for name, value in KUBELET_SYSCTLS.items():
        show(f"{value}\n", f"/proc/sys/{name}")
    run("mount", "--make-rshared", "/")
