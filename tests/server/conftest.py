import asyncio
import shutil
import threading

import pytest
from aiohttp import web

from lineferry.server.app import Receiver
from lineferry.spool import open_spool
from tests.support.dbt import DbtProject
from tests.support.recipes import recipe, write_yaml
from tests.support.serving import team_server


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def receiver(warnings):
    """Start the routes in a thread of this process, and return their base URL."""
    loop, runners = asyncio.new_event_loop(), []
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    def run(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result()

    def start(token=None, max_body_bytes=2**20):
        routes = Receiver(
            open_spool(),
            token=token,
            max_body_bytes=max_body_bytes,
            flusher=None,
            warn=warnings.append,
        )
        runners.append(runner := web.AppRunner(routes.application()))
        run(runner.setup())
        run(web.TCPSite(runner, "127.0.0.1", 0).start())
        return f"http://127.0.0.1:{runner.addresses[0][1]}"

    yield start
    for runner in runners:
        run(runner.cleanup())
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture(scope="package")
def _running_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    isolated = dict.fromkeys(["LINEFERRY_STORE", "LINEFERRY_SPOOL", "LINEFERRY_CONFIG"], "")
    isolated |= {"HOME": str(folder), "DATAHUB_GMS_URL": "", "DATAHUB_GMS_HOST": ""}
    with team_server(folder, "--no-flush", "--max-upload-mb", "4", **isolated) as server:
        yield server


@pytest.fixture
def team(_running_server, monkeypatch):
    """A server with an empty store and no settings, of which this process is a client."""
    shutil.rmtree(_running_server.home, ignore_errors=True)
    _running_server.configure(retry_seconds=0)
    _running_server.use(monkeypatch)
    return _running_server


@pytest.fixture
def shop():
    """Write a dbt project whose one test has the given status, and return the recipe's path."""

    def write(status="pass", minute=0, **recipe_parts):
        project = DbtProject()
        raw = project.source("raw_orders")
        orders = project.model("orders", "select id from shop.public.raw_orders", raw)
        project.model("revenue", "select id from shop.public.orders", orders)
        test = project.test("ids", orders)
        results = project.results({orders: "success", test: status}, minute=minute)
        written = recipe("dbt", **project.write(), run_results_paths=[str(results)])
        return write_yaml("recipe.yml", written | recipe_parts)

    return write
