"""Assigning items to strata, as a program whose plain optimum is a sort."""

from collections.abc import Iterator

import numpy as np

from shadowcat import settings
from shadowcat.arrays import Floats, Indices
from shadowcat.bank import Bank
from shadowcat.errors import InputError, SolverError
from shadowcat.solvers import ProgramBuilder, Row, Step
from shadowcat.solvers.mip import solve_mip

BALANCED_GAP = 0.002
PATIENCE = 120.0


def stratify(bank: Bank, options: settings.Strata) -> dict[str, Indices]:
    """The items of each stratum, weakest first. Testlets stay whole.

    The sum of stratum number times rank is greatest when strata follow the ranks, so without
    further rows this is the published sorting.
    """
    units = _units(bank)
    sizes = np.bincount(units).astype(float)
    if bank.dimensions > 1:
        raise InputError("strata: only a bank of one dimension can be stratified")
    if len(sizes) < options.count:
        raise InputError(f"strata.count: {len(sizes)} items or testlets cannot fill that many")
    key, location = (np.bincount(units, values) / sizes for values in _traits(bank, options))
    builder = ProgramBuilder()
    columns = builder.add_columns(len(sizes) * options.count).reshape(len(sizes), options.count)
    builder.add_rows(Row.of("one stratum", unit, 1.0, 1, 1) for unit in columns)
    builder.add_rows(_spread("stratum size", columns, sizes))
    if options.blocking:
        builder.add_rows(_blocks(columns, location))
    for row in _balance(bank, options, units, columns):
        builder.add_soft_row(row, weight=options.count * sizes.max())
    program = builder.build()
    gains = -program.penalties
    gains[columns] = np.outer(sizes * _ranks(key) / len(key), np.arange(options.count))
    gap = BALANCED_GAP if options.balance or bank.testlets else 0.0
    outcome = solve_mip(program, Step(gains, program.lower, program.upper), gap, PATIENCE)
    if outcome.values is None:
        raise SolverError(f"the bank could not be stratified ({outcome.status})")
    strata = outcome.values[columns].argmax(axis=1)[units]
    return {str(stratum + 1): np.flatnonzero(strata == stratum) for stratum in range(options.count)}


def _units(bank: Bank) -> Indices:
    """What each item moves with: its testlet, or itself."""
    testlets = bank.testlets.of_item
    return np.where(testlets < 0, len(bank.testlets) + np.cumsum(testlets < 0) - 1, testlets)


def _traits(bank: Bank, options: settings.Strata) -> tuple[Floats, Floats]:
    model = bank.model
    if options.by == "discrimination":
        return np.abs(model.total_slopes), model.difficulties
    return model.information(model.peaks), model.peaks


def _ranks(values: Floats) -> Indices:
    return np.argsort(np.argsort(values, kind="stable"))


def _spread(name: str, columns: Indices, amounts: Floats) -> Iterator[Row]:
    """Each stratum gets an even share of `amounts`, as nearly as the largest of them allows."""
    share, play = amounts.sum() / columns.shape[1], amounts.max() - 1
    held = amounts > 0
    for stratum in columns.T:
        lower, upper = max(np.floor(share) - play, min(np.floor(share), 1)), np.ceil(share) + play
        yield Row(name, stratum[held], amounts[held], lower, upper)


def _blocks(columns: Indices, location: Floats) -> Iterator[Row]:
    """Neighbours in location go to different strata."""
    order, count = np.argsort(location, kind="stable"), columns.shape[1]
    for start in range(0, len(order), count):
        for stratum in columns[order[start : start + count]].T:
            yield Row.of("block", stratum, upper=1)


def _balance(
    bank: Bank, options: settings.Strata, units: Indices, columns: Indices
) -> Iterator[Row]:
    for name in options.balance or ():
        column = bank.attributes[name]
        for code in range(len(column.labels)):
            yield from _spread(
                name, columns, np.bincount(units, column.codes == code).astype(float)
            )
