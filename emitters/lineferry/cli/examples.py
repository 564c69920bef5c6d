"""The examples that end each command's help. Their tables are those of the demo."""

import click

EXAMPLES = {
    "demo": ["demo", "demo --home tour"],
    "init": ["init"],
    "ingest": ["ingest target/", "ingest -c recipes/dbt.yml --dry-run"],
    "scan": ["scan --pipeline orders_daily -d shop -c configuration.yml checks.yml"],
    "flush": ["flush", "flush --watch"],
    "outbox": ["outbox"],
    "outbox drop": ["outbox drop", "outbox drop --waiting --server http://old-datahub:8080"],
    "outbox retry": ["outbox retry"],
    "verify": ["verify"],
    "serve": ["serve --port 5000"],
    "upstream": ["upstream revenue_by_tier", "upstream revenue_by_tier --column revenue"],
    "downstream": ["downstream stg_orders --depth 2", "downstream stg_orders --column amount"],
    "impact": ["impact --base prod --head target", "impact --head target --fail-on breaks"],
    "status": ["status", "status customer_spend"],
    "gate": ["gate revenue_by_tier --upstream --max-age 36h"],
    "why": ["why revenue_by_tier"],
    "history": ["history customer_spend --since 7d"],
    "mute": ['mute customer_spend --for 2d --reason "The vendor resends on Monday"'],
    "unmute": ["unmute customer_spend"],
    "retire": ["retire customer_spend", "retire customer_spend --check tier_is_known --yes"],
    "doctor": ["doctor"],
    "report": ["report -o lineage.html"],
    "mcp": ["mcp --home /var/lib/lineferry"],
    "alerts": ["alerts test"],
    "alerts test": ["alerts test"],
    "store": ["store backup today.sqlite"],
    "store backup": ["store backup backup.sqlite"],
    "store copy": ["store copy new-home", "store copy backup.sqlite restored-home"],
    "schema": ["schema recipe > recipe.schema.json"],
}


def add_examples(command: click.Command, name: str) -> None:
    """Give the command and its subcommands their epilogs."""
    if examples := EXAMPLES.get(name):
        # click leaves a paragraph that starts with \b unwrapped.
        command.epilog = "\n  lineferry ".join(["\b\nExamples:", *examples])
    if isinstance(command, click.Group):
        for inner, subcommand in command.commands.items():
            add_examples(subcommand, f"{name} {inner}")
