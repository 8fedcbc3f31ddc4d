"""How far an output is from its float64 reference."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..numerics.dtypes import DataType, as_dtype
from ..numerics.rounding import Array, spacing
from ..text import _


@dataclass(frozen=True, eq=False)
class Accuracy:
    """The error of each element. Every array is float64, has the output's shape, and no error is ever NaN."""

    dtype: DataType
    output: Array
    reference: Array
    absolute: Array

    @property
    def relative(self) -> Array:
        """The error as a share of the reference. Any error at a reference of zero is inf."""
        return self.share_of(np.abs(self.reference))

    @property
    def spacing(self) -> Array:
        """The gap between neighbouring values of the output's type, at the reference."""
        if self.dtype.is_int():
            return np.ones_like(self.reference)
        return spacing(np.clip(np.nan_to_num(self.reference), self.dtype.min, self.dtype.max), self.dtype)

    @property
    def ulps(self) -> Array:
        """The error in units of `spacing`. A correctly rounded result is within 0.5."""
        return self.share_of(self.spacing)

    @property
    def max_absolute(self) -> float:
        return float(self.absolute.max(initial=0))

    @property
    def max_relative(self) -> float:
        return float(self.relative.max(initial=0))

    @property
    def max_ulps(self) -> float:
        return float(self.ulps.max(initial=0))

    @property
    def relative_rms(self) -> float:
        """The root mean square of the errors over that of the finite references."""
        error = np.linalg.norm(self.absolute.ravel())
        size = np.linalg.norm(self.reference[np.isfinite(self.reference)])
        return float(error / size) if size else float("inf") if error else 0.0

    def share_of(self, scale: ArrayLike) -> Array:
        """Each error over `scale`. No error is 0 and an infinite one is inf, whatever the scale."""
        with np.errstate(all="ignore"):
            share = self.absolute / np.asarray(scale, np.float64)
        return np.where(self.absolute == 0, 0.0, np.where(np.isnan(share), np.inf, share))

    def __repr__(self) -> str:
        return _(
            "largest error {absolute:.3g} (relative {relative:.3g}, {ulps:.3g} ulps of {dtype}); relative RMS "
            "{rms:.3g}",
            absolute=self.max_absolute,
            relative=self.max_relative,
            ulps=self.max_ulps,
            dtype=str(self.dtype),
            rms=self.relative_rms,
        )


def accuracy(output: ArrayLike, reference: Any) -> Accuracy:
    """Compare an output, in its own type, with a reference of the same shape or a single number.

    The same infinity, or NaN, on both sides is no error. Any other inf or NaN is an infinite error, and so is an
    overflow to inf where the reference is finite.
    """
    stored = np.asarray(output)
    got, wanted = stored.astype(np.float64), np.asarray(reference).astype(np.float64)
    if wanted.shape != got.shape and wanted.size != 1:
        raise ValueError(
            _(
                "The output has shape {got} and the reference {wanted}; they must be the same.",
                got=str(got.shape),
                wanted=str(wanted.shape),
            )
        )
    wanted = np.full(got.shape, wanted.item()) if wanted.size == 1 else wanted
    with np.errstate(all="ignore"):
        distance = np.abs(got - wanted)
    agree = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
    absolute = np.where(agree, 0.0, np.where(np.isnan(distance), np.inf, distance))
    return Accuracy(as_dtype(stored.dtype), got, wanted, absolute)
