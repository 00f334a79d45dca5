"""The unit of work: a few examinees, on a solver that has forgotten all others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from shadowcat.arrays import Floats, Indices
from shadowcat.design import Design
from shadowcat.errors import InputError
from shadowcat.exposure import Usage
from shadowcat.session import Session
from shadowcat.simulation.simulees import Simulee, ability_and_scores


@dataclass(frozen=True, eq=False)
class Block:
    examinees: pd.DataFrame
    steps: pd.DataFrame
    usage: Usage | None  # what these tests add to the exposure counts


def run_block(design: Design, simulees: Sequence[Simulee], seed: int, usage: Usage | None) -> Block:
    engine = design.engine
    engine.assembler.reset()
    added = engine.exposure.no_usage() if engine.exposure else None
    examinees, steps = [], []
    for simulee in simulees:
        theta, session = take_test(design, simulee, seed, usage)
        if added:
            session.count_in(added)
        examinees.append(_examinee_row(design, simulee.name, theta, session))
        steps += [
            (
                simulee.name,
                position,
                turn.item,
                turn.score,
                *turn.theta,
                *turn.se,
                turn.path,
                turn.event,
            )
            for position, turn in enumerate(session.state.turns, 1)
        ]
    estimates = [name + suffix for name in ("theta", "se") for suffix in engine.reporter.suffixes]
    columns = ["examinee", "position", "item", "response", *estimates, "solved", "event"]
    return Block(pd.DataFrame(examinees), pd.DataFrame(steps, columns=columns), added)


def take_test(
    design: Design, simulee: Simulee, seed: int, usage: Usage | None
) -> tuple[Floats | None, Session]:
    """The true ability, if there is one, and the finished session."""
    theta, scores = ability_and_scores(design, simulee, seed)
    session = design.start(
        seed, examinee=simulee.name, number=simulee.number, usage=usage, **simulee.entry
    )
    while (item := session.next_item()) is not None:
        session.answer(item, _score(design, simulee, scores, item))
    return theta, session


def _score(design: Design, simulee: Simulee, scores: Indices, item: str) -> int:
    if (row := design.bank.index.get(item)) is None:
        return 0  # a field-test item has no model to simulate from, and its score is never used
    if (score := int(scores[row])) < 0:
        raise InputError(f"examinee {simulee.name} has no recorded response to item {item}")
    return score


def _examinee_row(
    design: Design, name: str, theta: Floats | None, session: Session
) -> dict[str, Any]:
    engine, result = design.engine, session.result()
    unknown = (float("nan"),) * design.bank.dimensions
    truth = engine.reporter.named("true_theta", unknown if theta is None else tuple(theta.tolist()))
    row = {"examinee": name, **truth, **result.columns}
    if engine.classifier and theta is not None:
        row |= {
            f"true_level{s}": level for s, level in engine.classifier.true_levels(theta).items()
        }
    return row | {"reason": result.reason, "gave_way": " ".join(result.given_way)}
