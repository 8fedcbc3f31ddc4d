from types import SimpleNamespace

import pytest

from tests.explore.examples import CELLS, run_cell


@pytest.fixture(scope="session")
def manual():
    """The kernels and launch functions of the manual, and in `explorers` what each of its cells shows."""
    namespace = {"__name__": "manual"}
    explorers = [run_cell(cell, namespace) for cell in CELLS]
    return SimpleNamespace(**namespace, explorers=explorers)
