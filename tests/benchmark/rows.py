"""What is measured. Each public method of Bench is a row that can be asked for."""
import contextlib
import functools
import importlib.machinery
import importlib.util
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cloud
import growth
import planjson
from explorer import Explorer
from measure import Cost, cpu_seconds, once, peak_mb, typical

DIFFERENTIAL = Path(cloud.__file__).parent
SHAPES = ["count", "modules", "blocks"]
TERRAFORM, COLD, WARM = "Terraform", "planscope, cold", "planscope, warm"
PEERS = {TERRAFORM: ("terraform", {}), "Terraform, `TF_LOG_SDK=off`": ("terraform", {"TF_LOG_SDK": "off"}),
         "OpenTofu": ("tofu", {})}
MODES = {"normal": [], "refresh-only": ["-refresh-only"]}
PLANNED = r"· (read \S+ .*ago|nothing read)"
# A tour of every view: moving, folding, filtering, stepping, and toggling the mode.
KEYS = [*"jjjkGg\x04\x15+Gg-+u\tj\t", *"rjr", *"/node\r\x1b", *"2jGgdjdrr", *"3jl]]}[{rr", *"4jGg", *"1w1T\x1b?\x1b"]


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    line(*columns)
    line(*["---"] * len(columns))


def line(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def milliseconds(times: list[float]) -> tuple[str, str]:
    return f"{statistics.median(times) * 1000:.1f}", f"{max(times) * 1000:.1f}"


@functools.cache
def aws_case():
    loader = importlib.machinery.SourceFileLoader("conform", str(DIFFERENTIAL / "conform"))
    conform = sys.modules["conform"] = importlib.util.module_from_spec(importlib.util.spec_from_loader("conform", loader))
    loader.exec_module(conform)
    case = conform.Case.read(DIFFERENTIAL / "cases/aws-service.txtar")
    conform.prepare(case)
    return case


class Bench:
    def __init__(self, binary: str, scratch: Path, alone: bool) -> None:
        self.binary, self.scratch = binary, scratch
        self.peers = {} if alone else PEERS
        self.costs: dict[str, dict[str, Cost]] = {}
        self.verdicts: list[tuple[str, str, str, bool]] = []
        os.environ["PLANSCOPE_CACHE_DIR"] = str(scratch / "cache")

    def small(self) -> None:
        self._costs_heading("`plan`, 1,000 instances")
        for shape in SHAPES:
            self._faster(f"`plan`, 1,000, {shape}", self._small(shape), 4)

    def large(self) -> None:
        self._costs_heading("`plan`, 10,000 instances")
        for shape in SHAPES:
            name, root = f"`plan`, 10,000, {shape}", self._workspace(shape, 10_000)
            peers = [it for it in self.peers if shape == "count" or it == TERRAFORM]
            costs = self._race(f"10,000, {shape}", root, ["normal"], peers, rounds=1, is_slow=True)
            self._faster(name, costs, 10)
            small = self._workspace(shape, 1000)
            grown = costs[WARM].wall / typical([once([self.binary, "plan"], small) for _ in range(5)]).wall
            self._judge(name, "at most 18x our time for 1,000", f"{grown:.1f}x", grown <= 18)
            memory = max(costs[COLD].own_mb, costs[WARM].own_mb) * 1.048576
            self._judge(name, "under 150 MB", f"{memory:.0f} MB", memory < 150)

    def aws(self) -> None:
        self._costs_heading("`plan`, aws-service")
        with self._aws() as (root, _):
            costs = self._race("aws-service", root, ["normal"], list(self.peers), rounds=1)
        self._faster("`plan`, aws-service, second run", costs, 4)

    def compare(self) -> None:
        self._costs_heading("`compare`, against two plans")
        peers = [it for it in self.peers if it == TERRAFORM]
        for shape in SHAPES:
            costs = self._race(f"1,000, {shape}", self._workspace(shape, 1000), list(MODES), peers, rounds=1)
            self._faster(f"`compare`, 1,000, {shape}", costs, 6)
        with self._aws() as (root, proxy):
            costs = self._race("aws-service", root, list(MODES), peers, rounds=1)
            self._faster("`compare`, aws-service", costs, 6)
            requests = []
            for command in ("plan", "compare"):
                before = proxy.requests
                once([self.binary, command], root)
                requests.append(proxy.requests - before)
        self._judge("`compare`, aws-service", "no more cloud requests than `plan`", f"{requests[1]} and {requests[0]}",
                    requests[1] <= requests[0])

    def save(self) -> None:
        heading("From a save to the new plan on screen", "Workspace", "Median ms", "Worst ms")
        for shape in SHAPES:
            times = self._saves(self._workspace(shape, 1000))
            line(f"1,000, {shape}", *milliseconds(times))
            if self.peers:
                reference = self.costs.get(f"1,000, {shape}: normal", {}).get(TERRAFORM)
                root = self._workspace(shape, 1000)
                reference = reference or typical([self._peer(TERRAFORM, root, ["normal"]) for _ in range(3)])
                ratio = reference.wall / statistics.median(times)
                self._judge(f"Save, 1,000, {shape}", "10x faster than a plan", f"{ratio:.0f}x", ratio >= 10)
        with self._aws() as (root, proxy):
            counts = []
            line("aws-service", *milliseconds(self._saves(root, lambda: counts.append(proxy.requests))))
            asked = proxy.requests - counts[0]
        self._judge("Save, aws-service", "no cloud request", str(asked), asked == 0)

    def keys(self) -> None:
        heading("The explorer at 10,000 instances", "Workspace", "First frame ms", "Key, median ms", "Key, worst ms",
                "While planning, median ms", "While planning, worst ms", "Idle CPU ms in 5 s", "Peak MiB")
        for shape in SHAPES:
            root, first = self._workspace(shape, 10_000), []
            for _ in range(5):
                with Explorer(self.binary, root) as screen:
                    first.append(screen.wait_for("mode NORMAL") - screen.started)
            with Explorer(self.binary, root) as screen:
                screen.wait_for(PLANNED)
                screen.settle(0.8)
                keys = []
                for key in KEYS:
                    keys.append(screen.press(key))
                    screen.settle(0.15)
                screen.settle(0.8)
                before = cpu_seconds(screen.process.pid)
                time.sleep(5)
                idle = max(0, cpu_seconds(screen.process.pid) - before)
                memory, busy = peak_mb(screen.process.pid), [screen.press("\x12")]
                for key in "jk" * 20:
                    time.sleep(0.05)
                    busy.append(screen.press(key))
            line(shape, milliseconds(first)[0], *milliseconds(keys), *milliseconds(busy), f"{idle * 1000:.1f}", f"{memory:.0f}")
            name, frame, worst = f"Explorer, 10,000, {shape}", statistics.median(first) * 1000, max(keys + busy) * 1000
            self._judge(name, "first frame in 50 ms", f"{frame:.0f} ms", frame <= 50)
            self._judge(name, "any key in 16 ms", f"{worst:.1f} ms", worst <= 16)
            self._judge(name, "idle under 0.1% of a core", f"{idle * 20:.2f}%", idle * 20 < 0.1)

    def latency(self) -> None:
        heading("aws-service with 100 ms on each request", "`-parallelism`", "Wall s", "Requests", "Most at once")
        with self._aws() as (root, _):
            once([self.binary, "plan"], root)  # Fills the caches.
        os.environ["CLOUD_LATENCY_MS"] = "100"
        for limit in (1, 4, 10, 20):
            with self._aws() as (root, proxy):
                cost = once([self.binary, "plan", f"-parallelism={limit}"], root)
            line(limit, f"{cost.wall:.2f}", proxy.requests, proxy.most_at_once)
            if limit == 10:
                self._judge("Slow cloud", "10 requests at once", str(proxy.most_at_once), proxy.most_at_once >= 10)
        del os.environ["CLOUD_LATENCY_MS"]

    def growth(self) -> None:
        commands = [["plan"], ["plan", "--json"], ["compare"], ["why"], ["trace"]]
        heading("CPU seconds at 2,500 and at 10,000", "Workspace", *(f"`{' '.join(it)}`" for it in commands))
        worst = 0.0
        for shape in growth.SHAPES:
            roots = [growth.write(shape, size, self._folder()) for size in (2500, 10_000)]
            pairs = [[once([self.binary, *it], root, may_fail=shape is growth.failures).cpu for root in roots] for it in commands]
            line(shape.__doc__, *(f"{small:.2f}, {large:.2f}" for small, large in pairs))
            worst = max(worst, *(large / max(small, 0.05) for small, large in pairs))
        self._judge("Four times the size", "under 8x the work (quadratic is 16x)", f"{worst:.1f}x at worst", worst < 8)

    def conclude(self) -> int:
        heading("Targets", "Work", "Target", "Measured", "Met")
        for *cells, is_met in self.verdicts:
            line(*cells, "yes" if is_met else "**no**")
        return int(not all(it[-1] for it in self.verdicts))

    def _judge(self, work: str, target: str, measured: str, is_met: bool) -> None:
        self.verdicts.append((work, target, measured, is_met))

    def _faster(self, work: str, costs: dict[str, Cost], times: int) -> None:
        if TERRAFORM in costs:
            ratio = costs[TERRAFORM].wall / costs[WARM].wall
            self._judge(work, f"{times}x faster", f"{ratio:.1f}x", ratio >= times)

    def _folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def _workspace(self, shape: str, size: int) -> Path:
        root = self.scratch / f"{shape}-{size}"
        if not root.exists():
            subprocess.run([DIFFERENTIAL / "lab/workspace", shape, str(size), root], check=True)
            once(["terraform", "init"], root)
        return root

    def _copy(self, root: Path) -> Path:
        copy = self._folder() / "root"
        subprocess.run(["cp", "-a", root, copy], check=True)
        return copy

    @contextlib.contextmanager
    def _aws(self) -> Iterator[tuple[Path, cloud.Proxy]]:
        case = aws_case()
        with case.replay() as proxy:
            yield self._copy(case.root), proxy

    def _small(self, shape: str) -> dict[str, Cost]:
        return self._race(f"1,000, {shape}", self._workspace(shape, 1000), ["normal"], list(self.peers), rounds=3)

    def _costs_heading(self, title: str) -> None:
        heading(title, "Workspace", "Tool", "Wall s", "CPU s", "Own MiB", "Largest MiB", "planscope is faster by")

    def _peer(self, peer: str, root: Path, modes: list[str], saves: bool = False) -> Cost:
        tool, env = PEERS[peer]
        flags = [[*MODES[mode], *([f"-out={self.scratch / mode}"] if saves else [])] for mode in modes]
        costs = [once([tool, "plan", "-no-color", "-lock=false", *it], root, **env) for it in flags]
        most = typical(costs)
        return Cost(sum(it.wall for it in costs), sum(it.cpu for it in costs), most.own_mb, most.largest_mb, b"")

    def _race(self, name: str, root: Path, modes: list[str], peers: list[str], rounds: int,
              is_slow: bool = False) -> dict[str, Cost]:
        """The tools take turns, so that a change in the machine's speed touches them all.

        A slow plan is made just once, so Terraform's timed run also saves the plan that ours is checked against.
        """
        command = [self.binary, "compare" if len(modes) > 1 else "plan"]
        roots = {peer: root for peer in peers}
        if "OpenTofu" in peers:
            roots["OpenTofu"] = self._copy(root)
            once(["tofu", "init"], roots["OpenTofu"])
        ours = json.loads(once([*command, "--json"], root).output)
        runs: dict[str, list[Cost]] = {tool: [] for tool in [*peers, COLD, WARM]}
        for _ in range(rounds):
            for peer in peers:
                runs[peer].append(self._peer(peer, roots[peer], modes, saves=is_slow and peer == TERRAFORM))
            runs[COLD].append(once(command, root, PLANSCOPE_CACHE_DIR=str(self._folder())))
            runs[WARM] += [once(command, root) for _ in range(3)]
        costs = self.costs[f"{name}: {' '.join(modes)}"] = {tool: typical(it) for tool, it in runs.items()}
        for tool, it in costs.items():
            ratio = f"{it.wall / costs[WARM].wall:.1f}x" if tool in peers else ""
            line(name, tool, f"{it.wall:.2f}", f"{it.cpu:.2f}", f"{it.own_mb:.0f}", f"{it.largest_mb:.0f}", ratio)
        if TERRAFORM in peers:
            if not is_slow:
                self._peer(TERRAFORM, root, modes, saves=True)
            for mode in modes:
                theirs = json.loads(once(["terraform", "show", "-json", str(self.scratch / mode)], root).output)
                if different := planjson.differences(theirs, ours[mode] if len(modes) > 1 else ours):
                    raise SystemExit(f"{name}: the {mode} plan is not Terraform's:\n" + "\n".join(different[:5]))
        return costs

    def _saves(self, root: Path, planned=lambda: None) -> list[float]:
        """Each save rewrites the largest file, with one more resource to create."""
        root = self._copy(root)
        file = max(root.glob("*.tf"), key=lambda it: it.stat().st_size)
        text, times = file.read_text(), []
        with Explorer(self.binary, root) as screen:
            screen.wait_for(PLANNED)
            screen.settle()
            planned()
            created = int(next(iter(re.findall(r"Instances +\+(\d+)", screen.text)), 0))
            for edit in range(1, 8):
                text += f'\nresource "terraform_data" "edit{edit}" {{}}\n'
                times.append(screen.save(file, text, rf"Instances +\+{created + edit} "))
                screen.settle()
        return times
