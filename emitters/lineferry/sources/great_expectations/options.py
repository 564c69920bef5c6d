"""The options of a `type: great-expectations` recipe."""

from lineferry.sources.results_options import ResultsOptions


class ValidationOptions(ResultsOptions, kw_only=True):
    pass
