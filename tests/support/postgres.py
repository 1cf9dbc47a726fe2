"""A real PostgreSQL cluster for tests, on a port of its own on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from support.running import free_port, until

PASSWORD = "s3cret-of-the-archive"


class PostgresServer:
    def __init__(self, programs, folder):
        self._programs, self._data, self.port = programs, folder / "data", free_port()
        self._as = {
            "cwd": folder,
            "user": "nobody" if os.geteuid() == 0 else None,
        }  # It refuses to run as root.
        (folder / "password").write_text(PASSWORD)
        if self._as["user"]:
            shutil.chown(folder, self._as["user"])
        options = f"-U cgrdqn -A scram-sha-256 -E UTF8 --no-locale --no-sync --pwfile {folder}/password"
        subprocess.run(
            [programs / "initdb", *options.split(), self._data], check=True, capture_output=True, **self._as
        )

    def url(self, database):
        return f"postgresql://cgrdqn:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"archive_{uuid.uuid4().hex[:12]}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        settings = (
            "listen_addresses=127.0.0.1",
            "unix_socket_directories=",
            "fsync=off",
            "timezone=Asia/Kathmandu",
        )
        command = [self._programs / "postgres", "-D", self._data, "-p", str(self.port)]
        command += [f"--{setting}" for setting in settings]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self._as)
        until(self._answers)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(60)

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        server = psutil.Process(self.process.pid)
        server.suspend()
        members = [server, *server.children()]
        try:
            for member in members:
                with suppress(psutil.NoSuchProcess):
                    member.suspend()
            yield
        finally:
            for member in members:
                with suppress(psutil.NoSuchProcess):
                    member.resume()

    def _answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True
        return False


@contextmanager
def private_postgres(initdb):
    # Not in pytest's own folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="cgrdqn-postgres-", dir="/tmp") as folder:
        server = PostgresServer(Path(initdb).resolve().parent, Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()
