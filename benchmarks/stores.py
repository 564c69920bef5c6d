"""A first dbt ingest into SQLite, into PostgreSQL, and into a PostgreSQL that is further away."""

import argparse
import asyncio
import multiprocessing
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from dbt_ingest import prepare
from measuring import LINEFERRY, ROOT, Cost, measure, median, running_sink

sys.path.append(str(ROOT))
from tests.support.postgres import running_postgres
from tests.support.tools import free_port


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=2000)
    parser.add_argument("--milliseconds", type=float, default=2, help="added to each round trip")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        running_postgres(fsync=True) as postgres,
        delayed(postgres.port, arguments.milliseconds / 1000) as slow_port,
        running_sink() as sink,
    ):
        project = prepare(Path(scratch), arguments.models, sink)
        servers = {
            "SQLite": None,
            "PostgreSQL": postgres,
            f"PostgreSQL, {arguments.milliseconds:g} ms away": replace(postgres, port=slow_port),
        }
        costs: dict[str, list[Cost]] = {name: [] for name in servers}
        for _ in range(arguments.rounds):
            for name, server in servers.items():
                shutil.rmtree(project / "home", ignore_errors=True)
                store = server.url(postgres.create_database()) if server else ""
                command = ["env", f"LINEFERRY_STORE={store}", LINEFERRY, "ingest"]
                costs[name].append(
                    measure([*command, "-c", "recipe.yml", "--home", "home"], project)
                )
        for name, measured in costs.items():
            ratio = median(measured).seconds / median(costs["SQLite"]).seconds
            print(f"{name:26}{median(measured)} {ratio:5.2f} times SQLite's time")


@contextmanager
def delayed(port: int, round_trip: float) -> Iterator[int]:
    """The port of a proxy that holds all bytes back, without limiting how many are under way."""
    proxy_port, listening = free_port(), multiprocessing.Event()
    proxy = multiprocessing.Process(
        target=lambda: asyncio.run(_proxy(proxy_port, port, round_trip, listening.set)), daemon=True
    )
    proxy.start()
    listening.wait()
    yield proxy_port
    proxy.kill()


async def _proxy(port: int, target: int, delay: float, ready) -> None:
    async def pass_on(reader, writer, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        while data := await reader.read(2**20):
            loop.call_later(seconds, writer.write, data)
        loop.call_later(seconds, writer.close)

    async def connected(client_reader, client_writer) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", target)
        # The event loop's timers have whole milliseconds, so one direction takes all of the delay.
        await asyncio.gather(
            pass_on(client_reader, writer, 0), pass_on(reader, client_writer, delay)
        )

    server = await asyncio.start_server(connected, "127.0.0.1", port)
    ready()
    await server.serve_forever()


if __name__ == "__main__":
    main()
