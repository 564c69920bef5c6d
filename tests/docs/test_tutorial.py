"""The tutorial with real dbt and Soda, and then the README and the dbt guide in its project."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.manual import blocks
from tests.support.recipes import dataset
from tests.support.tools import free_port, tool

pytestmark = pytest.mark.tools


def test_a_new_user_gets_from_nothing_to_datahub(manual, hub):
    os.environ["PATH"] += f"{os.pathsep}{tool('dbt', 'dbt').parent}"
    os.environ["LINEFERRY_SODA_PYTHON"] = soda = str(tool("soda3", "python"))
    tutorial = manual("docs/tutorial.md", {"8765": free_port()}).follow(until="dbt build")
    # A reader has one DuckDB. Here dbt has a newer one than Soda, so Soda's must make the file.
    subprocess.run([soda, "-c", "import duckdb; duckdb.connect('shop.duckdb')"], check=True)
    tutorial.follow(until="amount as price")
    good_model = Path("models/orders.sql").read_text()
    tutorial.follow()
    assert "🟢 unique_orders_id" in Path("alerts.txt").read_text(encoding="utf-8")
    assert Path("lineage.html").exists()
    Path("models/orders.sql").write_text(good_model)

    os.environ.update(DATAHUB_GMS_URL=hub.url, LINEFERRY_HOME="another")
    guide = manual("docs/guides/dbt.md")
    # The guide starts with the README's three commands, which need not run twice.
    *_, three_commands = blocks("README.md", "sh")
    assert three_commands == blocks("docs/guides/dbt.md", "sh")[0]
    guide.follow(until="nightly.sh")
    orders = dataset("dbt", "shop.main.orders")
    types = [each["nativeDataType"] for each in hub.aspect(orders, "schemaMetadata")["fields"]]
    assert (hub.health(orders), types) == ("PASS", ["INTEGER", "VARCHAR", "INTEGER"])
    assert hub.column_edges()

    guide.follow()
    Path("seeds/raw_orders.csv").write_text("id,country,amount\n1,KR,20\n1,KR,20\n")
    assert subprocess.run(["bash", "nightly.sh"]).returncode == 1
    assert hub.health(orders) == "FAIL"
