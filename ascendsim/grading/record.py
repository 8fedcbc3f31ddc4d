"""The learner's progress, in .ascendsim/progress.json of their course folder."""

import json
import os
import re
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

MARKER = ".ascendsim"
VERSION = 1
STATES = ("tried", "passed")
STALE_LOCK_SECONDS = 10


def course_folder() -> Path | None:
    """The marked folder that holds the current directory."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / MARKER).is_dir()), None)


def read(folder: Path) -> dict[str, str]:
    """The state of each exercise that has been checked. From a damaged file, the entries that can still be read."""
    try:
        return _parse(folder / MARKER / "progress.json")[0]
    except OSError as error:
        warnings.warn(f"Your progress cannot be read: {error}", stacklevel=3)
        return {}


def remember(exercise: str, state: str) -> None:
    """Record a check, unless it ran in solutions/ or outside a course folder. A pass is never taken back."""
    folder = course_folder()
    if not folder or Path.cwd().is_relative_to(folder / "solutions"):
        return
    if os.environ.get("ASCENDSIM_NO_PROGRESS", "") not in ("", "0"):
        return
    path = folder / MARKER / "progress.json"
    try:
        with _locked(path.with_suffix(".lock")):
            states, damaged = _parse(path)
            if damaged:
                copies = (path.with_name(f"progress.damaged-{number}.json") for number in count(1))
                next(copy for copy in copies if not copy.exists()).write_bytes(path.read_bytes())
            if states.get(exercise) != "passed":
                states[exercise] = state
            _write(path, json.dumps({"version": VERSION, "exercises": states}, indent=1, ensure_ascii=False))
    except OSError as error:
        warnings.warn(f"This result was not saved to your progress: {error}", stacklevel=3)


def _parse(path: Path) -> tuple[dict[str, str], bool]:
    """The states in a file, and whether it is damaged."""
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        return {}, False
    with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
        document = json.loads(text)
        if document["version"] > VERSION:
            raise OSError(f"{path} was written by a newer ascendsim. Upgrade this one to use it.")
        if all(state in STATES for state in document["exercises"].values()):
            return document["exercises"], False
    return dict(re.findall(rf'"([^"\s]+)"\s*:\s*"({"|".join(STATES)})"', text)), True


def _write(path: Path, text: str) -> None:
    """Whoever reads the file, even after a power cut, finds all of the old text or all of the new."""
    draft = path.with_suffix(f".{os.getpid()}.tmp")
    with draft.open("w", encoding="utf-8") as file:
        file.write(text + "\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


@contextmanager
def _locked(lock: Path) -> Iterator[None]:
    """Keeps two notebooks from losing each other's results. Making a directory is atomic on every system."""
    while True:
        try:
            lock.mkdir()
            break
        except FileExistsError:
            with suppress(FileNotFoundError):
                if abs(time.time() - lock.stat().st_mtime) > STALE_LOCK_SECONDS:  # its owner was killed
                    lock.rmdir()
            time.sleep(0.01)
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            lock.rmdir()
