"""`lineferry serve`, the team's address, and `lineferry mcp`. Each needs the extra of its name."""
