"""A random configuration that is applied, drifts, and is then edited as people edit: the edited one is planned."""
import itertools
import shlex
from random import Random

from .model import TYPES, Block, Module, Use, hcl

# Runs in the applied workspace. It sorts what it finds, so that the seed alone decides what happens.
DRIFT = """\
python3 - <<'PY'
import json, pathlib, random
rng = random.Random(SEED)
for file in sorted(pathlib.Path().glob("files/*")):
    if (roll := rng.random()) < 0.1:
        file.unlink()
    elif roll < 0.2:
        file.write_text("edited")
path = pathlib.Path("terraform.tfstate")
state = json.loads(path.read_text())
for resource in sorted(state["resources"], key=lambda it: (it.get("module", ""), it["type"], it["name"])):
    for instance in list(resource["instances"]) if resource["mode"] == "managed" else []:
        if (roll := rng.random()) < 0.04:
            instance["status"] = "tainted"
        elif roll < 0.08:
            resource["instances"].append({**instance, "deposed": "00000001"})
        elif roll < 0.09:
            instance["deposed"] = "00000002"
        elif roll < 0.12:
            resource["instances"].remove(instance)
path.write_text(json.dumps(state))
PY
"""
IGNORABLE = {
    "terraform_data": ["all", "[input]", "[triggers_replace]"],
    "null_resource": ["all", "[triggers]", '[triggers["a"]]', '[triggers["b"]]'],
    "local_file": ["all", "[content]", "[filename]"],
}


