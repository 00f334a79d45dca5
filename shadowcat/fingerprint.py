"""The hash by which a stored test knows its design. It must not change between releases."""

import json
from hashlib import sha256

import numpy as np

from shadowcat.blueprint import Blueprint
from shadowcat.settings import Settings

# These can change between two items of a test without changing what the test means.
IMMATERIAL = {"solver": True, "forms": True, "population": True, "exposure": {"start"}}


def fingerprint(blueprint: Blueprint, settings: Settings) -> str:
    bank = blueprint.bank
    described = [
        bank.ids,
        [(type(r).__name__, r.model_dump(exclude_defaults=True)) for r in blueprint.rules],
        settings.model_dump(exclude_defaults=True, exclude=IMMATERIAL),  # type: ignore[arg-type]
    ]
    digest = sha256(json.dumps(described, sort_keys=True, default=_function_name).encode())
    arrays = [
        bank.testlets.of_item,
        bank.testlet_variances,
        *(level.labels for level in blueprint.levels),
    ]
    for model in filter(None, (bank.model, bank.draws)):
        arrays += [
            model.kinds,
            model.slopes,
            model.intercepts,
            model.scoring,
            model.floor,
            model.ceiling,
        ]
    # Attributes matter only through the rules that read them.
    for rows in blueprint.rows.values():
        arrays += [array for row in rows for array in (row.columns, row.coefficients)]
    for array in arrays:
        digest.update((np.nan_to_num(array, nan=1e30).astype("<f4") + 0).tobytes())
    return digest.hexdigest()


def _function_name(function: object) -> str:
    return getattr(function, "__qualname__", type(function).__qualname__)
