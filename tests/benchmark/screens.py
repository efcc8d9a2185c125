"""The rows that time the explorer on a cloud that answers at once."""

import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from bench import SHAPES, TERRAFORM, Bench
from explorer import PLANNED, Explorer
from measure import cpu_seconds, peak_mb
from table import Table

# A tour of every view: moving, folding, filtering, stepping, and toggling the mode.
KEYS = "jjjkGg\x04\x15+Gg-+u\tj\t" + "rjr" + "/node\r\x1b" + "2jGgdjdrr" + "3jl]]}[{rr" + "4jGg"
# Then `w` asks about one object, whose fix is tried in one more plan.
LAST_KEYS = "1w1T\x1b?\x1b"
READ_AGAIN = "\x12"


def milliseconds(times: list[float]) -> str:
    return f"{statistics.median(times) * 1000:.1f} / {max(times) * 1000:.1f}"


def timed_keys(screen: Explorer, pressed: str) -> list[float]:
    times = []
    for key in pressed:
        times.append(screen.press(key))
        screen.settle(0.15)
    screen.settle(0.8)
    return times


def keys(bench: Bench) -> Table:
    table = Table(
        "10,000 instances", "First frame", "Key", "Key while reading", "Peak MB after every view", "And after `w`"
    )
    idle_seconds = 2 if bench.is_quick else 5
    for shape in SHAPES:
        root, first = bench.workspace(shape, 10_000), []
        for _ in range(5):
            with Explorer(bench.binary, root) as screen:
                first.append(screen.wait_for("mode NORMAL") - screen.started)
        with Explorer(bench.binary, root) as screen:
            screen.wait_for(PLANNED)
            screen.settle(0.8)
            calm = timed_keys(screen, KEYS)
            after_views = peak_mb(screen.process.pid)
            calm += timed_keys(screen, LAST_KEYS)
            before = cpu_seconds(screen.process.pid)
            time.sleep(idle_seconds)
            idle = max(0, cpu_seconds(screen.process.pid) - before) / idle_seconds
            memory, busy = peak_mb(screen.process.pid), [screen.press(READ_AGAIN)]
            screen.wait_for(r"reading \d+ of")
            for key in "jk" * 20:
                time.sleep(0.05)
                busy.append(screen.press(key))
        table.add(
            shape, milliseconds(first), milliseconds(calm), milliseconds(busy), f"{after_views:.0f}", f"{memory:.0f}"
        )
        name, frame = f"Explorer, 10,000, {shape}", statistics.median(first) * 1000
        bench.judge(name, "first frame in 50 ms", f"{frame:.0f} ms", frame <= 50)
        for target, times in (("any key in 16 ms", calm), ("any key in 16 ms while reading", busy)):
            bench.judge(name, target, f"{max(times) * 1000:.1f} ms", max(times) <= 0.016)
        bench.judge(name, "under 200 MB after every view and `w`", f"{memory:.0f} MB", memory < 200)
        bench.judge(name, "idle under 0.1% of a core", f"{idle:.2%}", idle < 0.001)
    return table


def save(bench: Bench) -> Table:
    table = Table("Workspace", "From a save to the new plan on screen")
    for shape in SHAPES:
        root = bench.workspace(shape, 1000)
        times = timed_saves(bench, root)
        table.add(f"1,000, {shape}", milliseconds(times))
        if bench.peers:
            terraform = bench.terraform_plans.get(root) or bench.peer(TERRAFORM, root, ["normal"])
            ratio = terraform.wall / statistics.median(times)
            bench.judge(f"Save, 1,000, {shape}", "10x Terraform's plan", f"{ratio:.0f}x", ratio >= 10)
    with bench.cloud() as (root, proxy):
        counts = []
        table.add("aws-service", milliseconds(timed_saves(bench, root, lambda: counts.append(proxy.requests))))
        asked = proxy.requests - counts[0]
    bench.judge("Save, aws-service", "no cloud request", str(asked), asked == 0)
    return table


def timed_saves(bench: Bench, root: Path, on_planned: Callable[[], None] = lambda: None) -> list[float]:
    """Each save rewrites the largest file, with one more resource to create."""
    root = bench.copy(root)
    file = max(root.glob("*.tf"), key=lambda it: it.stat().st_size)
    text, times = file.read_text(), []
    with Explorer(bench.binary, root) as screen:
        screen.wait_for(PLANNED)
        screen.settle()
        on_planned()
        created = int(next(iter(re.findall(r"Instances +\+(\d+)", screen.text)), 0))
        for edit in range(1, 8):
            text += f'\nresource "terraform_data" "edit{edit}" {{}}\n'
            times.append(screen.save(file, text, rf"Instances +\+{created + edit} "))
            screen.settle()
    return times
