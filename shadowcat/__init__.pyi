from .bank import Bank as Bank
from .blueprint.rules import AllOrNone as AllOrNone
from .blueprint.rules import Count as Count
from .blueprint.rules import Enemy as Enemy
from .blueprint.rules import Exclude as Exclude
from .blueprint.rules import Include as Include
from .blueprint.rules import Mean as Mean
from .blueprint.rules import Order as Order
from .blueprint.rules import PerTestlet as PerTestlet
from .blueprint.rules import Share as Share
from .blueprint.rules import Sum as Sum
from .design import Design as Design
from .errors import AnswerError as AnswerError
from .errors import InfeasibleError as InfeasibleError
from .errors import InputError as InputError
from .errors import ShadowcatError as ShadowcatError
from .errors import SolverError as SolverError
from .files.banks import load_bank as load_bank
from .files.designs import load_design as load_design
from .files.rules import load_rules as load_rules
from .session import Result as Result
from .session import Session as Session
from .simulation.run import simulate as simulate

__version__: str
