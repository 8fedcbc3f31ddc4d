"""Ends a runaway Python loop, on any operating system."""

import ctypes
import threading
import time
from collections.abc import Callable
from typing import Any

POLL_SECONDS = 0.05
IDLE_SECONDS = 600  # for an answer that waits instead of computing


class TimeLimit(BaseException):
    """Not an Exception, so that `except Exception` in an answer does not swallow it."""


def run_limited(function: Callable[[], Any], seconds: float) -> Any:
    """Call the function, and raise TimeLimit inside it once it has used `seconds` of processor time.

    Processor time, unlike the clock on the wall, stands still while other programs keep the machine busy.
    """
    thread, done = ctypes.c_ulong(threading.get_ident()), threading.Event()
    cpu_limit, idle_limit = time.process_time() + seconds, time.monotonic() + max(seconds, IDLE_SECONDS)

    def watch() -> None:
        while not done.wait(POLL_SECONDS):
            if time.process_time() > cpu_limit or time.monotonic() > idle_limit:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(TimeLimit))
                done.wait(1)  # time to unwind; an answer with a bare `except` is then interrupted again

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        try:
            return function()
        finally:
            done.set()
    finally:
        # The interruption may land in the block above, just as the function ends. None can come after the join.
        done.set()
        watcher.join()
