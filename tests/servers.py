"""Servers written by others, started on loopback for the tests."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from adapters.sim.rig import free_port
from tests.conftest import lacking


def counterpart(name):
    """Find the environment that `.ci/run` makes for a program whose needs clash with ours."""
    if not (folder := Path(__file__).parents[1] / ".counterparts" / name).is_dir():
        lacking(f"tests/counterparts/{name}.txt installed in .counterparts/{name}")
    return folder


def build_libmodbus_server(folder):
    program = folder / "modbus_server"
    source = Path(__file__).with_name("counterparts") / "modbus_server.c"
    command = ["cc", source, "-o", program, "-lmodbus"]
    if not shutil.which("cc") or subprocess.run(command, capture_output=True).returncode:
        lacking("a C compiler and libmodbus-dev")
    return program


class Postgres:
    def __init__(self, programs, folder, user):
        self._programs, self._data, self._user = programs, folder / "data", user
        self._port = free_port()
        self._run("initdb", "--auth=trust", "--username=flawgate", "--encoding=UTF8", "--no-sync")
        self.start()

    def url(self, database):
        return f"postgresql://flawgate@127.0.0.1:{self._port}/{database}"

    def start(self):
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "--wait", "--log", self._data / "log", "--options", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata", self._data, *arguments]
        subprocess.run(command, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)


@contextmanager
def running_postgres():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not (initdb := debian[-1] if debian else shutil.which("initdb")):
        lacking("a PostgreSQL server")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        server = Postgres(Path(initdb).resolve().parent, Path(folder), user)
        try:
            yield server
        finally:
            server.stop()


def isolated():
    """Give a prefix that runs a command with no way out, and an interface for WebRTC."""
    links = (
        "ip link set lo up; ip link add v0 type veth peer name v1; ip addr add 192.0.2.1/24 dev v0"
        '; ip link set v0 up; ip link set v1 up; exec "$@"'
    )
    prefix = ["unshare", "--map-root-user", "--net", "sh", "-ec", links, "isolated"]
    if (
        not shutil.which("unshare")
        or subprocess.run([*prefix, "true"], capture_output=True).returncode
    ):
        lacking("iproute2, and leave to make a network namespace")
    return prefix
