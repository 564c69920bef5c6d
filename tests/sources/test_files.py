import bz2
import gzip
import json
import lzma
from pathlib import Path

import boto3
import msgspec
import pytest
import requests

import lineferry
from lineferry.sources.files import AwsConnection, Connections, Finder, Timestamp, decode_json, file
from lineferry.sources.files.s3 import S3

KEYS = [
    "dbt/1/run.json",
    "dbt/2/run.json",
    "dbt/2/deep/run.json",
    "dbt/2/other.txt",
    "dbt/한 글/run.json",
]
GLOBS = {
    "dbt/*/run.json": [0, 1, 4],
    "dbt/**/run.json": [0, 1, 2, 4],
    "dbt/[12]/*.json": [0, 1],
    "dbt/한 글/run.json": [4],
    "dbt/3/run.json": [],
}


class Scan(msgspec.Struct):
    name: str
    at: Timestamp


def decode(data):
    return decode_json(data, Scan, name="scan.json", expected="a scan", remedy="Scan again.")


def on_s3(bucket):
    return Finder(Connections(aws_connection=AwsConnection(**bucket.aws_connection)))


@pytest.mark.parametrize("pattern", GLOBS)
def test_a_glob_means_the_same_on_disk_and_on_s3(bucket, pattern):
    for key in KEYS:
        bucket.put(key, key.encode())
        Path(key).parent.mkdir(parents=True, exist_ok=True)
        Path(key).write_bytes(key.encode())
    expected = sorted(KEYS[n] for n in GLOBS[pattern])
    for found in (Finder().find(pattern), on_s3(bucket).find(f"s3://{bucket.name}/{pattern}")):
        assert [each.read().decode() for each in found] == expected


def test_a_listing_is_read_to_its_last_page(bucket, monkeypatch):
    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "2")
    for n in range(5):
        bucket.put(f"{n}.json", b"{}")
    assert bucket.client.list_objects_v2(Bucket=bucket.name)["IsTruncated"]
    assert len(on_s3(bucket).find(f"s3://{bucket.name}/*.json")) == 5


def test_profiles_keys_and_roles_sign_the_requests(bucket):
    def key_used(**options):
        client = S3(AwsConnection(**bucket.aws_connection | options)).client
        return client.generate_presigned_url("list_buckets")

    Path.home().joinpath(".aws").mkdir()
    profile = "[nightly]\naws_access_key_id = FROMPROFILE\naws_secret_access_key = x\n"
    Path.home().joinpath(".aws/credentials").write_text(profile)
    assert "FROMPROFILE" in key_used(aws_profile="nightly")
    assert "FROMKEYS" in key_used(aws_access_key_id="FROMKEYS", aws_secret_access_key="x")
    assert "=ASIA" in key_used(aws_role="arn:aws:iam::123456789012:role/reader")
    with pytest.raises(lineferry.InputError, match=r"aws_connection: .*profile \(missing\)"):
        key_used(aws_profile="missing")


@pytest.mark.parametrize("key", ["manifest.json", "*.json"])
def test_access_denied_names_the_object_and_the_remedy(bucket, key):
    bucket.put("manifest.json", b"{}")
    switch = f"{bucket.endpoint}/moto-api/reset-auth"
    requests.post(switch, data=b"0")
    try:
        with pytest.raises(lineferry.InputError, match="Check the credentials") as denial:
            on_s3(bucket).find(f"s3://{bucket.name}/{key}")
    finally:
        requests.post(switch, data=b"inf")
    assert str(denial.value).startswith(f"s3://{bucket.name}/{key}: ")


def test_a_missing_bucket_is_named(bucket):
    with pytest.raises(lineferry.InputError, match="the bucket does not exist"):
        on_s3(bucket).find("s3://no-such-bucket/*.json")


