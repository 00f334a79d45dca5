"""The two names of a test: a secret ID, and a label that tells it from the examinee's others."""

import re
import secrets

ID = re.compile("[0-9a-f]{32}")


def new_id() -> str:
    return secrets.token_hex(16)


def label(examinee: str, attempt: int) -> str:
    return examinee if attempt == 1 and "#" not in examinee else f"{examinee}#{attempt}"


def examinee_in(label: str) -> str:
    return label.rsplit("#", 1)[0]
