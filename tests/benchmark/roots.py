"""A repository of fifty small roots, with the module that they share edited."""

import json
import shutil
from pathlib import Path

import planjson
from bench import TERRAFORM, Bench
from measure import once, typical
from table import Table

ROOTS = 50
MODULE = """variable "parent" {}

resource "null_resource" "part" {
  count    = 5
  triggers = { parent = var.parent, release = "1" }
}

output "id" { value = null_resource.part[0].id }
"""
NETWORK = """module "parts" {
  source = "../modules/parts"
  parent = "none"
}

output "id" { value = module.parts.id }
"""
APP = """data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "../network/terraform.tfstate" }
}

module "parts" {
  source = "../modules/parts"
  parent = "app"
}

resource "null_resource" "server" {
  triggers = { network = data.terraform_remote_state.network.outputs.id }
}
"""


def repository(top: Path) -> list[Path]:
    """One network and the apps that read it, applied and committed. Then the module is edited."""
    for name, text in {"modules/parts": MODULE, "network": NETWORK, "app-1": APP}.items():
        (top / name).mkdir(parents=True)
        (top / name / "main.tf").write_text(text)
    all_roots = [top / "network", *(top / f"app-{number}" for number in range(1, ROOTS))]
    for root in all_roots[:2]:
        once(["terraform", "init"], root)
        once(["terraform", "apply", "-auto-approve"], root)
    for root in all_roots[2:]:
        shutil.copytree(all_roots[1], root, symlinks=True)
    (top / ".gitignore").write_text(".terraform/\n*.tfstate*\n")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-b", "main"], ["add", "-A"], [*identity, "commit", "-m", "Roots"]):
        once(["git", *command], top)
    (top / "modules/parts/main.tf").write_text(MODULE.replace('"1"', '"2"'))
    return all_roots


def check(bench: Bench, top: Path, app: Path) -> None:
    """An app's own plan must be Terraform's, and every app's server must follow the network."""

    def planned(*flags: str) -> dict[str, dict]:
        output = once([bench.binary, "stack", "--json", *flags], top).output
        return {it["path"]: it for it in json.loads(output)["roots"]}

    saved = str(bench.scratch / "app-plan")
    once(["terraform", "plan", f"-out={saved}"], app)
    theirs = json.loads(once(["terraform", "show", "-json", saved], app).output)
    if different := planjson.differences(theirs, planned("--own-plans")[app.name]["plan"]):
        raise SystemExit(f"{app.name}: the plan is not Terraform's:\n" + "\n".join(different[:5]))
    follows = [{"address": "null_resource.server", "roots": ["network"]}]
    if sum(it["follows"] == follows for it in planned("--base", "main").values()) != ROOTS - 1:
        raise SystemExit("not every app's server follows the network")


def roots(bench: Bench) -> Table:
    top = bench.folder()
    all_roots = repository(top)
    check(bench, top, all_roots[1])
    table, theirs = Table("Fifty roots", "Seconds", "CPU seconds", "Own MB"), None
    if TERRAFORM in bench.peers:
        costs = [bench.peer(TERRAFORM, root, ["normal"]) for root in all_roots]
        theirs, cpu = sum(it.wall for it in costs), sum(it.cpu for it in costs)
        table.add("Terraform in each, in turn", f"{theirs:.2f}", f"{cpu:.2f}", f"{typical(costs).own_mb:.0f}")
    for flags in ([], ["--base", "main"]):
        name = " ".join(["stack", *flags])
        ours = typical([once([bench.binary, "stack", *flags], top) for _ in range(1 if bench.is_quick else 3)])
        table.add(f"`planscope {name}`", f"{ours.wall:.2f}", f"{ours.cpu:.2f}", f"{ours.own_mb:.0f}")
        work = f"`{name}`, fifty roots"
        bench.judge(work, "under 300 MB", f"{ours.own_mb:.0f} MB", ours.own_mb < 300)
        if theirs:
            bench.judge(work, "3x Terraform", f"{theirs / ours.wall:.1f}x", theirs > 3 * ours.wall)
    return table
