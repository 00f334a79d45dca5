"""The design file."""

import tomllib
from os import PathLike
from pathlib import Path

from shadowcat.design import Design
from shadowcat.files.banks import load_bank
from shadowcat.files.rules import load_rules


def load_design(path: str | PathLike[str]) -> Design:
    path = Path(path)
    sections = tomllib.loads(path.read_text("utf-8-sig"))
    keys = sections.pop("bank")
    keys.update({k: path.parent / v for k, v in keys.items() if isinstance(v, str)})
    bank = load_bank(**keys)
    blueprint = sections.pop("blueprint", {})
    rules = load_rules(path.parent / blueprint.pop("rules")) if "rules" in blueprint else []
    return Design(bank, rules, **blueprint, **sections)
