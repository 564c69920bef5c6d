"""`lineferry mcp`."""

import click

from lineferry._util.lazy import require_extra
from lineferry.cli.options import env_option, home_option


@click.command()
@env_option
@home_option
def mcp(env: str | None, home: str | None) -> None:
    """Serve the queries to an assistant, by MCP over stdio."""
    require_extra("mcp", "mcp.server.mcpserver")
    from lineferry.server.mcp_tools import build_server

    build_server(home, env).run("stdio")
