"""Finds a check in DataHub by the name that its tool gives it."""


def check_name(info):
    """The description is a sentence, unless the name already is one."""
    return info["customProperties"].get("check_name", info["description"])
