#!/usr/bin/env python3
"""Measures builds, each beside what it costs to do the same with nvcc.

It needs a toolkit with both NVRTC and nvcc in CUDA_KERNEL_TOOLKIT, and runs on two cores. With no
names it runs every part. A peer and its subject take turns, and a figure is a median.
"""

import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ROUNDS = 9
# An edit takes so little time that nine runs vary by a tenth.
EDIT_ROUNDS = 41
CORES = 2
SMALL = "__global__ void NAME(float *y, const float *x) { y[threadIdx.x] += x[threadIdx.x] * VALUE; }"
# A function for `map`, and the kernel that does the same by hand.
MAPPED = "__device__ float NAME(float a, float b) { return a * VALUE + b; }"
BY_HAND = """__global__ void NAME(float *y, const float *a, const float *b, size_t n) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < n) y[i] = a[i] * VALUE + b[i];
}"""
HEAVY = {
    "cooperative_groups.h": """#include <cooperative_groups.h>
__global__ void NAME(int *x) { x[0] = VALUE; cooperative_groups::this_grid().sync(); x[1] = x[2]; }""",
    "CUB": """#include <cub/block/block_reduce.cuh>
__global__ void NAME(int *x) {
    __shared__ cub::BlockReduce<int, 128>::TempStorage scratch;
    x[0] = cub::BlockReduce<int, 128>(scratch).Sum(x[threadIdx.x]) + VALUE;
}""",
}
CANDLE = "affine binary cast conv fill indexing quantized reduce sort ternary unary".split()
values = itertools.count(1000)


@dataclass
class Cost:
    seconds: float
    megabytes: float


def run(*command: str | Path, folder: Path) -> Cost:
    """Runs a command that must succeed. Returns its time, and the peak memory of its largest process."""
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()}")
    return Cost(seconds, usage.ru_maxrss / 1024)


def medians(*subjects: Callable[[], float], warm_up: int = 1, count: int = ROUNDS) -> list[float]:
    rounds = [[subject() for subject in subjects] for _ in range(warm_up + count)]
    return [statistics.median(column) for column in zip(*rounds[warm_up:])]


def report(what: str, ours: float, peer: float, peer_name: str, limit: float) -> None:
    verdict = "holds" if ours <= limit * peer else "MISSED"
    print(f"{what}: {ours:.3f} s; {peer_name}: {peer:.3f} s; ratio {ours / peer:.2f}, limit {limit}: {verdict}")


def kernel(template: str, name: str, value: int) -> str:
    return template.replace("NAME", name).replace("VALUE", str(value))


