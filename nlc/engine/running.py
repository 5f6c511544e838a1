"""The one loop over blocks of work: on threads or on any executor, with a progress bar."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import numba
import numpy as np
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from nlc.messages import require_integer

Result = TypeVar("Result")
Tasks = Iterable[tuple[Any, ...]]
_controller, _lock = cache(ThreadpoolController), Lock()
_blas_limits: list[Any] = []  # One for each loop under way, in any of the user's threads.
TASK = 3e7  # Nanoseconds of work in a task, roughly.
_BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left"
_LINE = "{desc}: {percentage:.0f}%, {elapsed} so far, {remaining} left\n"
_REMOTE_TASKS = 64  # Under way at once on an executor, whose size we do not know.


def _show(step: Callable[[], Any]) -> Any:
    """Draw or clear a bar. One that nobody reads any longer must not stop the work."""
    with suppress(BrokenPipeError):
        return step()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """The threads are ours: BLAS starting more inside each would only make them queue."""
    with _lock:
        _blas_limits.append(_controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:  # Whichever loop ends last undoes the first limit, and so all of them.
            _blas_limits.pop().restore_original_limits()


@dataclass(frozen=True)
class Runner:
    """Where tasks run. They are cut by the size of the data alone, so any place gives one result."""

    threads: int | None = None
    executor: Executor | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        if self.threads is not None:
            require_integer("threads", self.threads, 1, 4096)

    @property
    def workers(self) -> int:
        return self.threads or numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]

    def say(self, line: str) -> None:
        """Write a line where the bars go, unless they are turned off."""
        _show(lambda: tqdm(desc=line, bar_format="{desc}\n", leave=False, ncols=0).close())

    def map(
        self, function: Callable[..., Result], tasks: Tasks, count: int, label: str
    ) -> Iterator[Result]:
        """Yield ``function(*task)`` for each task in order, with only a few under way at a time."""
        threads = self.workers
        shown: dict[str, Any] = dict(bar_format=_BAR, delay=2, leave=False, maxinterval=np.inf)
        if logged := not sys.stderr.isatty():  # A log gets whole lines, ever more seldom.
            shown |= dict(bar_format=_LINE, delay=5, mininterval=5, miniters=1)
        shown |= {} if self.progress else {"disable": True}
        with _one_blas_thread(), ExitStack() as stack:
            stack.callback(_show, (bar := tqdm(None, label, count, **shown)).close)
            if self.executor is not None:
                results = _in_order(self.executor, function, tasks, max(_REMOTE_TASKS, 2 * threads))
            elif min(threads, count) > 1:
                pool = ThreadPoolExecutor(threads)
                stack.callback(pool.shutdown, wait=False, cancel_futures=True)
                results = _in_order(pool, function, tasks, 4 * threads)
            else:
                results = (function(*task) for task in tasks)
            for result in results:
                if _show(bar.update) and logged:
                    bar.mininterval *= 3
                yield result


ALONE = Runner(1, None, False)
"""For work inside a task."""


def _in_order(
    executor: Executor, function: Callable[..., Result], tasks: Tasks, ahead: int
) -> Iterator[Result]:
    waiting: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            waiting.append(executor.submit(function, *task))
            if len(waiting) >= ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()
