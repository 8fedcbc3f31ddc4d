"""Where the course's notebooks and pages are, in an installed wheel and in a checkout."""

from pathlib import Path

__all__ = ["FOLDERS", "material_root"]

FOLDERS = ("notebooks", "exercises", "solutions", "docs")


def material_root() -> Path:
    """The directory that holds the pristine `FOLDERS`. Learners work on a copy, never in here."""
    here = Path(__file__).resolve().parent
    packaged = here / "material"
    return packaged if packaged.is_dir() else here.parents[1]
