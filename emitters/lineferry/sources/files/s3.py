"""Reads S3 with the `aws_connection` options of DataHub's sources."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from lineferry.config.documents import Options
from lineferry.errors import InputError
from lineferry.sources.files.file import File, has_wildcards
from lineferry.sources.files.patterns import matches

if TYPE_CHECKING:
    from datetime import datetime

    from mypy_boto3_s3 import S3Client

_CHECK_CREDENTIALS = "Check the credentials under `{option}`"
_DENIED = f"access denied. {_CHECK_CREDENTIALS}, and allow s3:GetObject and s3:ListBucket"
_EXPLANATIONS = {
    "403": _DENIED,
    "AccessDenied": _DENIED,
    "InvalidObjectState": "the object is archived. Restore it, or narrow the path to leave it out",
    "NoSuchBucket": "the bucket does not exist. Check its name",
    "NoSuchKey": "the object was deleted while it was being read. Run again",
}


class AwsConnection(Options, kw_only=True):
    aws_region: str | None = None
    """The bucket's region."""
    aws_access_key_id: str | None = None
    """An access key. Default: boto3's usual credentials."""
    aws_secret_access_key: str | None = None
    """Its secret."""
    aws_session_token: str | None = None
    """Its session token."""
    aws_profile: str | None = None
    """A profile of the AWS CLI."""
    aws_role: str | list[str | dict[str, Any]] | None = None
    """A role's ARN, or a list to assume in turn. An item may be a mapping of `AssumeRole`
    arguments."""
    aws_endpoint_url: str | None = None
    """Another S3 server."""
    aws_proxy: dict[str, str] | None = None
    """A proxy for each scheme."""
    aws_retry_num: int = 5
    """How often boto3 tries again."""
    aws_retry_mode: Literal["legacy", "standard", "adaptive"] = "standard"
    """boto3's retry mode."""
    read_timeout: float = 60
    """Seconds to wait for data."""
    aws_advanced_config: dict[str, Any] = {}
    """Passed to botocore's `Config`."""

    def __repr__(self) -> str:
        return "AwsConnection(...)"


class S3:
    def __init__(self, options: AwsConnection, scheme: str = "s3") -> None:
        """The scheme is `gs` where Google Cloud Storage is read through S3's API."""
        self._scheme = scheme
        self._option = "aws_connection" if scheme == "s3" else "gcs_connection"
        with explained(self._option, self._option):
            try:
                self.client = _connect(options)
            except (TypeError, ValueError) as error:
                raise InputError(f"{self._option}: {error}. Correct the option.") from error

    def find(self, path: str) -> list[File]:
        """The objects that `bucket/key` or `bucket/glob` names."""
        bucket, _, pattern = path.partition("/")
        if not pattern or has_wildcards(bucket):
            start = f"{self._scheme}://"
            raise InputError(f"{start}{path} names no object. Write it as {start}bucket/key.")
        with explained(f"{self._scheme}://{path}", self._option):
            folder, rest = self._split(bucket, pattern)
            return self._match(bucket, folder, rest) if rest else self._one(bucket, pattern)

    def is_glob(self, path: str) -> bool:
        bucket, _, pattern = path.partition("/")
        with explained(f"{self._scheme}://{path}", self._option):
            return bool(self._split(bucket, pattern)[1])

    def _split(self, bucket: str, pattern: str) -> tuple[str, list[str]]:
        """The folder that is no pattern, and the parts from the first that is one."""
        if "[" in pattern and not re.search(r"[*?]", pattern):
            with suppress(self.client.exceptions.ClientError):  # If it is a glob, listing tells.
                if self._one(bucket, pattern):
                    return pattern, []
        folder, parts = "", pattern.split("/")
        for number, part in enumerate(parts):
            if has_wildcards(part) and not self._is_bracketed_folder(bucket, folder, part):
                return folder, parts[number:]
            folder += f"{part}/"
        return folder, []

    def _is_bracketed_folder(self, bucket: str, parent: str, name: str) -> bool:
        return "[" in name and "Contents" in self.client.list_objects_v2(
            Bucket=bucket, Prefix=f"{parent}{name}/", MaxKeys=1
        )

    def _one(self, bucket: str, key: str) -> list[File]:
        # HEAD needs no right to list the bucket.
        try:
            head = self.client.head_object(Bucket=bucket, Key=key)
        except self.client.exceptions.ClientError as error:
            if error.response["Error"]["Code"] == "404":
                return []
            raise
        return [self._file(bucket, key, head["ContentLength"], head["ETag"], head["LastModified"])]

    def _match(self, bucket: str, folder: str, patterns: Sequence[str]) -> list[File]:
        prefix = folder + re.split(r"[*?\[]", patterns[0], maxsplit=1)[0]
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        return [
            self._file(bucket, item["Key"], item["Size"], item["ETag"], item["LastModified"])
            for page in pages
            for item in page.get("Contents", ())
            if not item["Key"].endswith("/")
            and matches(item["Key"].removeprefix(folder).split("/"), patterns)
        ]

    def _file(self, bucket: str, key: str, size: int, etag: str, modified: datetime) -> File:
        download = partial(self._download, bucket, key)
        name = f"{self._scheme}://{bucket}/{key}"
        return File(name, size, etag, download, lambda: etag, modified.timestamp())

    def _download(self, bucket: str, key: str) -> bytes:
        with explained(f"{self._scheme}://{bucket}/{key}", self._option):
            return self.client.get_object(Bucket=bucket, Key=key)["Body"].read()


