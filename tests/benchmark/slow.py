"""The rows that make the cloud slow, as a real one is."""

from pathlib import Path

from bench import TERRAFORM, Bench
from explorer import PLANNED, Explorer
from measure import once
from table import Table

SLOW_CLOUD = Path(__file__).with_name("aws-slow-cloud.txtar")
EDITED = "aws_cloudwatch_log_group.service[400]"
# The rows of the edited object and of the orphan, and the same once their refresh flags say that they have been read.
CHANGED = [r"~ .*\[400\]", r"- .*\[499\]"]
CONFIRMED = [rf"{row}[^│]*● ●" for row in CHANGED]


def slow(bench: Bench) -> Table:
    table = Table("500 objects, 200 ms a request", "Seconds", "Requests")
    reference = bench.released or bench.binary
    with bench.cloud(SLOW_CLOUD) as (root, _):
        # This fills the cache of schemas.
        for binary in {bench.binary, reference}:
            once([binary, "plan", "-refresh=false"], root)
    with bench.cloud(SLOW_CLOUD, latency_ms=200) as (root, proxy):

        def add(name: str, seconds: float) -> tuple[float, int]:
            """With the requests since the last line."""
            requests, proxy.requests = proxy.requests, 0
            table.add(name, f"{seconds:.2f}", requests)
            return seconds, requests

        terraform = add("`terraform plan`", bench.peer(TERRAFORM, root, ["normal"]).wall)[0] if bench.peers else None
        name = "The released `planscope plan`" if bench.released else "`planscope plan`"
        plan, plan_requests = add(name, once([reference, "plan"], root).wall)
        with Explorer(bench.binary, root) as screen:
            first = screen.wait_for(*CHANGED) - screen.started
            table.add("The explorer: first rows", f"{first:.2f}", proxy.requests)
            confirmed = screen.wait_for(*CONFIRMED) - screen.started
            table.add("The explorer: its changes confirmed by their reads", f"{confirmed:.2f}", proxy.requests)
            finished = screen.wait_for(PLANNED, r"\[77\]") - screen.started
            screen.settle()
        _, requests = add("The explorer: the finished plan", finished)
        _, why_requests = add("`why` on one object", once([bench.binary, "why", EDITED], root).wall)
    if terraform:
        for work, seconds, times in (("first rows", first, 15), ("changes confirmed", confirmed, 10)):
            ratio = terraform / seconds
            bench.judge(f"Slow cloud, {work}", f"{times}x sooner than Terraform", f"{ratio:.1f}x", ratio >= times)
    work = "Slow cloud, the finished plan"
    # Two runs of one command differ by about this much.
    bench.judge(work, f"no later than {name.lower()}, within 1%", f"{finished / plan:.3f}x", finished <= plan * 1.01)
    bench.judge(work, "no more requests", f"{requests} and {plan_requests}", requests <= plan_requests)
    bench.judge("Slow cloud, `why` on one object", "at most 10 requests", str(why_requests), why_requests <= 10)
    return table


def latency(bench: Bench) -> Table:
    table = Table("`-parallelism`", "Seconds", "Requests", "Most at once")
    with bench.cloud() as (root, _):
        # This fills the cache of schemas.
        once([bench.binary, "plan"], root)
    for limit in (1, 4, 10, 20):
        with bench.cloud(latency_ms=100) as (root, proxy):
            cost = once([bench.binary, "plan", f"-parallelism={limit}"], root)
        table.add(limit, f"{cost.wall:.2f}", proxy.requests, proxy.most_at_once)
        if limit == 10:
            bench.judge("Slow aws-service", "10 requests at once", str(proxy.most_at_once), proxy.most_at_once >= 10)
    return table
