"""Real PostgreSQL and Redis servers on loopback, from Debian's packages."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from harness import free_port


def _wait_for(connect, errors):
    for _ in range(600):
        with suppress(errors), connect():
            return
        time.sleep(0.05)
    raise TimeoutError("the server did not start")


class Postgres:
    def __init__(self, folder):
        found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), *os.get_exec_path()]
        if not (initdb := shutil.which("initdb", path=os.pathsep.join(map(str, found)))):
            raise FileNotFoundError("PostgreSQL is not installed")
        self._programs, self._folder, self._port = Path(initdb).resolve().parent, folder, free_port()
        # It refuses to run as root.
        self._options = {"user": "nobody"} if os.geteuid() == 0 else {}
        if self._options:
            shutil.chown(folder, "nobody")
        self._options |= {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(
            [initdb, "-D", folder, "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"],
            check=True,
            **self._options,
        )
        self.url = f"postgresql://test@127.0.0.1:{self._port}"

    def start(self):
        command = [self._programs / "postgres", "-D", self._folder, "-h", "127.0.0.1", "-p", str(self._port), "-k", ""]
        self._process = subprocess.Popen(command, **self._options)
        _wait_for(lambda: psycopg.connect(f"{self.url}/postgres"), psycopg.OperationalError)

    def stop(self):
        """As a crash does, with no checkpoint."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.url}/{name}"


@contextmanager
def postgres_server():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()


@contextmanager
def redis_server():
    """Yields the process and its URL."""
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            _wait_for(lambda: socket.create_connection(("127.0.0.1", port)), OSError)
            yield process, f"redis://127.0.0.1:{port}"
        finally:
            process.kill()
