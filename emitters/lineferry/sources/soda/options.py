"""The options of a `type: soda` recipe."""

from lineferry.sources.results_options import ResultsOptions


class SodaOptions(ResultsOptions, kw_only=True):
    pass
