"""The plugin through which `soda contract verify` (Soda 4) reports to DataHub.

Soda loads it whenever `soda_core` is imported, so the work is imported only when there is some.
"""

import os
from argparse import ArgumentParser
from typing import Any

_DEFAULT_PIPELINE = "contracts"


class Plugin:
    @classmethod
    def setup_cli(cls, root_parser: ArgumentParser) -> None:
        """Soda's command line stays as it is."""

    @classmethod
    def load(cls) -> None:
        from soda_core.contracts.impl.contract_verification_impl import (
            ContractVerificationHandler,
            ContractVerificationHandlerRegistry,
        )

        class Handler(ContractVerificationHandler):
            def handle(
                self,
                contract_impl: Any,
                data_source_impl: Any,
                contract_verification_result: Any,
                *_: Any,
                **__: Any,
            ) -> None:
                _report(contract_impl, data_source_impl, contract_verification_result)

            def provides_post_processing_stages(self) -> list[Any]:
                return []

        ContractVerificationHandlerRegistry.register(Handler())


def _report(contract: Any, data_source: Any, verification: Any) -> None:
    """Record a verification. It never raises or logs an error, either of which would fail it."""
    from lineferry.pipeline.live import problem_in
    from lineferry.soda.reporting import log_report, submit_scan
    from lineferry.soda.verifications import scan_of
    from lineferry.sources.soda.scans import as_results

    try:
        # `soda contract test` checks a contract's syntax and touches no data.
        if contract.only_validate_without_execute:
            return
        results = as_results(scan_of(contract, data_source, verification))
    except Exception as error:
        log_report(None, problem_in(error))
        return
    pipeline = os.environ.get("LINEFERRY_PIPELINE") or _DEFAULT_PIPELINE
    log_report(*submit_scan(results, pipeline, None))