class Crate:
    """A user's library, with the default features and a cache of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (folder / "src").mkdir(parents=True)
        (folder / "Cargo.toml").write_text(
            '[package]\nname = "user"\nedition = "2024"\n[workspace]\n'
            f"[dependencies]\ncuda-runtime = {{ path = '{ROOT}/cuda-runtime' }}\n"
            f"[build-dependencies]\ncuda-build = {{ path = '{ROOT}/cuda-build' }}\n"
        )
        shutil.copy(ROOT / "Cargo.lock", folder)
        self.cache = folder / "target/cache"
        os.environ |= {"CUDA_KERNEL_CACHE": str(self.cache), "CARGO_TARGET_DIR": str(folder / "target")}
        [self.nvcc, *_] = sorted(Path(os.environ["CUDA_KERNEL_TOOLKIT"]).glob("**/bin/nvcc"))

    def check(self, calls: list[str], assertions: str = "") -> Cost:
        """Runs `cargo check` with these macro calls. A constant changes each time, to force a rebuild."""
        modules = [f"pub mod m{n} {{ cuda_runtime::cuda_kernel! {{\n{call}\n}} }}\n" for n, call in enumerate(calls)]
        edit = f"pub const EDIT: u32 = {next(values)};\n"
        (self.folder / "src/lib.rs").write_text("".join(modules) + assertions + edit)
        return run("cargo", "check", "--quiet", folder=self.folder)

    def edit(self, template: str, options: str) -> float:
        """Times the check of a kernel that is in no cache. It fails unless the kernel gets a launcher."""
        value = next(values)
        return self.check([kernel(options + template, f"k{value}", value)], f"pub use m0::k{value};\n").seconds

    def nvcc_ptx(self, template: str) -> float:
        (self.folder / "k.cu").write_text(kernel(template, "k", next(values)))
        return run(self.nvcc, "-ptx", "-arch=sm_75", "k.cu", folder=self.folder).seconds


def edits(crate: Crate) -> None:
    rows = [
        ("small", SMALL, "", SMALL, 0.6),
        ("small and checked", SMALL, "#![checked]\n", SMALL, 0.6),
        ("one map", MAPPED, "#![map(NAME)]\n", BY_HAND, 0.6),
        *((name, heavy, "", heavy, 0.5) for name, heavy in HEAVY.items()),
    ]
    for name, template, options, peer, limit in rows:
        unchanged = [kernel(peer, "k", 0)]
        ours, nvcc, check = medians(
            lambda: crate.edit(template, options),
            lambda: crate.nvcc_ptx(peer),
            lambda: crate.check(unchanged).seconds,
            warm_up=2,
            count=ROUNDS if name in HEAVY else EDIT_ROUNDS,
        )
        report(f"check after an edit, {name}", ours, nvcc + check, f"nvcc ({nvcc:.3f} s) and a check", limit)


def unchanged(crate: Crate) -> None:
    calls = [kernel(SMALL, "k", n) for n in range(51)]
    crate.check(calls)
    entries = set(crate.cache.iterdir())
    many, one = medians(lambda: crate.check(calls).seconds, lambda: crate.check(calls[:1]).seconds)
    assert set(crate.cache.iterdir()) == entries, "an unchanged kernel was compiled again"
    report("an unchanged call", (many - one) / 50, 0.010, "allowed", 1)


def scaling(crate: Crate) -> None:
    costs = [
        crate.check(["\n".join(kernel(SMALL, f"k{n}", next(values)) for n in range(count))], f"pub use m0::k{count - 1};")
        for count in (200, 2000)
    ]
    report("2000 kernels", costs[1].seconds, costs[0].seconds, "200 kernels", 11)
    print(f"their memory: {costs[1].megabytes:.0f} MB and {costs[0].megabytes:.0f} MB")


def generics(crate: Crate) -> None:
    def check(count: int) -> float:
        options = f"#![checked] #![types(Real: float, double)] #![generic(k<T: Real, N: {list(range(count // 2))}>)]"
        template = kernel(SMALL, "k", next(values)).replace("float", "T").replace("; }", " + N; }")
        source = f"{options} #![requires(k: y.len() > N)]\ntemplate <typename T, int N> {template}"
        return crate.check([source], "pub use m0::k::VARIANTS;").seconds

    ten, hundred, thousand = medians(lambda: check(10), lambda: check(100), lambda: check(1000))
    report("100 checked instances", hundred, ten, "10", 11)
    report("1000 checked instances", thousand, hundred, "100", 11)


def algorithms(crate: Crate) -> None:
    """cuda-algorithms builds after all else, and from a path it compiles its kernels, which are in no cache."""
    manifest = crate.folder / "Cargo.toml"
    without = manifest.read_text()
    crate.check([])
    run("cargo", "build", "--quiet", folder=crate.folder)
    manifest.write_text(f"{without}[dependencies.cuda-algorithms]\npath = '{ROOT}/cuda-algorithms'\n")
    added = run("cargo", "build", "--quiet", folder=crate.folder).seconds
    report("what cuda-algorithms adds to a debug build", added, 20, "allowed", 1)
    manifest.write_text(without)


def candle(crate: Crate) -> None:
    fetch = subprocess.run([ROOT / "tests/candle/run", "--fetch"], stdout=subprocess.PIPE, text=True, check=True)
    shutil.copytree(fetch.stdout.strip(), crate.folder / "kernels")
    names = sorted(CANDLE, key=lambda name: -(crate.folder / f"kernels/{name}.cu").stat().st_size)
    calls = [f'#![file("kernels/{name}.cu")] #![arch(sm_89)] #![allow(warnings)]' for name in names]
    script = crate.folder / "build.rs"
    script.write_text("fn main() { cuda_build::compile_kernels(); }")
    crate.check([])
    ours = crate.check(calls).seconds
    start = time.perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        cubin = [crate.nvcc, "-cubin", "-arch=sm_89", "-w"]
        list(pool.map(lambda name: run(*cubin, f"kernels/{name}.cu", folder=crate.folder), names))
    report("check of candle's 11 files", ours, time.perf_counter() - start, "two nvcc -cubin at a time", 1.25)
    [cached] = medians(lambda: crate.check(calls).seconds)
    report("check of their 755 cached launchers", cached, 5, "allowed", 1)
    script.unlink()


def main() -> None:
    parts = {part.__name__: part for part in (edits, unchanged, scaling, generics, algorithms, candle)}
    if "CUDA_KERNEL_TOOLKIT" not in os.environ or not set(sys.argv[1:]) <= set(parts):
        sys.exit(f"{__doc__}\nThe parts are: {', '.join(parts)}.")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    with tempfile.TemporaryDirectory() as scratch:
        crate = Crate(Path(scratch) / "user")
        (crate.folder / "src/lib.rs").touch()
        run("cargo", "fetch", folder=crate.folder)
        print(f"a user's clean check: {crate.check([kernel(SMALL, 'k', 0)]).seconds:.1f} s", flush=True)
        for name in sys.argv[1:] or parts:
            parts[name](crate)


if __name__ == "__main__":
    main()
