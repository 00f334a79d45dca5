"""The loop: assemble a shadow test, give its best item, update the posterior."""

from shadowcat.session.engine import Engine
from shadowcat.session.result import Result
from shadowcat.session.session import Session
from shadowcat.session.state import Admission, State, Turn

__all__ = ["Admission", "Engine", "Result", "Session", "State", "Turn"]
