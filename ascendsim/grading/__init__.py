"""Exercises and their checks. docs/writing-exercises.md is the manual."""

from .cases import Case, Out
from .exercise import Exercise, Tolerance
from .limits import Limits
from .stubs import todo

__all__ = ["Case", "Exercise", "Limits", "Out", "Tolerance", "todo"]
