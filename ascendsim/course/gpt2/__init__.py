"""GPT-2's LayerNorms at work on one sentence. NOTICE.txt, beside this file, has the credit and the licence."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

__all__ = ["EPSILON", "LAYERS", "Layer", "layer", "tokens"]

LAYERS = (0, 1, 2, 3, 6, 9, 10, 11, 12)  # 0 to 11 open the block of that number, and 12 follows the last block
EPSILON = 1e-5
_VERSION = 1


class Layer(NamedTuple):
    """All in float32, as the model had them. x and y have a row for each of 19 tokens, and 768 columns."""

    x: np.ndarray
    gamma: np.ndarray
    beta: np.ndarray
    y: np.ndarray


def layer(number: int) -> Layer:
    """One LayerNorm's input, weights and output. The arrays are yours to change."""
    if number not in LAYERS:
        raise ValueError(f"The course has GPT-2's layers {', '.join(map(str, LAYERS))}, and not {number!r}.")
    return Layer(*(_stored()[name][LAYERS.index(number)].copy() for name in Layer._fields))


def tokens() -> list[str]:
    """The sentence, cut as the model reads it."""
    return _stored()["tokens"].tolist()


@cache
def _stored() -> dict[str, np.ndarray]:
    with (files(__name__) / "layernorms.npz").open("rb") as file, np.load(file, allow_pickle=False) as archive:
        stored = dict(archive)
    if (stored["version"], tuple(stored["layers"]), stored["epsilon"]) != (_VERSION, LAYERS, EPSILON):
        raise ValueError("layernorms.npz does not belong to this version of ascendsim. Install the course again.")
    return stored
