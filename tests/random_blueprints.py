"""Small random banks and rules, with a plain-Python judge that shares no code with the package."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

import shadowcat as sc
from tests.support import random_bank


@dataclass
class Case:
    bank: sc.Bank
    rules: list
    judges: list  # each maps the rows of a test to whether a hard rule holds
    costs: list  # each maps them to the penalty of a soft rule
    length: tuple[int, int]

    def tests(self):
        rows = self.bank.attributes.table.to_dict("records")
        for size in range(self.length[0], self.length[1] + 1):
            for items in combinations(range(len(rows)), size):
                yield list(items), [rows[item] for item in items]

    def is_valid(self, rows):
        return all(judge(rows) for judge in self.judges)


def random_case(seed, size=11):
    rng = np.random.default_rng(seed)
    stids = [f"T{row // 3}" if row < 9 else None for row in range(size)]
    in_testlets = rng.random() < 0.4
    bank = random_bank(size, seed, **({"STID": stids} if in_testlets else {}))
    shortest = int(rng.integers(3, 6))
    case = Case(bank, [], [], [], (shortest, shortest + int(rng.random() < 0.3)))
    makers = ITEM_RULES + (TESTLET_RULES if in_testlets else [])
    for maker in rng.choice(makers, rng.integers(1, 5)):
        rule, judge = maker(rng, size)
        case.rules.append(rule)
        (case.costs if rule.weight else case.judges).append(judge)
    return case


def count(rng, size):
    area, low = rng.choice(list("abc")), int(rng.integers(0, 3))
    rule = sc.Count(where=f"AREA == '{area}'", min=low, max=low + 1)
    return rule, lambda rows: low <= sum(row["AREA"] == area for row in rows) <= low + 1


def count_each(rng, size):
    rule = sc.Count(each="AREA", min=1, max=2)
    return rule, lambda rows: all(1 <= [r["AREA"] for r in rows].count(a) <= 2 for a in "abc")


def total(rng, size):
    low = int(rng.integers(120, 260))
    rule = sc.Sum(column="TIME", min=low, max=low + 25)
    return rule, lambda rows: low <= sum(row["TIME"] for row in rows) <= low + 25


def conditional_total(rng, size):
    high = int(rng.integers(40, 160))
    rule = sc.Sum(column="TIME", where="LEVEL >= 2", min=30, max=high)
    return rule, lambda rows: 30 <= sum(r["TIME"] for r in rows if r["LEVEL"] >= 2) <= high


def mean(rng, size):
    low = int(rng.integers(40, 65))

    def judge(rows):
        times = [row["TIME"] for row in rows if row["AREA"] != "a"]
        return not times or low <= sum(times) / len(times) <= low + 8

    return sc.Mean(column="TIME", where="AREA != 'a'", min=low, max=low + 8), judge


def share(rng, size):
    rule = sc.Share(where="AREA == 'b'", min=0.25, max=0.5)
    return rule, lambda rows: 0.25 <= sum(row["AREA"] == "b" for row in rows) / len(rows) <= 0.5


def target_share(rng, size):
    rule = sc.Share(where="AREA == 'c'", min=0.4, max=0.4)
    return rule, lambda rows: abs(sum(row["AREA"] == "c" for row in rows) - 0.4 * len(rows)) < 1


def listed(kind, allowed, how_many):
    def maker(rng, size):
        ids = [f"I{row + 1}" for row in rng.choice(size, how_many, replace=False)]
        return kind(ids=ids), lambda rows: sum(row["ID"] in ids for row in rows) in allowed

    return maker


def soft_count(rng, size):
    rule = sc.Count(where="LEVEL == 1", min=2, max=2, weight=0.2)
    return rule, lambda rows: 0.2 * abs(sum(row["LEVEL"] == 1 for row in rows) - 2)


def sizes(rows):
    stids = [row["STID"] for row in rows if isinstance(row["STID"], str)]
    return {stid: stids.count(stid) for stid in stids}


def number_of_testlets(rng, size):
    return sc.Count(of="testlet", min=1, max=2), lambda rows: 1 <= len(sizes(rows)) <= 2


def per_testlet(rng, size):
    return sc.PerTestlet(min=2, max=2), lambda rows: set(sizes(rows).values()) <= {2}


def enemies_among_testlets(rng, size):
    return sc.Enemy(of="testlet", ids=["T0", "T1"]), lambda rows: not {"T0", "T1"} <= {*sizes(rows)}


def included_testlet(rng, size):
    return sc.Include(of="testlet", ids=["T2"]), lambda rows: "T2" in sizes(rows)


ITEM_RULES = [
    *(count, count_each, total, conditional_total, mean, share, target_share, soft_count),
    listed(sc.Include, {1}, 1),
    listed(sc.Exclude, {0}, 2),
    listed(sc.Enemy, {0, 1}, 2),
    listed(sc.Enemy, {0, 1}, 3),
    listed(sc.AllOrNone, {0, 3}, 3),
]
TESTLET_RULES = [number_of_testlets, per_testlet, enemies_among_testlets, included_testlet] * 2
