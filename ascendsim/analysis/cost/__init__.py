"""An estimate of the time that a launch would take on a device, scheduled from its trace."""

from .summary import Cost, estimate

__all__ = ["Cost", "estimate"]
