"""Item response models: vectorised probabilities and information."""

from shadowcat.irt.model import Kind, ResponseModel

__all__ = ["Kind", "ResponseModel"]
