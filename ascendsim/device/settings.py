"""How the next launch is simulated."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from .chip import CHIPS


@dataclass(frozen=True)
class Settings:
    chip: str = "910B1"
    overflow: str = "inf"
    faults: str = "raise"
    max_steps: int | None = None

    def __post_init__(self) -> None:
        choices = {"chip": tuple(CHIPS), "overflow": ("inf", "saturate"), "faults": ("raise", "record")}
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {getattr(self, name)!r}.")
        if self.max_steps is not None and (not isinstance(self.max_steps, int) or self.max_steps < 1):
            raise ValueError(f"max_steps must be a positive integer, not {self.max_steps!r}.")


_DEFAULTS = Settings()
current_settings: ContextVar[Settings] = ContextVar("settings", default=_DEFAULTS)


@contextmanager
def simulate(
    *, chip: str | None = None, overflow: str | None = None, faults: str | None = None, max_steps: int | None = None
) -> Iterator[Settings]:
    """Change the settings for the launches inside the block. What is not given stays as it was.

    chip: "910B1" (the default) to "910B4".
    overflow: "inf" (the default), or "saturate" to clamp half results, casts to bfloat16 and integer arithmetic.
    faults: "raise" (the default) stops at the first error; "record" goes on as far as a device would.
    max_steps: ends a launch after this many instructions, loop passes and scalar tests. There is no default limit.
    """
    given: dict[str, Any] = {"chip": chip, "overflow": overflow, "faults": faults, "max_steps": max_steps}
    settings = replace(current_settings.get(), **{name: value for name, value in given.items() if value is not None})
    token = current_settings.set(settings)
    try:
        yield settings
    finally:
        current_settings.reset(token)
