"""Workspaces that would show work growing with the square of their size. They need no plugin and no `init`."""
import json
from collections.abc import Callable
from pathlib import Path

PROVIDER = 'provider["terraform.io/builtin/terraform"]'
Workspace = tuple[str, str, list[dict]]  # the root module, ./cell, and the state's resources


def block(name: str, value: str, meta: str = "") -> str:
    return f'resource "terraform_data" "{name}" {{\n  {meta}\n  input = {value}\n}}\n'


def stored(name: str, values: dict, ty: object = "string", **module: str) -> dict:
    def instance(key: object, value: object) -> dict:
        typed = {"value": value, "type": ty}
        attributes = {"id": f"{name}-{key}", "input": typed, "output": typed, "triggers_replace": None}
        return {**({} if key is None else {"index_key": key}), "schema_version": 0, "attributes": attributes}
    return {**module, "mode": "managed", "type": "terraform_data", "name": name, "provider": PROVIDER,
            "instances": [instance(*pair) for pair in values.items()]}


def counted(name: str, n: int, prefix: str = "v") -> dict:
    return stored(name, {i: f"{prefix}{i}" for i in range(n)})


def cells(n: int, meta: str = "") -> str:
    return f'module "cell" {{\n  source = "./cell"\n  count = {n}\n  name = "v${{count.index}}"\n  {meta}\n}}\n'


def source(n: int) -> str:
    return block("a", '"v${count.index}"', f"count = {n}")


def splat(n: int) -> Workspace:
    """each instance indexes a splat of a large resource"""
    config = source(n) + block("b", "element(terraform_data.a[*].output, count.index)", f"count = {n}")
    return config, "", [counted("a", n), counted("b", n)]


def index(n: int) -> Workspace:
    """each instance indexes a large resource and takes its length"""
    value = '"${terraform_data.a[count.index].output}/${length(terraform_data.a)}"'
    return source(n) + block("b", value, f"count = {n}"), "", [counted("a", n), counted("b", n)]


def lookup(n: int) -> Workspace:
    """each instance looks into a large map"""
    config = "locals {\n  table = { for it in terraform_data.a : it.output => it.id }\n}\n"
    config += block("b", 'lookup(local.table, each.key, "")', "for_each = local.table")
    return source(n) + config, "", [counted("a", n)]


def chain(n: int) -> Workspace:
    """a chain of changed blocks"""
    config = "".join(block(f"r{i}", f"terraform_data.r{i - 1}.output" if i else '"new"') for i in range(n))
    return config, "", [stored(f"r{i}", {None: "old"}) for i in range(n)]


def modules(n: int) -> Workspace:
    """module instances, each of whose outputs a resource reads"""
    cell = block("a", "var.name") + 'output "id" {\n  value = terraform_data.a.id\n}\n'
    config = cells(n) + block("b", "module.cell[count.index].id", f"count = {n}")
    return config, cell, [stored("a", {None: "old"}, module=f"module.cell[{i}]") for i in range(n)]


def calls(n: int) -> Workspace:
    """module blocks"""
    config = "".join(f'module "m{i}" {{\n  source = "./cell"\n  name = "v{i}"\n}}\n' for i in range(n // 2))
    return config, block("a", "var.name"), [stored("a", {None: "old"}, module=f"module.m{i}") for i in range(n // 2)]


def moved(n: int) -> Workspace:
    """a `moved` block for each instance"""
    keys = json.dumps([f"v{i}" for i in range(n)])
    moves = (f'moved {{\n  from = terraform_data.a[{i}]\n  to = terraform_data.a["v{i}"]\n}}\n' for i in range(n))
    return block("a", "each.key", f"for_each = toset({keys})") + "".join(moves), "", [counted("a", n)]


def renamed(n: int) -> Workspace:
    """a `moved` block for each block"""
    moves = (f"moved {{\n  from = terraform_data.old{i}\n  to = terraform_data.r{i}\n}}\n" for i in range(n))
    config = "".join(block(f"r{i}", '"v"') for i in range(n)) + "".join(moves)
    return config, "", [stored(f"old{i}", {None: "v"}) for i in range(n)]


def imports(n: int) -> Workspace:
    """an `import` block for each block"""
    blocks = (block(f"r{i}", '"v"') + f'import {{\n  id = "i{i}"\n  to = terraform_data.r{i}\n}}\n' for i in range(n))
    return "".join(blocks), "", []


def removed(n: int) -> Workspace:
    """a `removed` block for each stored block"""
    blocks = (f"removed {{\n  from = terraform_data.r{i}\n  lifecycle {{\n    destroy = false\n  }}\n}}\n" for i in range(n))
    return "".join(blocks), "", [stored(f"r{i}", {None: "v"}) for i in range(n)]


def failures(n: int) -> Workspace:
    """every second module instance fails, and blocks a resource"""
    cell = block("a", '[var.name][tonumber(substr(var.name, 1, -1)) % 2]') + block("b", "terraform_data.a.id")
    return cells(n), cell, []


def sets(n: int) -> Workspace:
    """a large set, half of which changes"""
    new = json.dumps([f"v{i * 2}" for i in range(n)])
    old = stored("a", {None: sorted(f"v{i}" for i in range(n))}, ["set", "string"])
    return block("a", f"setunion(toset({new}), distinct({new}))"), "", [old]


def shifted(n: int) -> Workspace:
    """every instance takes its neighbour's value"""
    return block("a", '"v${count.index + 1}"', f"count = {n}"), "", [counted("a", n)]


def secrets(n: int) -> Workspace:
    """a secret for each instance"""
    config = block("a", 'sensitive("secret-${count.index}")', f"count = {n}")
    return config, "", [counted("a", n, "earlier-secret-")]


def ignored(n: int) -> Workspace:
    """`ignore_changes` hides a change in each instance"""
    return block("a", '"new"', f"count = {n}\n  lifecycle {{\n    ignore_changes = [input]\n  }}"), "", [counted("a", n)]


SHAPES = [splat, index, lookup, chain, modules, calls, moved, renamed, imports, removed, failures, sets, shifted,
          secrets, ignored]


def write(shape: Callable[[int], Workspace], size: int, root: Path) -> Path:
    config, cell, resources = shape(size)
    (root / "cell").mkdir(parents=True)
    (root / "main.tf").write_text(config)
    (root / "cell/main.tf").write_text('variable "name" {}\n' + cell)
    (root / "terraform.tfstate").write_text(json.dumps({"version": 4, "serial": 1, "resources": resources}))
    return root
