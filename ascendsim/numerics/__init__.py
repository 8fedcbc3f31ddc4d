"""Number formats, rounding and orders of addition. Pure functions that give the same bits on every CPU."""
