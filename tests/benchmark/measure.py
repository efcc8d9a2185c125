"""Runs a command and says what it cost."""

import os
import re
import select
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Cost:
    wall: float
    cpu: float  # with the providers'
    own_cpu: float  # of the command's own process
    own_mb: float  # peak resident memory of the command's own process
    largest_mb: float  # of the largest process, which may be a provider
    output: bytes


def peak_mb(pid: int) -> float:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0


def cpu_seconds(pid: int) -> float:
    """Of the threads that the process has now."""
    return sum(int(it.read_text().split()[0]) for it in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def lifetime_cpu_seconds(pid: int) -> float:
    """Of all the threads that the process has had, and of none of its children. It may have exited, if not reaped."""
    cpu_clock = (~pid << 3) | 2  # what clock_getcpuclockid gives on Linux
    return time.clock_gettime(cpu_clock)


def once(command: list[str], root: Path, may_fail: bool = False, **env: str) -> Cost:
    """The kernel's account mixes in the children's memory, so the process's own peak is read while it runs."""
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=root,
            env={**os.environ, **env},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
        )
        chunks, own = [], 0.0
        with process.stdout as pipe:
            while not chunks or chunks[-1]:
                is_ready = select.select([pipe], [], [], 0.05)[0]
                own = max(own, peak_mb(process.pid))
                if is_ready:
                    chunks.append(os.read(pipe.fileno(), 1 << 20))
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        wall, own_cpu = time.perf_counter() - start, lifetime_cpu_seconds(process.pid)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, int(may_fail)):
            errors.seek(0)
            raise SystemExit(f"{' '.join(command)} failed in {root}:\n{errors.read().decode()[-2000:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, own_cpu, own, usage.ru_maxrss * 1024 / 1e6, b"".join(chunks))


def typical(costs: list[Cost]) -> Cost:
    """The median times and the highest memory."""
    return Cost(
        statistics.median(it.wall for it in costs),
        statistics.median(it.cpu for it in costs),
        statistics.median(it.own_cpu for it in costs),
        max(it.own_mb for it in costs),
        max(it.largest_mb for it in costs),
        costs[-1].output,
    )
