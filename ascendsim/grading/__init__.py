"""Exercises and their checks. docs/writing-exercises.md is the manual."""

from .cases import Case, Out
from .exercise import Exercise, Tolerance
from .learner import CheckFailed, check, hint, progress
from .limits import Limits
from .stubs import todo

__all__ = ["Case", "CheckFailed", "Exercise", "Limits", "Out", "Tolerance", "check", "hint", "progress", "todo"]
