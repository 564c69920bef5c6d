"""A throwaway PostgreSQL server on loopback."""

import os
import shutil
import subprocess
import tempfile
import uuid
from collections.abc import Callable
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.tools import free_port


@dataclass(frozen=True)
class Postgres:
    port: int
    host: str = "127.0.0.1"
    user: str = "postgres"
    restart: Callable[[], None] | None = None
    """Stops it as a crash would, and starts it again."""

    def url(self, database):
        return f"postgresql://{self.user}@{self.host}:{self.port}/{database}"

    def create_database(self, name=None):
        name = name or f"db_{uuid.uuid4().hex[:8]}"
        self.execute("postgres", f'DROP DATABASE IF EXISTS "{name}" WITH (FORCE)')
        self.execute("postgres", f'CREATE DATABASE "{name}"')
        return name

    def execute(self, database, sql):
        import psycopg2

        with closing(psycopg2.connect(self.url(database))) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else None


@contextmanager
def running_postgres(*, fsync=False):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    assert initdb, "PostgreSQL is missing; install it, as .ci/run does"
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        def restart():
            run("pg_ctl", "restart", "-w", "-m", "immediate", "-l", f"{folder}/log")

        server = Postgres(free_port(), restart=restart)
        options = f"-h {server.host} -p {server.port} -k {folder} -c fsync={fsync}"
        run("initdb", "-U", server.user, "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        run("pg_ctl", "start", "-w", "-l", f"{folder}/log", "-o", options)
        try:
            yield server
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
