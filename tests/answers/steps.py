"""The steps of a case's `-- expect --` section: commands, and what their output must and must not hold."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

WORDS = Path(__file__).resolve().with_name("words.sh")


@dataclass
class Step:
    command: str
    wanted: list[str] = field(default_factory=list)
    unwanted: list[str] = field(default_factory=list)
    status: int | None = None

    def faults(self, output: str, status: int) -> list[str]:
        faults = [f"lacks /{pattern}/" for pattern in self.wanted if not re.search(pattern, output, re.M)]
        faults += [f"holds /{pattern}/" for pattern in self.unwanted if re.search(pattern, output, re.M)]
        if self.status not in (None, status):
            faults.append(f"status {status}, not {self.status}")
        return faults


def parse(section: str) -> list[Step]:
    steps: list[Step] = []
    for line in section.splitlines():
        match line[:1], line[2:]:
            case "$", command:
                steps.append(Step(command))
            case ">", more:
                steps[-1].command += "\n" + more
            case "+", pattern:
                steps[-1].wanted.append(pattern)
            case "-", pattern:
                steps[-1].unwanted.append(pattern)
            case "=", status:
                steps[-1].status = int(status)
            case (("#" | ""), _):
                pass
            case _:
                raise ValueError(f"not a step: {line}")
    if not steps:
        raise ValueError("the case has no steps")
    return steps


def run(steps: list[Step], root: Path, env: dict[str, str], binary: str, *, verbose: bool, stop_early: bool) -> bool:
    """Runs the steps in turn in `root`, prints those that fail, and returns whether all passed."""
    passed = True
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "planscope").symlink_to(binary)
        env = {**env, "PATH": f"{scratch}{os.pathsep}{env['PATH']}", "NO_COLOR": "1", "COLUMNS": "400"}
        env |= dict.fromkeys(["SCRATCH", "XDG_STATE_HOME", "XDG_CONFIG_HOME"], scratch)
        for step in steps:
            done = subprocess.run(
                ["bash", "-c", f". '{WORDS}'\n{step.command}"],
                cwd=root,
                env=env,
                timeout=600,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            output = done.stdout.decode(errors="replace")
            faults = step.faults(output, done.returncode)
            if faults or verbose:
                print(f"    $ {step.command}", *faults, sep="\n        ")
            if verbose:
                print(re.sub(r"^", "        | ", output[:3000].rstrip(), flags=re.M))
            passed &= not faults
            if faults and stop_early:
                break
    return passed
