"""gs:// and abfss:// paths, against emulators."""

import base64
import sys
import time
from pathlib import Path

import pytest

import lineferry
from lineferry import InputError
from lineferry.demo import DATA
from lineferry.sources.files import finder_of
from lineferry.spool import open_spool
from tests.support.emulators import AZURE_KEY, running_azurite, running_gcs
from tests.support.recipes import ingest, recipe
from tests.support.tools import files_with

SODA = {"pipeline": "daily", "platform": "athena"}
SCAN = (DATA / "scan.json").read_bytes()


@pytest.fixture(autouse=True)
def no_credentials_of_this_machine(monkeypatch):
    for name in ("GOOGLE_APPLICATION_CREDENTIALS", "STORAGE_EMULATOR_HOST"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="module")
def gcs(tmp_path_factory):
    with running_gcs(tmp_path_factory.mktemp("gcs")) as emulator:
        yield emulator


@pytest.fixture(scope="module")
def azure(tmp_path_factory):
    with running_azurite(tmp_path_factory.mktemp("azure")) as emulator:
        yield emulator


@pytest.fixture(params=["gcs", "azure"])
def lake(request):
    return request.getfixturevalue(request.param)


@pytest.mark.tools
def test_a_path_means_what_it_means_on_disk(lake):
    keys = [
        "a.json",
        "b.txt",
        "1/a.json",
        "1/2/a.json",
        "[old]/a.json",
        "주문 1/a+b.json",
        "ab.json",
    ]
    for key in (f"globs/{each}" for each in keys):
        lake.put(key, key.encode())
        Path(key).parent.mkdir(parents=True, exist_ok=True)
        Path(key).write_bytes(key.encode())
    finder = finder_of(lake.connection, "recipe")
    patterns = ["*.json", "*/a.json", "**/*.json", "**", "?.json", "[ab].*", "[old]/*", "주문 1/*"]
    for pattern in [*patterns, *keys, "a", "none.json", "none/*.json"]:
        path = f"globs/{pattern}"
        there, here = finder.find(f"{lake.root}/{path}"), finder.find(path)
        assert [e.name for e in there] == [f"{lake.root}/{e.name}" for e in here], pattern
        assert [e.read() for e in there] == [e.read() for e in here]
        assert finder.is_glob(f"{lake.root}/{path}") == finder.is_glob(path)
        assert bool(there) == (pattern in patterns or pattern in keys)
    with pytest.raises(InputError, match="is a folder"):
        finder.find(f"{lake.root}/globs/1")


@pytest.mark.tools
def test_the_newest_match_is_the_one_written_last(lake, bucket):
    def put(name):
        lake.put(f"newest/{name}", name.encode())
        bucket.put(f"newest/{name}", name.encode())
        Path(f"newest/{name}").write_text(name)

    Path("newest").mkdir()
    put("b")
    time.sleep(1)  # The stores count whole seconds.
    put("a")
    finder = finder_of(lake.connection | {"aws_connection": bucket.aws_connection}, "recipe")
    for root in (lake.root, f"s3://{bucket.name}", "."):
        assert [each.read() for each in finder.find(f"newest:{root}/newest/*")] == [b"a"]
        with pytest.raises(InputError, match="matches no file"):
            finder.require(f"newest:{root}/none/*", remedy="run it")


@pytest.mark.tools
def test_a_history_is_read_once_and_again_when_a_file_changes(lake):
    def results():
        summary = ingest(
            "soda", results_path=f"{lake.root}/scans/*.json", **SODA, **lake.connection
        )
        return sum(summary.results.values())

    lake.put("scans/1.json", SCAN)
    each = results()
    lake.put("scans/2.json", SCAN.replace(b"2026", b"2025"))
    assert results() == each > 0
    lake.put("scans/1.json", SCAN.replace(b"2026", b"2024"))
    lake.put("scans/2.json", SCAN.replace(b"2026", b"2023"))
    assert results() == 2 * each


@pytest.mark.tools
def test_dbts_artifacts_go_through_the_spool_without_the_connection(lake, hub):
    for name in ("manifest.json", "catalog.json", "run_results.json"):
        lake.put(f"target/{name}", (DATA / name).read_bytes())
    paths = {
        "manifest_path": f"{lake.root}/target/manifest.json",
        "catalog_path": f"{lake.root}/target/catalog.json",
        "run_results_paths": [f"{lake.root}/target/run_*.json"],
    }
    lineferry.ingest(recipe("dbt", **paths, **lake.connection), to_spool=True)
    assert len(open_spool().names()) == 1
    assert files_with("home", AZURE_KEY, "127.0.0.1") == []
    lineferry.flush(recipe("dbt", hub))
    spooled = hub.urns()
    ingest("dbt", hub, **paths, **lake.connection)
    assert hub.urns("assertion")
    assert hub.urns() == spooled


@pytest.mark.tools
def test_a_wrong_key_is_named_and_not_shown(azure):
    wrong = base64.b64encode(b"another key").decode()
    secret = azure.connection["azure_connection"]["connection_string"].replace(AZURE_KEY, wrong)
    azure.put("keys/1.json", SCAN)
    for key in ("keys/1.json", "keys/*.json"):
        with pytest.raises(InputError, match="credentials under `azure_connection`") as raised:
            finder_of({"azure_connection": {"connection_string": secret}}, "").find(
                f"{azure.root}/{key}"
            )
        assert wrong not in str(raised.value)


def test_datahubs_hmac_keys_read_gs_paths_through_s3s_api(bucket):
    bucket.put("scans/1.json", SCAN)
    key = {"hmac_access_id": "id", "hmac_access_secret": "hunter2"}
    finder = finder_of({"gcs_connection": {"credential": key, "endpoint_url": bucket.endpoint}}, "")
    (file,) = finder.find(f"gs://{bucket.name}/scans/*.json")
    assert (file.name, file.read()) == (f"gs://{bucket.name}/scans/1.json", SCAN)
    with pytest.raises(InputError, match=r"gs://absent/\*: the bucket does not exist"):
        finder.find("gs://absent/*")


@pytest.mark.parametrize(
    ("path", "module", "name", "option", "without", "asked"),
    [
        ("gs://b/k", "gcsfs.core", "GCSFileSystem", "token", "anon", "google_default"),
        ("abfss://c@a.dfs.core.windows.net/k", "adlfs", "AzureBlobFileSystem", "anon", True, False),
    ],
)
def test_the_machines_own_identity_is_used_only_when_asked_for(
    monkeypatch, path, module, name, option, without, asked
):
    """No client is made here, so nothing is contacted."""
    seen = []

    def refuse(**options):
        seen.append(options[option])
        raise OSError("GET https://host/k?sv=1&sig=hunter2 failed")

    monkeypatch.setitem(sys.modules, module, type("Module", (), {name: staticmethod(refuse)}))
    for wanted in (False, True):
        given = {"use_default_credentials": wanted}
        with pytest.raises(InputError, match=r"\(OSError: GET https://host/k failed\)"):
            finder_of({"gcs_connection": given, "azure_connection": given}, "").find(path)
    assert seen == [without, asked]

    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=r"need the `(gcs|azure)` extra"):
        finder_of({}, "").find(path)
    with pytest.raises(InputError, match="only an https:// address may be signed") as raised:
        finder_of({}, "").find(f"{path}?sv=1&sig=hunter2")
    assert "hunter2" not in str(raised.value)
