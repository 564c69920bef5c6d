"""The options that say how to reach each kind of store. They never leave their machine."""

from typing import Any

from lineferry.config.documents import Options
from lineferry.sources.files.s3 import AwsConnection


class _Secret(Options, kw_only=True):
    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"


class HmacKey(_Secret, kw_only=True):
    hmac_access_id: str
    hmac_access_secret: str


class GcsConnection(_Secret, kw_only=True):
    credentials_path: str | None = None
    use_default_credentials: bool = False
    project: str | None = None
    endpoint_url: str | None = None
    credential: HmacKey | None = None
    """As in DataHub's dbt source, which reads through the API that GCS shares with S3."""

    def as_s3(self) -> AwsConnection | None:
        if self.credential is None:
            return None
        return AwsConnection(
            aws_region="auto",
            aws_endpoint_url=self.endpoint_url or "https://storage.googleapis.com",
            aws_access_key_id=self.credential.hmac_access_id,
            aws_secret_access_key=self.credential.hmac_access_secret,
        )


class AzureConnection(_Secret, kw_only=True):
    account_name: str | None = None
    account_key: str | None = None
    sas_token: str | None = None
    connection_string: str | None = None
    tenant_id: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
    use_default_credentials: bool = False


class HttpConnection(_Secret, kw_only=True):
    headers: dict[str, str] = {}
    ca_certificate_path: str | None = None
    read_timeout: float = 60


class Connections(Options, kw_only=True):
    """The base of the options of each source that reads files."""

    aws_connection: AwsConnection | None = None
    gcs_connection: GcsConnection | None = None
    azure_connection: AzureConnection | None = None
    http_connection: HttpConnection | None = None


CONNECTION_OPTIONS = Connections.__struct_fields__
NO_CONNECTIONS: dict[str, Any] = dict.fromkeys(CONNECTION_OPTIONS)
