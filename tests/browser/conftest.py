import pytest

from tests.browser.lab import find_chromium, jupyter_lab


@pytest.fixture(scope="module")
def lab():
    if not find_chromium():
        pytest.skip("Chromium is not on PATH")
    with jupyter_lab() as started:
        yield started
