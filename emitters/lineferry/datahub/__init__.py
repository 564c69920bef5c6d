"""All that knows DataHub: how facts become its aspects, and how those reach its server."""
