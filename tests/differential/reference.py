"""What the real tool makes of a case: its workspace, and a plan for each mode. Both are computed once and kept."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cloud
from case import FLAGS, Case

ANSWERS = "answers.json"


class BrokenCase(Exception):
    """The case itself is wrong: the tool did not do what its header says."""


def prepare(case: Case) -> dict[str, dict]:
    """The plans of the case's tool, by mode. Afterwards `case.root` holds the workspace that it planned."""
    answers = case.home / ANSWERS
    case.home.parent.mkdir(parents=True, exist_ok=True)
    # Runs from several checkouts share the folder.
    with open(f"{case.home}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not answers.exists():
            unfinished = answers.with_suffix(".new")
            computed = compute(case)
            unfinished.write_text(json.dumps(computed, indent=1))
            unfinished.rename(answers)
        return json.loads(answers.read_text())


def compute(case: Case) -> dict[str, dict]:
    shutil.rmtree(case.home, ignore_errors=True)
    case.root.mkdir(parents=True)
    with cloud.live() if "cloud" in case.header else contextlib.nullcontext() as proxy:
        build_history(case)
        if proxy:
            proxy.answers.clear()
        plans = reference_plans(case.tool, case, case.root)
        if proxy:
            (case.home / "cloud.json").write_text(json.dumps(proxy.answers))
    failing = case.modes if case.words("fails") == ["all"] else case.words("fails")
    for mode, plan in plans.items():
        if failing != ["any"] and bool(plan.get("errored")) != (mode in failing):
            summaries = [diagnostic["summary"] for diagnostic in plan["diagnostics"]]
            outcome = f"failed with {summaries}" if plan.get("errored") else "planned it"
            raise BrokenCase(f"'fails:' is wrong for {mode}: {case.tool} {outcome}")
    return plans


def build_history(case: Case) -> None:
    """Applies before/, lets drift.sh change the world, then swaps in after/."""

    def step(*command: str) -> None:
        done = run(list(command), case.root, {**os.environ, "CASE": case.name})
        if done.returncode:
            raise BrokenCase(f"{command[0]} {command[1]} failed: {done.stderr[-1500:]}")

    case.lay_out("both/")
    if "setup.sh" in case.files:
        step("bash", "-euc", case.files["setup.sh"])
    before = case.lay_out("before/")
    if before:
        step(case.tool, "init", "-no-color")
        step(case.tool, "apply", "-auto-approve", "-no-color")
    if "drift.sh" in case.files:
        step("bash", "-euc", case.files["drift.sh"])
    if any(name.startswith("after/") for name in case.files):
        for path in before:
            path.unlink()
        case.lay_out("after/")


def reference_plans(tool: str, case: Case, root: Path) -> dict[str, dict]:
    """Each mode's whole plan as `tool show -json` prints it, with `diagnostics` added as planscope adds them.

    A failed plan has only `errored` and `diagnostics`.
    """
    init = run([tool, "init", "-no-color"], root, case.env)
    plans = {}
    for mode in case.modes:
        with tempfile.NamedTemporaryFile() as saved:
            flags = ["-json", "-no-color", "-lock=false", f"-out={saved.name}", *FLAGS[mode], *case.words("args")]
            done = init if init.returncode else run([tool, "plan", *flags], root, case.env)
            if done.returncode:
                plan = {"errored": True}
            else:
                plan = json.loads(run([tool, "show", "-json", saved.name], root, case.env).stdout)
            plans[mode] = {**plan, "diagnostics": list(diagnostics(done))}
    return plans


def diagnostics(done: subprocess.CompletedProcess[str]) -> Iterator[dict]:
    """Those of `plan -json`, then those printed as text, as by `init` or for a bad flag."""
    for line in done.stdout.split("\n"):
        if line.startswith('{"@level"') and (diagnostic := json.loads(line).get("diagnostic")):
            yield diagnostic
    paragraph = r"^(Error|Warning): ([^\n]*)(.*?)(?=^Error: |^Warning: |\Z)"
    for severity, summary, body in re.findall(paragraph, f"{done.stdout}\n{done.stderr}", re.M | re.S):
        diagnostic = {"severity": severity.lower(), "summary": summary, "detail": body.strip()}
        if place := re.search(r"^  on (\S+) line (\d+)", body, re.M):
            diagnostic["range"] = {"filename": place[1], "start": {"line": int(place[2])}}
        yield diagnostic


@contextlib.contextmanager
def opened(case: Case, live: bool) -> Iterator[Path]:
    """A scratch directory holding the case, its cloud replayed or, if live, built anew in moto."""
    if live:
        with tempfile.TemporaryDirectory() as folder, cloud.live():
            fresh = replace(case, home=Path(folder))
            fresh.root.mkdir()
            build_history(fresh)
            run([case.tool, "init"], fresh.root, fresh.env)
            yield fresh.root
    else:
        prepare(case)
        with case.replay(), copy_of(case) as root:
            yield root


@contextlib.contextmanager
def copy_of(case: Case) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(shutil.copytree(case.root, Path(folder, "root"), symlinks=True))


def run(command: list[str], cwd: Path, env: dict[str, str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, cwd=cwd, env=env, capture_output=True, errors="replace", stdin=subprocess.DEVNULL, timeout=900
    )
