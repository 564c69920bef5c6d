"""Finds and reads the tools' output, on disk or on S3."""

from lineferry.sources.files.decoding import Timestamp, as_utf8, decode_json, number
from lineferry.sources.files.file import File
from lineferry.sources.files.finder import Finder, is_glob
from lineferry.sources.files.s3 import AwsConnection

__all__ = [
    "AwsConnection",
    "File",
    "Finder",
    "Timestamp",
    "as_utf8",
    "decode_json",
    "is_glob",
    "number",
]