def test_a_file_past_the_limit_is_refused_unread():
    with Path("huge.json").open("wb") as sparse:
        sparse.truncate(file.MAX_BYTES + 1)
    with pytest.raises(lineferry.InputError, match="over the limit of 1 GiB"):
        Finder().find("huge.json")[0].read()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "at", ["1970-01-01T00:00:01Z", "1970-01-01 00:00:01", "1970-01-01T09:00:01+0900"]
)
def test_json_as_it_is_saved(encoding, at):
    text = json.dumps(
        {"name": "한글", "at": at, "mean": float("nan")}, ensure_ascii=False, indent=1
    )
    assert decode(text.replace("\n", "\r\n").encode(encoding)) == Scan("한글", 1000)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b" \n", "scan.json is empty"),
        (b'{"name": "cut o', "the file is cut off"),
        (b'{"name": "x",\n}\n[]', "line 2, column 1: this is not valid JSON"),
        (b'{"name": "\xb0\xa1", "at": "1970-01-01T00:00:01Z"}', "not JSON in UTF-8"),
        (b'{"name": "x", "at": "01/02/2026"}', "'01/02/2026' is not a time"),
        (b"[]", "is not a scan"),
        (b'{"a":' + b"[" * 200_000, "nested over 300 levels"),
    ],
    ids=range(7),
)
def test_bad_json_is_placed_and_explained(data, words):
    with pytest.raises(lineferry.InputError, match=words) as error:
        decode(data)
    assert str(error.value).endswith("Scan again.")


def test_a_role_is_not_assumed_by_a_session_that_has_it(bucket):
    role = "arn:aws:iam::123456789012:role/jobs/reader"
    sts = boto3.client("sts", endpoint_url=bucket.endpoint, region_name="us-east-1")
    granted = sts.assume_role(RoleArn=role, RoleSessionName="pod")["Credentials"]
    keys = {"aws_access_key_id": granted["AccessKeyId"], "aws_secret_access_key": "x"}
    client = S3(AwsConnection(**bucket.aws_connection | keys, aws_role=role)).client
    assert granted["AccessKeyId"] in client.generate_presigned_url("list_buckets")


def test_an_archived_object_is_named_as_such(bucket):
    bucket.client.put_object(Bucket=bucket.name, Key="old.json", Body=b"{}", StorageClass="GLACIER")
    (file,) = on_s3(bucket).find(f"s3://{bucket.name}/*.json")
    with pytest.raises(lineferry.InputError, match=r"old\.json: the object is archived"):
        file.read()


@pytest.mark.parametrize(
    ("pattern", "is_glob", "expected"),
    [
        ("[old]/a.json", False, ["[old]/a.json"]),
        ("[old]/missing.json", False, []),
        ("[old]/runs/*.json", True, ["[old]/runs/1.json", "[old]/runs/[2].json"]),
        ("[old]/runs/[2].json", False, ["[old]/runs/[2].json"]),
        ("[old]/runs/[13].json", True, ["[old]/runs/1.json"]),
        ("*/runs/[2].json", True, ["[old]/runs/[2].json"]),
        ("[no]/a.json", True, ["o/a.json"]),
    ],
)
def test_brackets_are_a_name_where_something_has_that_name(bucket, pattern, is_glob, expected):
    keys = ["[old]/a.json", "[old]/runs/1.json", "[old]/runs/[2].json"]
    for key in (*keys, "o/a.json", "o/missing.json", "o/runs/1.json"):
        bucket.put(key, key.encode())
        Path(key).parent.mkdir(parents=True, exist_ok=True)
        Path(key).write_bytes(key.encode())
    places = {"": Finder(), f"{Path.cwd()}/": Finder(), f"s3://{bucket.name}/": on_s3(bucket)}
    for start, finder in places.items():
        assert [each.read().decode() for each in finder.find(start + pattern)] == expected
        assert finder.is_glob(start + pattern) == is_glob


@pytest.mark.parametrize(("module", "kind"), [(gzip, "gzip"), (bz2, "bzip2"), (lzma, "xz")])
def test_a_compressed_file_is_named_as_one(module, kind):
    with pytest.raises(lineferry.InputError, match=rf"scan\.json is a {kind} file\. Unpack it"):
        decode(module.compress(b"{}"))


def test_a_tilde_before_no_users_name_is_part_of_the_path():
    with pytest.raises(lineferry.InputError, match=r"~old runs/.+ matches no file"):
        Finder().require("~old runs/*.json", remedy="scan")
    Path("~old runs").mkdir()
    Path("~old runs/a.json").write_text("here")
    Path.home().joinpath("a.json").write_text("at home")
    found = [*Finder().find("~old runs/*.json"), *Finder().find("~/a.json")]
    assert [each.read() for each in found] == [b"here", b"at home"]
