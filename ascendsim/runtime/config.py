"""pyasc's choice of backend and chip."""

from dataclasses import replace
from enum import Enum

from ..device.settings import current_settings

__all__ = ["Backend", "KernelType", "Platform", "set_platform"]


class Backend(Enum):
    Model = "Model"
    NPU = "NPU"


class Platform(Enum):
    Ascend910B1 = "Ascend910B1"
    Ascend910B2 = "Ascend910B2"
    Ascend910B2C = "Ascend910B2C"
    Ascend910B3 = "Ascend910B3"
    Ascend910B4 = "Ascend910B4"
    Ascend910B4_1 = "Ascend910B4-1"
    Ascend910_9362 = "Ascend910_9362"
    Ascend910_9372 = "Ascend910_9372"
    Ascend910_9381 = "Ascend910_9381"
    Ascend910_9382 = "Ascend910_9382"
    Ascend910_9391 = "Ascend910_9391"
    Ascend910_9392 = "Ascend910_9392"


KernelType = Enum(
    "KernelType",
    "AIV_ONLY AIC_ONLY MIX_AIV_HARD_SYNC MIX_AIC_HARD_SYNC MIX_AIV_1_0 MIX_AIC_1_0 MIX_AIC_1_1 MIX_AIC_1_2",
    start=0,
)


def set_platform(
    backend: Backend | str, soc_version: Platform | str | None = None, device_id: int | None = None, check: bool = True
) -> None:
    """Choose the chip for later launches. 910B2C is simulated as 910B2, and 910B4-1 as 910B4."""
    if Backend(backend) is Backend.NPU:
        raise RuntimeError("ascendsim is a simulator and cannot drive an NPU. Use Backend.Model, or run under pyasc.")
    name = Platform(soc_version or Platform.Ascend910B1).value.removeprefix("Ascend")
    if not name.startswith("910B"):
        raise ValueError(f"Ascend{name} is not simulated. Choose an Atlas A2 chip, Ascend910B1 to Ascend910B4-1.")
    current_settings.set(replace(current_settings.get(), chip=name[: len("910B1")]))