@contextmanager
def explained(subject: str, option: str = "aws_connection") -> Iterator[None]:
    """Turn boto3's failures into one message about `subject`."""
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except ClientError as error:
        code = error.response["Error"]["Code"]
        if error.operation_name == "AssumeRole":
            cause = f"the role cannot be assumed ({code}). Check `aws_role` and its trust policy"
        else:
            cause = _EXPLANATIONS.get(code, f"S3 answered {code}. {_CHECK_CREDENTIALS}")
        raise InputError(f"{subject}: {cause.replace('{option}', option)}.") from error
    except BotoCoreError as error:
        raise InputError(f"{subject}: {error}. Check `{option}`.") from error


def _is_session_of(caller: str, role: str) -> bool:
    found = re.fullmatch(r"arn:([\w-]+):iam::(\d+):role/(?:.*/)?(.+)", role)
    return bool(found and caller.startswith(found.expand(r"arn:\1:sts::\2:assumed-role/\3/")))


def _connect(options: AwsConnection) -> S3Client:
    # boto3 takes a third of a second to import, which a local run should not pay.
    import boto3
    from botocore.config import Config

    defaults: dict[str, Any] = {
        "proxies": options.aws_proxy,
        "connect_timeout": 10,
        "read_timeout": options.read_timeout,
        "retries": {"max_attempts": options.aws_retry_num, "mode": options.aws_retry_mode},
    }
    config = Config(**defaults | options.aws_advanced_config)
    endpoint = options.aws_endpoint_url or None
    session = boto3.Session(
        aws_access_key_id=options.aws_access_key_id or None,
        aws_secret_access_key=options.aws_secret_access_key or None,
        aws_session_token=options.aws_session_token or None,
        region_name=options.aws_region or None,
        profile_name=options.aws_profile or None,
    )
    roles = options.aws_role or []
    for role in [roles] if isinstance(roles, str) else roles:
        request: dict[str, Any] = {"RoleSessionName": "lineferry"}
        request |= {"RoleArn": role} if isinstance(role, str) else role
        # An S3 endpoint of AWS's own, such as a VPC endpoint, does not answer for STS.
        sts_endpoint = None if ".amazonaws.com" in (endpoint or "") else endpoint
        sts = session.client("sts", endpoint_url=sts_endpoint, config=config)
        # A pod or a task may already run as the role, which need not trust itself.
        if _is_session_of(sts.get_caller_identity()["Arn"], request.get("RoleArn", "")):
            continue
        granted = sts.assume_role(**request)["Credentials"]
        session = boto3.Session(
            aws_access_key_id=granted["AccessKeyId"],
            aws_secret_access_key=granted["SecretAccessKey"],
            aws_session_token=granted["SessionToken"],
            region_name=session.region_name,
        )
    return session.client("s3", endpoint_url=endpoint, config=config)
