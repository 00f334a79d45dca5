"""The kinds of rule. Each states its rows, and apart from those measures finished tests."""

from shadowcat.blueprint.rules.base import Bounded, Rule, Selecting
from shadowcat.blueprint.rules.groups import PerTestlet, Quota, WholeTestlets
from shadowcat.blueprint.rules.logic import AllOrNone, Enemy, Exclude, Include
from shadowcat.blueprint.rules.order import Order
from shadowcat.blueprint.rules.ratios import Mean, Share
from shadowcat.blueprint.rules.totals import Count, Sum

RULE_KINDS: dict[str, type[Rule]] = {
    "count": Count,
    "sum": Sum,
    "mean": Mean,
    "share": Share,
    "per_testlet": PerTestlet,
    "include": Include,
    "exclude": Exclude,
    "enemy": Enemy,
    "all_or_none": AllOrNone,
    "order": Order,
}

__all__ = [
    "RULE_KINDS",
    "AllOrNone",
    "Bounded",
    "Count",
    "Enemy",
    "Exclude",
    "Include",
    "Mean",
    "Order",
    "PerTestlet",
    "Quota",
    "Rule",
    "Selecting",
    "Share",
    "Sum",
    "WholeTestlets",
]
