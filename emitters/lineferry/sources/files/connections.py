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
    """A service account's key file. Default: `GOOGLE_APPLICATION_CREDENTIALS`, else no login."""
    use_default_credentials: bool = False
    """Use your `gcloud` login, or the identity of the machine or pod."""
    project: str | None = None
    """The Google Cloud project."""
    endpoint_url: str | None = None
    """Another server, such as an emulator."""
    credential: HmacKey | None = None
    """An HMAC key, as in DataHub's dbt source. It uses the S3 API of GCS, and needs no extra."""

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
    """The storage account, for the short forms `abfs://container/key` and `az://container/key`."""
    account_key: str | None = None
    """A key of the storage account."""
    sas_token: str | None = None
    """A shared access signature."""
    connection_string: str | None = None
    """The account's connection string."""
    tenant_id: str | None = None
    """A service principal's tenant."""
    client_id: str | None = None
    """A service principal's id."""
    client_secret: str | None = None
    """A service principal's secret."""
    use_default_credentials: bool = False
    """Use your `az` login, or the identity of the machine or pod."""


class HttpConnection(_Secret, kw_only=True):
    headers: dict[str, str] = {}
    """Headers to send with each request, such as `Authorization`."""
    ca_certificate_path: str | None = None
    """The certificate authority to trust."""
    read_timeout: float = 60
    """Seconds to wait for data."""


class Connections(Options, kw_only=True):
    """The base of the options of each source that reads files."""

    aws_connection: AwsConnection | None = None
    """How to read `s3://` paths."""
    gcs_connection: GcsConnection | None = None
    """How to read `gs://` paths."""
    azure_connection: AzureConnection | None = None
    """How to read `abfss://` paths."""
    http_connection: HttpConnection | None = None
    """How to read `https://` paths."""


CONNECTION_OPTIONS = Connections.__struct_fields__
NO_CONNECTIONS: dict[str, Any] = dict.fromkeys(CONNECTION_OPTIONS)
