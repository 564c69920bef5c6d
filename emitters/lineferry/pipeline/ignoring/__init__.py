"""Leaves out the datasets that the setting `ignore` names, and dbt's own files, for every source.

A statement that names an ignored dataset is recorded without it, and the original is remembered.
Lineage passes through by those originals, and they are stated again when the patterns change. So
neither adding nor removing a pattern needs a source to be read again.
"""

from lineferry.pipeline.ignoring.filtering import IgnoreFilter
from lineferry.pipeline.ignoring.review import apply_new_patterns

__all__ = ["IgnoreFilter", "apply_new_patterns"]
