"""The list that `portability` returns."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["rejected", "differs", "extension"]


@dataclass(frozen=True)
class Item:
    """One place that does not carry over to pyasc. In a notebook, lines count from the top of the cell."""

    function: str
    line: int
    kind: Kind
    message: str
    text: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.function}, line {self.line}\n    {self.text}\n  {self.message}"


class Report(list[Item]):
    def __repr__(self) -> str:
        return "\n\n".join(map(str, self)) or "Nothing listed: no obstacle to pyasc was found."
