"""pyasc's streams and queries. A simulated launch ends before it returns, so there is nothing to wait for."""

from ..device.settings import current_settings
from ..runtime.config import Platform

__all__ = ["current_stream", "get_soc_version", "is_available", "is_model", "synchronize"]


def current_stream(device_id: int | None = None) -> int:
    """A handle for `kernel[cores, stream]`. There is one stream."""
    return 0


def synchronize(stream_handle: int | None = None, timeout: int = 0) -> None:
    pass


def is_model() -> bool:
    return True


def is_available() -> bool:
    return True


def get_soc_version() -> Platform:
    return Platform(f"Ascend{current_settings.get().chip}")
