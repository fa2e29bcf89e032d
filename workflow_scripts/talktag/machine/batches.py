"""Running a model over batches, on every core or on a card."""

import multiprocessing
import sys
import threading
import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing
from typing import Any, TypeVar

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch.utils.data import DataLoader, get_worker_info

from talktag.errors import InputError
from talktag.machine.hardware import Hardware

Item = TypeVar("Item")
Result = TypeVar("Result")
_worker = threading.local()


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Generator[Result, None, None]:
    """`map`, in order, and never far ahead of the consumer. Once that stops, so does any such map within the work."""
    if has_one_core():
        yield from map(work, items)
        return
    before, stopped = torch.get_num_threads(), threading.Event()

    def begin() -> None:
        torch.set_num_threads(1)
        _worker.unwanted = stopped.is_set

    torch.set_num_threads(1)
    pool = ThreadPoolExecutor(threads, initializer=begin)
    waiting: deque[Future[Result]] = deque()
    try:
        for item in items:
            if getattr(_worker, "unwanted", bool)():
                raise CancelledError
            waiting.append(pool.submit(work, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before)


def has_one_core() -> bool:
    """Within `in_processes`, where each core has its process already."""
    return get_worker_info() is not None


def can_fork(hardware: Hardware) -> bool:
    """Neither a card nor a Mac's libraries survive it."""
    allowed = sys.platform == "linux" and not multiprocessing.current_process().daemon
    return allowed and hardware.kind == "cpu" and hardware.threads > 1


def in_processes(work: Callable[[Item], Result], items: Sequence[Item], processes: int) -> Iterator[Result]:
    """`map`, for steps so short that threads would only queue for the interpreter. Only the results are copied."""

    def attempt(item: Item) -> Result | Exception:
        try:
            return work(item)
        except (InputError, MemoryError) as error:  # torch would bury its message in a traceback
            return error

    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):  # of more processes than cores
        options: dict[str, Any] = {"collate_fn": attempt, "prefetch_factor": 8, "generator": torch.Generator()}
        options |= {"num_workers": min(processes, len(items)), "multiprocessing_context": "fork"}
        results = iter(DataLoader(items, None, **options))  # type: ignore[arg-type]
    for result in results:
        if isinstance(result, Exception):
            raise result
        yield result


class Halving:
    """Runs a model over a batch, in smaller pieces from the first time that memory runs out."""

    def __init__(self, forward: Callable[[torch.Tensor], torch.Tensor], hardware: Hardware) -> None:
        self.forward, self.hardware = forward, hardware
        self.most_values = 2**62

    def __call__(self, batch: torch.Tensor) -> np.ndarray:
        if len(batch) == 1 or batch.numel() <= self.most_values:
            try:
                with self.hardware.turn(), torch.inference_mode(), self.hardware.autocast():
                    return self.forward(batch.to(self.hardware.device)).float().cpu().numpy()
            except RuntimeError as error:
                # Only CUDA's allocator raises the error that is meant for it.
                if len(batch) == 1 or not (isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)):
                    raise
                self.most_values = batch.numel() // 2
        return np.concatenate([self(half) for half in batch.chunk(2)])


def unpadded_batches(tokens: list[list[int]], size_for: Callable[[int], int]) -> Iterator[list[int]]:
    """Rows of exactly one length: nothing is spent on padding, and no vector depends on its neighbours."""
    by_length = defaultdict(list)
    for row, each in enumerate(tokens):
        by_length[len(each)].append(row)
    for length, rows in sorted(by_length.items(), reverse=True):
        step = size_for(length)
        yield from (rows[start : start + step] for start in range(0, len(rows), step))


def run_batches(
    batches: Iterable[Item],
    prepare: Callable[[Item], tuple[list[int], torch.Tensor]],
    forward: Callable[[torch.Tensor], torch.Tensor],
    hardware: Hardware,
) -> Iterator[tuple[list[int], np.ndarray]]:
    """Each batch's row numbers with the model's output.

    On a CPU each core takes whole batches, which is faster than sharing one and gives the same result on
    any number of cores. On a GPU the cores prepare batches ahead, on `hardware.prepares_on`.
    The card is reserved until the last is read, and a batch reaches `forward` on it.
    """
    model = Halving(forward, hardware)

    def finish(prepared: tuple[list[int], torch.Tensor]) -> tuple[list[int], np.ndarray]:
        rows, inputs = prepared
        return rows, model(inputs) if rows else np.empty((0, 0), np.float32)

    if hardware.kind == "cpu":
        yield from in_threads(lambda batch: finish(prepare(batch)), batches, hardware.threads)
    else:
        with hardware.reserved(), closing(in_threads(prepare, batches, hardware.threads)) as prepared:
            yield from map(finish, prepared)
