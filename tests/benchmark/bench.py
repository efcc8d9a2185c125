"""What the rows share: workspaces, clouds, the race against other tools, and the verdicts."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import cloud
import planjson
from case import Case
from measure import Cost, once, typical
from reference import prepare
from table import Table

DIFFERENTIAL = Path(cloud.__file__).parent
AWS_SERVICE = DIFFERENTIAL / "cases/aws-service.txtar"
# Of the null provider, with a state.
SHAPES = ["count", "modules", "blocks"]
# With no plugin: each instance uses one table of all the instances.
TABLE_SHAPES = ["passed", "decoded", "chosen"]
TERRAFORM, COLD, WARM = "Terraform", "planscope, cold", "planscope, warm"
PEERS = {
    TERRAFORM: ("terraform", {}),
    "With `TF_LOG_SDK=off`": ("terraform", {"TF_LOG_SDK": "off"}),
    "OpenTofu": ("tofu", {}),
}
MODES = {"normal": [], "refresh-only": ["-refresh-only"]}


class Bench:
    def __init__(self, binary: str, released: str | None, scratch: Path, is_alone: bool, is_quick: bool) -> None:
        self.binary, self.released, self.scratch, self.is_quick = binary, released, scratch, is_quick
        self.peers = [] if is_alone else [TERRAFORM] if is_quick else list(PEERS)
        # Terraform's normal plans, by workspace.
        self.terraform_plans: dict[Path, Cost] = {}
        self.targets = Table("Work", "Target", "Measured", "Met")
        self.has_missed = False
        os.environ["PLANSCOPE_CACHE_DIR"] = str(scratch / "cache")

    def judge(self, work: str, target: str, measured: str, is_met: bool) -> None:
        self.targets.add(work, target, measured, "yes" if is_met else "**no**")
        self.has_missed |= not is_met

    def judge_speed(self, work: str, costs: dict[str, Cost], times: int) -> None:
        if TERRAFORM in costs:
            ratio = costs[TERRAFORM].wall / costs[WARM].wall
            self.judge(work, f"{times}x Terraform", f"{ratio:.1f}x", ratio >= times)

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def workspace(self, shape: str, size: int) -> Path:
        root = self.scratch / f"{shape}-{size}"
        if not root.exists():
            subprocess.run([DIFFERENTIAL / "lab/workspace", shape, str(size), root], check=True)
            once(["terraform", "init"], root)
        return root

    def copy(self, root: Path) -> Path:
        copy = self.folder() / "root"
        subprocess.run(["cp", "-a", root, copy], check=True)
        return copy

    @contextlib.contextmanager
    def cloud(self, path: Path = AWS_SERVICE, latency_ms: int = 0) -> Iterator[tuple[Path, cloud.Proxy]]:
        """A copy of the case's workspace, with its cloud replayed."""
        case = Case.read(path)
        prepare(case)
        with mock.patch.dict(os.environ, CLOUD_LATENCY_MS=str(latency_ms)), case.replay() as proxy:
            yield self.copy(case.root), proxy

    def peer(self, peer: str, root: Path, modes: list[str], saves: bool = False) -> Cost:
        """One plan for each mode, added up."""
        tool, env = PEERS[peer]
        flags = [[*MODES[mode], *([f"-out={self.scratch / mode}"] if saves else [])] for mode in modes]
        costs = [once([tool, "plan", "-no-color", "-lock=false", *it], root, **env) for it in flags]
        most = typical(costs)
        most.wall, most.cpu = sum(it.wall for it in costs), sum(it.cpu for it in costs)
        return most

    def race(self, root: Path, modes: list[str], peers: list[str], rounds: int = 1) -> dict[str, Cost]:
        """The tools take turns, so that a change in the machine's speed touches them all.

        With one round, Terraform's timed run also saves the plan that ours is checked against.
        """
        rounds, warm_runs = (1, 1) if self.is_quick else (rounds, 3)
        command = [self.binary, "compare" if len(modes) > 1 else "plan"]
        roots = dict.fromkeys(peers, root)
        if "OpenTofu" in peers:
            roots["OpenTofu"] = self.copy(root)
            once(["tofu", "init"], roots["OpenTofu"])
        ours = json.loads(once([*command, "--json"], root).output)
        runs: dict[str, list[Cost]] = {tool: [] for tool in [*peers, COLD, WARM]}
        for _ in range(rounds):
            for peer in peers:
                runs[peer].append(self.peer(peer, roots[peer], modes, saves=rounds == 1 and peer == TERRAFORM))
            runs[COLD].append(once(command, root, PLANSCOPE_CACHE_DIR=str(self.folder())))
            runs[WARM] += [once(command, root) for _ in range(warm_runs)]
            # A run of under two seconds is repeated even so, since it is cheap and its time varies most.
            if self.is_quick and runs[WARM][0].wall < 2:
                runs[WARM] += [once(command, root) for _ in range(2)]
        costs = {tool: typical(it) for tool, it in runs.items()}
        if TERRAFORM in peers:
            if rounds > 1:
                self.peer(TERRAFORM, root, modes, saves=True)
            for mode in modes:
                self._check(root, mode, ours[mode] if len(modes) > 1 else ours)
            if modes == ["normal"]:
                self.terraform_plans[root] = costs[TERRAFORM]
        return costs

    def _check(self, root: Path, mode: str, ours: dict) -> None:
        theirs = json.loads(once(["terraform", "show", "-json", str(self.scratch / mode)], root).output)
        if different := planjson.differences(theirs, ours):
            raise SystemExit(f"{root.name}: the {mode} plan is not Terraform's:\n" + "\n".join(different[:5]))
