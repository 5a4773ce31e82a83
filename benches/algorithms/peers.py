"""PyTorch's and CuPy's side of the benchmark. peers.rs describes the arguments and the output.

Each call only enqueues.
"""

import statistics
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import cupy as cp
import torch


class Case(NamedTuple):
    """Each peer's call, what it writes if it allocates no result, and the check of that or of its result."""

    calls: dict[str, Callable[[], object]]
    out: cp.ndarray | None
    is_right: Callable[[Any], bool]


def uniform(length: int) -> Case:
    out, generator = cp.empty(length, cp.float32), cp.random.default_rng(1)
    calls = {
        "PyTorch": torch.from_dlpack(out).uniform_,
        "CuPy": partial(generator.random, length, cp.float32, out),
    }
    # Five standard deviations of the mean.
    bound = 5 / (12 * length) ** 0.5
    return Case(calls, out, lambda _: out.min() >= 0 and out.max() <= 1 and abs(out.mean(dtype=float) - 0.5) < bound)


def multiply_add(dtype: type, length: int) -> Case:
    # Every type holds these results exactly.
    a, b, c = (cp.random.randint(0, 15, length).astype(dtype) for _ in range(3))
    out = cp.empty_like(a)
    kernel = cp.ElementwiseKernel("T a, T b, T c", "T out", "out = a * b + c", "multiply_add")
    ta, tb, tc, tout = map(torch.from_dlpack, (a, b, c, out))
    calls = {"PyTorch": partial(torch.addcmul, tc, ta, tb, out=tout), "CuPy": partial(kernel, a, b, c, out)}
    return Case(calls, out, lambda _: cp.array_equal(out, a * b + c))


def dot(length: int) -> Case:
    a, b = (cp.random.rand(length, dtype=cp.float32) for _ in range(2))
    # Both are faster when they allocate the result.
    calls = {"PyTorch": partial(torch.dot, *map(torch.from_dlpack, (a, b))), "CuPy": partial(cp.dot, a, b)}
    return Case(calls, None, lambda result: abs(float(result) / (a.astype(float) * b).sum() - 1) < 1e-3)


ROWS: dict[str, Callable[[int], Case]] = {
    "uniform": uniform,
    "map-f32": partial(multiply_add, cp.float32),
    "map-f16": partial(multiply_add, cp.float16),
    "map-u8": partial(multiply_add, cp.uint8),
    "dot": dot,
}


def median_micros(call: Callable[[], object], warm_up_calls: int, timed_calls: int) -> float:
    """Both libraries enqueue on the default stream, and CuPy's events cost the host less."""
    stream, start, end = cp.cuda.Stream.null, cp.cuda.Event(), cp.cuda.Event()
    times = []
    for _ in range(warm_up_calls + timed_calls):
        stream.synchronize()
        start.record(stream)
        call()
        end.record(stream)
        end.synchronize()
        times.append(cp.cuda.get_elapsed_time(start, end) * 1e3)
    return statistics.median(times[warm_up_calls:])


def main() -> None:
    warm_up_calls, timed_calls, lengths, *rows = sys.argv[1:]
    for row in rows:
        for length in map(int, lengths.split(",")):
            case = ROWS[row](length)
            for peer, call in case.calls.items():
                if case.out is not None:
                    case.out.fill(0)
                micros = median_micros(call, int(warm_up_calls), int(timed_calls))
                if not case.is_right(call()):
                    sys.exit(f"{peer} gave a wrong result for `{row}`")
                print(row, length, peer, micros)


if __name__ == "__main__":
    main()
