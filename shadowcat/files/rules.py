"""Rules in TestDesign's layout."""

from typing import Any

from shadowcat.blueprint import RULE_KINDS, Rule
from shadowcat.files.tables import Source, read_table
from shadowcat.settings import validated

SPELLINGS = {"number": "count", "allornone": "all_or_none"}


def load_rules(source: Source) -> list[Rule]:
    rules = []
    for row in read_table(source).fillna("").to_dict("records"):
        if row["ONOFF"] == "OFF":
            continue
        kind, condition = SPELLINGS.get(row["TYPE"].lower(), row["TYPE"].lower()), row["CONDITION"]
        keys: dict[str, Any] = {"id": row["CONSTRAINT_ID"], "min": row["LB"], "max": row["UB"]}
        keys["of"] = "item" if row["WHAT"] == "Item" else "testlet"
        if kind in ("sum", "mean", "order"):
            keys["column"], _, keys["where"] = condition.partition(",")
        elif condition == "Per Stimulus":
            kind = "per_testlet"
        else:
            keys["each" if condition.isalpha() else "where"] = condition
        rules.append(validated(RULE_KINDS[kind], {k: v for k, v in keys.items() if v != ""}))
    return rules
