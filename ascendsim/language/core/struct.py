"""pyasc exports these from here only, so a kernel that imports them this way moves with a change of package name."""

from ..struct import Field, Struct, StructField

__all__ = ["Field", "Struct", "StructField"]
