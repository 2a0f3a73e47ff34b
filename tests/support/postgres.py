"""A private PostgreSQL server on loopback."""

import contextlib
import os
import pwd
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path
from unittest import mock

import psycopg

from pinwatch.local.processes import eventually, free_port
from pinwatch_core.programs import tool


class Postgres:
    def __init__(self, program, options):
        port = free_port()
        self._url = f"postgresql://tests@127.0.0.1:{port}"
        self._command = [program, "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        self._options = options

    async def start(self):
        self.popen = subprocess.Popen([*self._command, "--log_min_messages=panic"], **self._options)
        await eventually(self.answers, "PostgreSQL to answer")

    def stop(self):
        self.popen.send_signal(signal.SIGQUIT)
        self.popen.wait()

    def answers(self):
        try:
            psycopg.connect(f"{self._url}/postgres").close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        name = f"db_{uuid.uuid4().hex[:8]}"
        with psycopg.connect(f"{self._url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self._url}/{name}"


@contextlib.asynccontextmanager
async def postgres_server():
    as_root = os.geteuid() == 0
    # PostgreSQL refuses to run as root, and nobody else may enter root's home, where its cache would be.
    with mock.patch.dict(os.environ, {"XDG_CACHE_HOME": "/var/cache"} if as_root else {}):
        programs = tool("postgres").resolve().parent
    # Not under pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="pinwatch-postgres-") as name:
        folder, user = Path(name), {}
        if as_root:
            nobody = pwd.getpwnam("nobody")
            user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        options = {"cwd": folder, "env": {"TZ": "GMT"}, "stdout": subprocess.DEVNULL, **user}
        initdb = [programs / "initdb", "data", "--username=tests", "--auth=trust", "--no-sync", "-E", "UTF8"]
        subprocess.run(initdb, check=True, **options)
        server = Postgres(programs / "postgres", options)
        try:
            await server.start()
            yield server
        finally:
            server.stop()
