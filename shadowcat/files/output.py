"""The folder that a command writes into."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from shadowcat.errors import InputError


def claim(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    """Make the folder, and refuse to replace earlier results unless asked to."""
    folder.mkdir(parents=True, exist_ok=True)
    if not overwrite and (taken := [name for name in names if (folder / name).exists()]):
        raise InputError(
            f"{folder} already holds {', '.join(taken)}: choose another --out, or add --overwrite"
        )


def write_json(data: Any, path: Path) -> None:
    """The file is replaced in one step, so that a crash cannot leave half of it."""
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(
        json.dumps(data, indent=2, ensure_ascii=False, allow_nan=False) + "\n", "utf-8"
    )
    draft.replace(path)
