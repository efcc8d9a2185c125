"""The rows that time a command on a cloud that answers at once."""

import subprocess
from pathlib import Path

import growth as growing
from bench import COLD, MODES, SHAPES, TABLE_SHAPES, TERRAFORM, WARM, Bench
from measure import Cost, once, typical
from table import Table

NEW_RESOURCE = 'resource "terraform_data" "added" {}\n'


def cells(costs: dict[str, Cost], tools: list[str]) -> list[str]:
    return [f"{costs[it].wall:.2f} ({costs[it].own_mb:.0f})" if it in costs else "not run" for it in tools]


def small(bench: Bench) -> Table:
    tools = [*bench.peers, COLD, WARM]
    table = Table("1,000 instances", *tools)
    for shape in SHAPES + TABLE_SHAPES:
        # The peers are slow on the table shapes, and start no plugin whose log could be turned off.
        peers = [it for it in bench.peers if shape in SHAPES or it == TERRAFORM]
        costs = bench.race(bench.workspace(shape, 1000), ["normal"], peers, rounds=3 if shape in SHAPES else 1)
        table.add(shape, *cells(costs, tools))
        bench.judge_speed(f"`plan`, 1,000, {shape}", costs, 5)
    return table


def large(bench: Bench) -> Table:
    all_peers = [] if bench.is_quick else bench.peers
    tools = [*all_peers, COLD, WARM]
    released = ["The released planscope"] if bench.released else []
    table = Table("10,000 instances", *tools, *released, "Our CPU s", "The provider's CPU s", "The provider's MB")
    for shape in SHAPES:
        name, root = f"`plan`, 10,000, {shape}", bench.workspace(shape, 10_000)
        costs = bench.race(root, ["normal"], [it for it in all_peers if shape == "count" or it == TERRAFORM])
        costs.update({it: once([bench.released, "plan"], root) for it in released})
        ours = costs[WARM]
        shares = f"{ours.own_cpu:.1f}", f"{ours.cpu - ours.own_cpu:.1f}", f"{ours.largest_mb:.0f}"
        table.add(shape, *cells(costs, tools + released), *shares)
        bench.judge_speed(name, costs, 10)
        share = ours.own_cpu / ours.cpu
        bench.judge(name, "our share of the CPU at most 20%", f"{share:.0%}", share <= 0.2)
        tenth = typical([once([bench.binary, "plan"], bench.workspace(shape, 1000)) for _ in range(3)])
        grown = ours.wall / tenth.wall
        bench.judge(name, "at most 18x our time for 1,000", f"{grown:.1f}x", grown <= 18)
        memory = max(costs[COLD].own_mb, ours.own_mb)
        bench.judge(name, "under 150 MB", f"{memory:.0f} MB", memory < 150)
    return table


def tables(bench: Bench) -> Table:
    table = Table("Shape", "CPU s at 500", "CPU s at 5,000", "MB at 5,000")
    for shape in TABLE_SHAPES:
        roots = [bench.workspace(shape, size) for size in (500, 5000)]
        few, many = (typical([once([bench.binary, "plan"], root) for _ in range(5)]) for root in roots)
        table.add(shape, f"{few.own_cpu:.2f}", f"{many.own_cpu:.2f}", f"{many.own_mb:.0f}")
        name, grown = f"{shape}, from 500 to 5,000", many.own_cpu / few.own_cpu
        bench.judge(name, "at most 12x the CPU time", f"{grown:.1f}x", grown <= 12)
        bench.judge(name, "under 150 MB", f"{many.own_mb:.0f} MB", many.own_mb < 150)
    return table


def aws(bench: Bench) -> Table:
    tools = [*bench.peers, COLD, WARM]
    table = Table("Workspace", *tools)
    with bench.cloud() as (root, _):
        costs = bench.race(root, ["normal"], bench.peers)
    table.add("aws-service", *cells(costs, tools))
    bench.judge_speed("`plan`, aws-service", costs, 4)
    return table


def compare(bench: Bench) -> Table:
    peers = bench.peers[:1]
    table = Table("Normal and refresh-only", *(f"{it}, two plans" for it in peers), COLD, WARM)

    def measure(name: str, root: Path) -> None:
        costs = bench.race(root, list(MODES), peers)
        table.add(name, *(f"{it.wall:.2f}" for it in costs.values()))
        bench.judge_speed(f"`compare`, {name}", costs, 6)

    for shape in SHAPES:
        measure(f"1,000, {shape}", bench.workspace(shape, 1000))
    with bench.cloud() as (root, proxy):
        measure("aws-service", root)
        requests = []
        for command in ("plan", "compare"):
            before = proxy.requests
            once([bench.binary, command], root)
            requests.append(proxy.requests - before)
    target, measured = "no more cloud requests than `plan`", f"{requests[1]} and {requests[0]}"
    bench.judge("`compare`, aws-service", target, measured, requests[1] <= requests[0])
    return table


def review(bench: Bench) -> Table:
    table = Table("Workspace", "`plan`", "`review --base`")

    def measure(name: str, root: Path) -> None:
        """The branch adds a resource to what is committed."""
        (root / ".gitignore").write_text(".terraform\n*.tfstate*\n")
        author = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
        for words in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Base"]):
            subprocess.run(["git", *words], cwd=root, check=True, capture_output=True)
        (root / "added.tf").write_text(NEW_RESOURCE)
        commands = [[bench.binary, "plan"], [bench.binary, "review", "--base", "HEAD"]]
        rounds = [[once(it, root) for it in commands] for _ in range(3 if bench.is_quick else 7)]
        plan, reviewed = (typical(list(it)).wall for it in zip(*rounds, strict=True))
        table.add(name, f"{plan:.2f}", f"{reviewed:.2f}")
        ratio = reviewed / plan
        bench.judge(f"`review --base`, {name}", "at most 1.5x `plan`", f"{ratio:.2f}x", ratio <= 1.5)

    for shape in SHAPES:
        measure(f"1,000, {shape}", bench.copy(bench.workspace(shape, 1000)))
    with bench.cloud() as (root, _):
        measure("aws-service", root)
    return table


def growth(bench: Bench) -> Table:
    commands = [["plan"], ["plan", "--json"], ["compare"], ["why"], ["trace"]]
    sizes = (1250, 5000) if bench.is_quick else (2500, 10_000)
    table = Table(f"CPU s at {sizes[0]:,} and at {sizes[1]:,}", *(f"`{' '.join(it)}`" for it in commands))
    worst = 0.0
    for shape in growing.SHAPES:
        roots = [growing.write(shape, size, bench.folder()) for size in sizes]
        may_fail = shape is growing.failures
        pairs = [[once([bench.binary, *it], root, may_fail).own_cpu for root in roots] for it in commands]
        table.add(shape.__doc__, *(f"{few:.2f}, {many:.2f}" for few, many in pairs))
        worst = max(worst, *(many / max(few, 0.05) for few, many in pairs))
    bench.judge("Four times the size", "under 8x the work (quadratic is 16x)", f"{worst:.1f}x at worst", worst < 8)
    return table
