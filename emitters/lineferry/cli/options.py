"""Options that several commands share."""

import re
from datetime import timedelta

import click

_HOME = "lineferry.home"
_AGE_PART = r"(\d{1,6}(?:\.\d+)?) ?(s|min|m|h|d|w) ?"
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}


def parse_age(_: click.Context, __: click.Parameter, text: str | None) -> timedelta | None:
    if text is None:
        return None
    if not re.fullmatch(f"(?:{_AGE_PART}){{1,5}}", text):
        raise click.BadParameter("write a number and a unit, such as 90m, 36h or 2d.")
    parts = re.findall(_AGE_PART, text)
    return timedelta(seconds=sum(float(number) * _SECONDS[unit] for number, unit in parts))


def _inherit_home(context: click.Context, _: click.Parameter, given: str | None) -> str | None:
    """`--home` may stand before or after the command's name."""
    if given:
        context.meta[_HOME] = given
    home: str | None = context.meta.get(_HOME)
    return home


home_option = click.option(
    "--home",
    type=click.Path(file_okay=False),
    callback=_inherit_home,
    help="The store's folder. Default: LINEFERRY_HOME, else your state folder.",
)
env_option = click.option(
    "--env",
    metavar="ENV",
    help="Look only in this env. Default: all, and where a name fits several, the configured one.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
to_spool_option = click.option(
    "--to-spool", is_flag=True, help="Leave the input in the spool, for whatever drains it."
)
server_recipe_option = click.option(
    "-c",
    "--config",
    "recipe",
    type=click.Path(),
    help="Use this recipe's server instead of the configured one.",
)
