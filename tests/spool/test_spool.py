import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from lineferry import InputError
from lineferry.spool import SpoolError, open_spool


@pytest.fixture(params=["folder", "s3"])
def spool(request, workspace, monkeypatch):
    if request.param == "folder":
        return open_spool(workspace / "not" / "yet" / "there")
    bucket = request.getfixturevalue("bucket")
    monkeypatch.setenv("AWS_ENDPOINT_URL", bucket.endpoint)
    bucket.put("events-of-others/a.jsonl", b"{}")
    return open_spool(f"s3://{bucket.name}/events/")


def test_entries_come_back_in_the_order_of_writing_with_one_document_to_a_line(spool):
    assert spool.names() == []
    assert spool.write([]) is None
    first = spool.write([{"name": "주문\n"}, b'{\r\n  "pretty": "a\\nb"\n}\n'])
    rest = [spool.write([{"n": n}]) for n in range(3)]

    assert spool.names() == [first, *rest]
    assert spool.names(2) == [first, rest[0]]
    lines = spool.read(first).splitlines()
    assert list(map(json.loads, lines)) == [{"name": "주문\n"}, {"pretty": "a\nb"}]


def test_an_entry_that_another_process_took_is_no_error(spool):
    name = spool.write([{}])
    spool.delete([name])

    spool.delete([name])
    spool.set_aside(name, "too late")
    assert (spool.read(name), spool.names(), spool.names_aside()) == (None, [], [])


def test_what_is_set_aside_keeps_its_reason_and_no_longer_waits(spool):
    bad, mixed = spool.write([b"nonsense"]), spool.write([{}, b"nonsense"])

    spool.set_aside(bad, "this is not JSON")
    spool.copy_aside(mixed, b"nonsense\n", "line 2 is not JSON")

    assert spool.names() == [mixed]
    assert spool.names_aside() == [bad, mixed]
    assert spool.reason_aside(bad) == "this is not JSON"
    assert spool.read(f"set-aside/{bad}") == b"nonsense\n"


def test_writers_at_the_same_moment_overwrite_nothing():
    spool = open_spool()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: spool.write([{"n": n}]), range(40)))

    assert sorted(json.loads(spool.read(name))["n"] for name in spool.names()) == list(range(40))


def test_a_half_written_file_is_never_listed_and_is_removed_after_a_day(workspace):
    fresh, old = workspace / ".a.partial", workspace / ".b.partial"
    fresh.write_text("{")
    old.write_text("{")
    os.utime(old, (0, 0))

    assert open_spool(workspace).names() == []
    assert (fresh.exists(), old.exists()) == (True, False)


def test_the_location_is_the_argument_then_the_variable_then_the_home(workspace, monkeypatch):
    assert open_spool().location == str(workspace / "home" / "spool")
    assert open_spool(home="other").location == str(workspace / "other" / "spool")
    monkeypatch.setenv("LINEFERRY_SPOOL", "s3://lineage")
    assert open_spool(home="other").location == "s3://lineage"
    assert open_spool("file:///var/events").location == "/var/events"


@pytest.mark.parametrize("location", ["gs://bucket/x", "s3://", "s3://key:secret@bucket/x"])
def test_another_uri_is_refused_without_being_repeated(location):
    with pytest.raises(InputError, match="Set LINEFERRY_SPOOL to a folder") as caught:
        open_spool(location)
    assert "secret" not in str(caught.value)


def test_a_failure_names_the_spool_and_the_cause(workspace, s3_endpoint, monkeypatch):
    (workspace / "file").touch()
    with pytest.raises(SpoolError, match="file/spool cannot be written: Not a directory"):
        open_spool("file/spool").write([{}])
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_endpoint)
    with pytest.raises(SpoolError, match=r"s3://missing/x cannot be written: .*NoSuchBucket"):
        open_spool("s3://missing/x").write([{}])


def test_writing_to_a_folder_imports_nothing_heavy():
    program = (
        "import sys; from lineferry.spool import open_spool; open_spool().write([{}]);"
        "print({'boto3', 'datahub', 'sqlglot', 'yaml', 'msgspec'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_whatever_is_written_is_masked(spool):
    variables = [{"name": "DB_PASSWORD", "value": "hunter2"}, {"name": "TZ", "value": "UTC"}]
    event = {"message": "password=hunter2", "environmentVariables": variables}
    entry = spool.read(spool.write([event, b'{"uri": "s3://k:hunter2@lake"}', b"cut pwd=hunter2"]))
    assert (b"hunter2" in entry, b"UTC" in entry, entry.count(b"\n")) == (False, True, 3)


def test_a_new_home_and_spool_are_private_unless_a_group_shares_the_place(workspace):
    (shared := workspace / "shared").mkdir()
    shared.chmod(0o775)
    umask = os.umask(0o002)
    try:
        for spool in (open_spool(), open_spool(home=shared)):
            spool.write([{}])
    finally:
        os.umask(umask)
    folders = (workspace / "home", workspace / "home" / "spool", shared, shared / "spool")
    assert [each.stat().st_mode & 0o777 for each in folders] == [0o700, 0o700, 0o775, 0o770]
