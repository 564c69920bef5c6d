"""What a query means, in a form that can be compared with another query's.

A query is evaluated on symbols in place of data. Its rows and each of its columns become a term,
and equal terms stand for equal data. Unequal terms may still give equal data, so a comparison can
report a change that is none, but never hides one.
"""
