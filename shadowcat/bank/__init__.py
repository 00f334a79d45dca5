"""Items, their attributes, and the graph of what belongs to what."""

from shadowcat.bank.attributes import Attributes, column_key
from shadowcat.bank.bank import Bank
from shadowcat.bank.membership import GroupKind, Groups, Membership

__all__ = ["Attributes", "Bank", "GroupKind", "Groups", "Membership", "column_key"]
