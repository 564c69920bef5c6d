"""`lineferry schema`."""

import click

from lineferry.cli.output import print_json


@click.command()
@click.argument("kind", type=click.Choice(["recipe", "settings"]))
def schema(kind: str) -> None:
    """Print the JSON Schema of a recipe or of the settings, for your editor."""
    from lineferry.cli.json_schemas import recipe_schema, settings_schema

    print_json(recipe_schema() if kind == "recipe" else settings_schema())
