"""Turns facts into DataHub's aspects, as plain data: building them needs no SDK."""

from lineferry.datahub.aspects.aspect import Aspect, Json, Mode, to_ascii_json
from lineferry.datahub.aspects.builder import AspectBuilder, soft_deletion

__all__ = ["Aspect", "AspectBuilder", "Json", "Mode", "soft_deletion", "to_ascii_json"]