class History:
    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.serials = itertools.count()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def module(self, folder: str, depth: int) -> Module:
        module = Module(folder)
        for _ in range(self.rng.randint(*[(7, 11), (2, 4), (1, 2)][depth])):
            module.blocks.append(self.block(module, depth))
        module.outputs = {name: self.uses(module.blocks, 1, 2) for name in TYPES["module"][1]}
        return module

    def block(self, module: Module, depth: int) -> Block:
        """It refers only to the blocks before it, so there is no cycle."""
        serial, earlier = next(self.serials), module.blocks
        kind = self.rng.choices(list(TYPES), [5, 2, 3, 1.5, 2 if depth < 2 else 0])[0]
        block = Block(kind, f"b{serial}", serial, uses=self.uses(earlier, 0, 2))
        block.repeat = self.repeat(earlier)
        block.depends_on = [use.target for use in self.uses(earlier, 0, 1) if self.chance(0.3)]
        block.is_sensitive, block.through_local = self.chance(0.03), self.chance(0.2)
        if kind == "module":
            block.child = self.module(f"{module.folder}m{serial}/", depth + 1)
        if module.folder and self.chance(0.5):
            block.word = "${var.given}"
        if kind == "terraform_data" and self.chance(0.3):
            block.extra.append("triggers_replace = VALUE")
        if block.is_managed:
            block.triggered_by = [it for it in self.uses(earlier, 0, 1) if it.target.is_managed and self.chance(0.4)]
        block.lifecycle = self.lifecycle(block)
        return block

    def uses(self, blocks: list[Block], least: int, most: int) -> list[Use]:
        count = self.rng.randint(least, most) if blocks else 0
        return [Use(self.rng.choice(blocks), self.rng.randrange(12)) for _ in range(count)]

    def repeat(self, earlier: list[Block]) -> "int | list[str] | Block | None":
        keys = sorted(self.rng.sample("abc", self.rng.choice([0, 1, 2, 2, 3])))
        choices = [None, len(keys), keys, self.rng.choice(earlier) if earlier else None]
        return self.rng.choices(choices, [8, 6, 5, 1])[0]

    def lifecycle(self, block: Block) -> list[str]:
        rules = []
        if block.is_managed and self.chance(0.15):
            rules.append("create_before_destroy = true")
        if block.is_managed and self.chance(0.2):
            rules.append(f"ignore_changes = {self.rng.choice(IGNORABLE[block.type])}")
        if not block.child and self.chance(0.1):
            rules.append(hcl("postcondition", ['condition = self.id != ""', 'error_message = "No id."']))
        return rules

    def edit(self, module: Module, depth: int) -> None:
        edits = {
            self.reword: 20, self.resize: 14, self.rename: 7, self.remove: 6, self.rekey: 4, self.change_rules: 5,
            self.move_into_child: 3, self.toggle_sensitive: 2, self.protect: 0.5, lambda *_: None: 40,
        }
        for block in list(module.blocks):
            if block.child:
                self.edit(block.child, depth + 1)
        for block in list(module.blocks):
            self.rng.choices(list(edits), list(edits.values()))[0](module, block)
        while self.chance(0.35):
            module.blocks.append(block := self.block(module, depth))
            if not module.folder and block.type == "terraform_data" and block.keys() and self.chance(0.6):
                module.statements.append(hcl("import", [f"to = {block.address}{block.keys()[0]}", 'id = "found"']))
        if self.chance(0.2):
            condition = f'length({module.template("${var.tag}", self.uses(module.blocks, 1, 1))}) > 16'
            rule = hcl("assert", [f"condition = {condition}", 'error_message = "Too short."'])
            module.statements.append(hcl('check "long"', [rule]))

    def reword(self, _: Module, block: Block) -> None:
        block.word += "-v2"

    def resize(self, module: Module, block: Block) -> None:
        block.repeat = self.repeat(module.blocks[:module.blocks.index(block)])

    def change_rules(self, _: Module, block: Block) -> None:
        block.word += "-v2"
        block.lifecycle = self.lifecycle(block)

    def toggle_sensitive(self, _: Module, block: Block) -> None:
        block.is_sensitive = not block.is_sensitive

    def protect(self, _: Module, block: Block) -> None:
        block.lifecycle += ["prevent_destroy = true"] * block.is_managed

    def rename(self, module: Module, block: Block) -> None:
        for _ in range(self.rng.choice([1, 1, 2])):
            old = block.address
            block.name += "x"
            if (block.is_managed or block.child) and self.chance(0.85):
                module.statements.append(moved(old, block.address))
        if self.chance(0.4):
            self.resize(module, block)

    def rekey(self, module: Module, block: Block) -> None:
        old = block.keys()
        self.resize(module, block)
        if block.is_managed or block.child:
            gone, new = ([key for key in a if key not in b] for a, b in [(old, block.keys()), (block.keys(), old)])
            module.statements += [moved(block.address + a, block.address + b) for a, b in zip(gone, new)]

    def remove(self, module: Module, block: Block) -> None:
        module.blocks.remove(block)
        if (block.is_managed or block.child) and self.chance(0.4):
            rule = hcl("lifecycle", [f"destroy = {self.rng.choice(['true', 'false', 'false'])}"])
            module.statements.append(hcl("removed", [f"from = {block.address}", rule]))

    def move_into_child(self, module: Module, block: Block) -> None:
        calls = [it for it in module.blocks if it.child and it.keys()]
        if block.is_managed and calls:
            call = self.rng.choice(calls)
            module.blocks.remove(block)
            call.child.blocks.append(block)
            module.statements.append(moved(block.address, f"{call.address}{call.keys()[0]}.{block.address}"))

    def address(self, module: Module, whole: float) -> str | None:
        """A block or one of its instances, at any depth. `whole` is the chance of stopping at a block."""
        blocks = [it for it in module.blocks if (it.is_managed or it.child) and it.keys()]
        if not blocks:
            return None
        block = self.rng.choice(blocks)
        if self.chance(whole):
            return block.address
        instance = block.address + self.rng.choice(block.keys())
        inner = block.child and self.address(block.child, whole)
        return f"{instance}.{inner}" if inner else None if block.child else instance

    def target_beside_vanished(self, module: Module) -> str | None:
        """Takes an instance away from a module call, at any depth, and gives an address in one that is left."""
        calls = [it for it in module.blocks if can_lose_instance(it)]
        if not calls:
            return None
        call = self.rng.choice(calls)
        if isinstance(call.repeat, int):
            call.repeat = max(1, call.repeat - 1)
        elif isinstance(call.repeat, list):
            call.repeat = [*call.repeat[1:], "d"]
        instance = call.address + self.rng.choice(call.keys())
        inner = self.target_beside_vanished(call.child)
        if not inner and self.chance(0.7):
            inner = self.address(call.child, 0.5)
        return f"{instance}.{inner}" if inner else instance

    def target(self, root: Module) -> str | None:
        if self.chance(0.2):
            return self.address(root, 0.5)
        return self.target_beside_vanished(root) if self.chance(0.5) else None


def can_lose_instance(block: Block) -> bool:
    """Whether it is a module call that has an instance to lose and one to keep, or leads to such a call."""
    if not block.child or not block.keys():
        return False
    return isinstance(block.repeat, list) or len(block.keys()) > 1 or any(map(can_lose_instance, block.child.blocks))


def moved(old: str, new: str) -> str:
    return hcl("moved", [f"from = {old}", f"to = {new}"])


def case(rng: Random) -> tuple[list[str], dict[str, str]]:
    history = History(rng)
    root = history.module("", 0)
    files = {
        # Its entry in the lock file tells planscope which tool initialised the directory.
        "both/anchor.tf": 'resource "null_resource" "anchor" {}\n',
        **root.files("before"),
        "drift.sh": DRIFT.replace("SEED", str(rng.randrange(1 << 32))),
    }
    history.edit(root, 0)
    header = ["fails: any"]
    if history.chance(0.15) and (address := history.address(root, 0)):
        header += [f"args: {shlex.quote(f'-replace={address}')}", "modes: normal no-refresh"]
    elif address := history.target(root):
        header.append(f"args: {shlex.quote(f'-target={address}')}")
        # Terraform refuses a target that leaves out a move.
        for module in root.tree():
            module.statements = [it for it in module.statements if not it.startswith("moved")]
    return header, files | root.files("after")
