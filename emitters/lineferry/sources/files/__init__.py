"""Finds and reads the tools' output, on disk, in a bucket or on the web."""

from lineferry.sources.files.connections import CONNECTION_OPTIONS, NO_CONNECTIONS, Connections
from lineferry.sources.files.decoding import Timestamp, as_utf8, decode_json, number
from lineferry.sources.files.file import File, shown_path
from lineferry.sources.files.finder import NEWEST, Finder, finder_of
from lineferry.sources.files.s3 import AwsConnection

__all__ = [
    "CONNECTION_OPTIONS",
    "NEWEST",
    "NO_CONNECTIONS",
    "AwsConnection",
    "Connections",
    "File",
    "Finder",
    "Timestamp",
    "as_utf8",
    "decode_json",
    "finder_of",
    "number",
    "shown_path",
]
