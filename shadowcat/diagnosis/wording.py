"""Small pieces of English."""

from collections.abc import Iterable, Sequence

from shadowcat.bank import Bank
from shadowcat.blueprint import Rule

LONGEST_RULE = 160


def listed(names: Sequence[str], most: int = 6, last: str = "and") -> str:
    """`a, b and c`, or the first few and a count of the others."""
    shown = (
        list(names) if len(names) <= most + 1 else [*names[:most], f"{len(names) - most:,} more"]
    )
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def in_words(rule: Rule) -> str:
    return shortened(rule.describe())


def shortened(words: str) -> str:
    return words if len(words) <= LONGEST_RULE else f"{words[: LONGEST_RULE - 3]}..."


def aligned(pairs: Iterable[tuple[str, str]], indent: int = 2) -> list[str]:
    """Lines in two columns."""
    rows = list(pairs)
    width = max((len(name) for name, _ in rows), default=0)
    return [f"{' ' * indent}{name:{width}}  {text}" for name, text in rows]


def column_names(bank: Bank) -> list[str]:
    return [*bank.ids, *(f"testlet {name}" for name in bank.testlets.names)]
