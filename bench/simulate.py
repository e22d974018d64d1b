"""Time and memory of `hpcflow simulate` and of its report, start-up included. Linux only.

    python bench/simulate.py              every case; a few minutes, and 17 GB of temporary disk
    python bench/simulate.py paper        some of: small, paper, tenfold, wide

Memory is the peak over all of a command's processes together. `shared once` counts a page that several of
them map once (PSS), as a job's limit does; `summed` counts it in each (RSS).
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

TWO_WORKERS = "mpirun -n 3"
CASES = {
    "small": ("", "--snapshots 10"),
    "paper": (TWO_WORKERS, "--members 32 --snapshots 3125"),
    "tenfold": (TWO_WORKERS, "--members 32 --snapshots 31250 --interval 0.5"),
    "wide": (TWO_WORKERS, "--members 5000 --snapshots 3 --discard 0"),
}


def kilobytes(pid: int) -> tuple[int, int]:
    """PSS and RSS of a process and its descendants."""
    parts = [(0, 0)]
    with suppress(OSError):  # It has just ended.
        sizes = dict(re.findall(r"(?m)^(Pss|Rss): +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text()))
        parts.append((int(sizes.get("Pss", 0)), int(sizes.get("Rss", 0))))
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            parts += [kilobytes(int(child)) for child in listing.read_text().split()]
    return sum(pss for pss, _ in parts), sum(rss for _, rss in parts)


def cpu_seconds() -> float:
    return os.times().children_user + os.times().children_system


def measure(name: str, launcher: str, *words: str) -> None:
    start, spent, peaks = time.perf_counter(), cpu_seconds(), [(0, 0)]
    job = subprocess.Popen([*launcher.split(), sys.executable, "-m", "hpcflow", *words], stdout=sys.stderr)
    while job.poll() is None:
        peaks.append(kilobytes(job.pid))
        with suppress(subprocess.TimeoutExpired):
            job.wait(0.5)
    if job.returncode:
        sys.exit(f"{name} failed")
    shared, summed = (max(each) * 1024 / 1e6 for each in zip(*peaks, strict=True))
    seconds = time.perf_counter() - start
    times = f"{seconds:6.1f} s, {cpu_seconds() - spent:6.1f} s of CPU"
    print(f"{name:<16} {times}, {shared:4.0f} MB shared once, {summed:4.0f} MB summed", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", choices=list(CASES))
    for name in parser.parse_args().cases or CASES:
        launcher, options = CASES[name]
        with tempfile.TemporaryDirectory() as folder:
            out = f"{folder}/data.h5"
            measure(name, launcher, "simulate", "Re=14.4", *options.split(), "--out", out)
            measure(f"{name}, report", "", "report", out)


if __name__ == "__main__":
    main()
