"""Running jobs in threads. Only the calling thread speaks to `Progress`."""

from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from threading import Event
from typing import TypeVar

import torch

from voten.progress import Progress

Result = TypeVar("Result")
Job = Generator[float, None, Result]  # yields the share of its work that is done, often

REPORT_EVERY = 0.2  # seconds


def side_by_side(jobs: Sequence[Job[Result]], task: str, progress: Progress) -> list[Result]:
    """The jobs' results, from as many threads as torch has. On an error or Ctrl-C, each stops at its next yield."""
    shares, stopping = [0.0 for _ in jobs], Event()

    def finish(number: int) -> Result:
        while not stopping.is_set():
            try:
                shares[number] = next(jobs[number])
            except StopIteration as end:
                shares[number] = 1.0
                result: Result = end.value
                return result
        raise InterruptedError

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        try:
            futures = [pool.submit(finish, number) for number in range(len(jobs))]
            waiting = set(futures)
            while waiting:
                done, waiting = wait(waiting, REPORT_EVERY, FIRST_COMPLETED)
                for future in done:
                    future.result()
                progress.update(task, sum(shares), len(jobs))
        finally:
            stopping.set()
    return [future.result() for future in futures]
