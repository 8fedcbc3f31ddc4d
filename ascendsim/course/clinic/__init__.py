"""The casebook of lesson 14: publicly reported bugs, each reduced to a small kernel with a `fixed` switch."""

from .casebook import BUGS
from .viewer import browse, index

__all__ = ["BUGS", "browse", "index"]
