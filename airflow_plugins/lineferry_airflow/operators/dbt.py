"""Runs dbt, for the two operators that do."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lineferry._util.paths import expanded
from lineferry.errors import InputError
from lineferry_airflow.operators.base import Operator, as_list

_PARSE_CACHE = "partial_parse.msgpack"


class DbtOperator(Operator):
    template_fields: Sequence[str] = (
        *("project_dir", "arguments", "dbt_executable", "env", "upload_to", "aws_connection"),
    )

    def __init__(
        self,
        *,
        project_dir: str | os.PathLike[str],
        arguments: Sequence[str] = (),
        dbt_executable: str | os.PathLike[str] = "dbt",
        env: Mapping[str, str] | None = None,
        upload_to: str | None = None,
        aws_connection: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if isinstance(arguments, str) and "{{" not in arguments:
            raise TypeError('`arguments` must be a list, such as ["--select", "orders+"].')
        self.project_dir = os.fspath(project_dir)
        self.arguments = arguments
        self.dbt_executable = os.fspath(dbt_executable)
        self.env = env
        self.upload_to = upload_to
        self.aws_connection = aws_connection
        self._process: subprocess.Popen[str] | None = None

    def on_kill(self) -> None:
        if self._process:
            self._process.terminate()

    @contextmanager
    def _run_dbt(self, *command: str) -> Iterator[tuple[int, Path]]:
        """dbt's exit code and its artifacts, in a folder that no other run has written to."""
        project = expanded(self.project_dir)
        if not (project / "dbt_project.yml").is_file():
            raise InputError(f"{project} has no dbt_project.yml. Check `project_dir`.")
        with tempfile.TemporaryDirectory(prefix="lineferry-dbt-") as folder:
            with suppress(OSError):
                shutil.copy(project / "target" / _PARSE_CACHE, folder)
            arguments = [*command, *as_list(self.arguments), "--target-path", folder]
            yield self._relay(arguments, project), Path(folder)

    def _relay(self, arguments: list[str], project: Path) -> int:
        given = {name: str(value) for name, value in (self.env or {}).items()}
        try:
            self._process = subprocess.Popen(
                [self.dbt_executable, *arguments],
                cwd=project,
                env={"DBT_USE_COLORS": "false", **os.environ, **given},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise InputError(
                f"{self.dbt_executable}: {error.strerror}. Set `dbt_executable` to dbt's path."
            ) from error
        with self._process as dbt:
            try:
                for line in dbt.stdout or ():
                    self.log.info("%s", line.rstrip())
            except BaseException:
                dbt.kill()
                raise
            finally:
                self._process = None
        return dbt.returncode

    def _upload(self, files: Sequence[Path]) -> None:
        from lineferry.config.documents import parse_options
        from lineferry.sources.files.s3 import S3, AwsConnection, explained

        if not self.upload_to:
            return
        scheme, _, location = self.upload_to.rstrip("/").partition("://")
        if scheme != "s3" or not location:
            raise InputError("`upload_to` must be a URI such as s3://bucket/dbt/shop.")
        options = parse_options(self.aws_connection or {}, AwsConnection, file="aws_connection")
        client = S3(options).client
        for file in files:
            bucket, _, key = f"{location}/{file.name}".partition("/")
            with explained(f"s3://{bucket}/{key}"), file.open("rb") as body:
                client.put_object(Bucket=bucket, Key=key, Body=body)
            self.log.info("Uploaded s3://%s/%s.", bucket, key)
