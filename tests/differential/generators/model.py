"""A configuration as data, and how it is written out. References follow their target through renames and edits."""
import json
from dataclasses import dataclass, field

# By type: its arguments, with VALUE and FILE to be filled in, and the attributes that others may read.
TYPES = {
    "terraform_data": ({"input": "VALUE"}, ["id", "input", "output"]),
    "null_resource": ({"triggers": '{ a = VALUE, b = "fixed" }'}, ["id", 'triggers["a"]']),
    "local_file": ({"filename": "FILE", "content": "VALUE"}, ["id", "content", "filename"]),
    "data.local_file": ({"filename": 'substr("anchor.tf${VALUE}", 0, 9)'}, ["id", "filename"]),
    "module": ({"source": "SOURCE", "tag": "TAG", "given": "VALUE"}, ["first", "second"]),
}


@dataclass(eq=False)
class Use:
    """A read of another block. `form` picks among the attributes and the ways to gather instances."""

    target: "Block"
    form: int

    def text(self) -> str:
        address, attributes = self.target.address, TYPES[self.target.type][1]
        attribute = attributes[self.form % len(attributes)]
        if self.target.repeat is None:
            return f"{address}.{attribute}"
        key = 0 if self.target.is_counted else '"a"'
        forms = [
            f'join(",", [for it in {address} : it.{attribute}])',
            f'try({address}[{key}].{attribute}, "none")',
            f'join(",", {address if self.target.is_counted else f"values({address})"}[*].{attribute})',
            f'"n${{length({address})}}"',
        ]
        return forms[self.form // len(attributes) % len(forms)]


@dataclass(eq=False)
class Block:
    """A resource, data source or module call."""

    type: str
    name: str
    serial: int
    word: str = "v1"
    # A count, for_each keys, or another block, with as many instances as it has.
    repeat: "int | list[str] | Block | None" = None
    uses: list[Use] = field(default_factory=list)
    depends_on: list["Block"] = field(default_factory=list)
    triggered_by: list[Use] = field(default_factory=list)
    lifecycle: list[str] = field(default_factory=list)
    extra: list[str] = field(default_factory=list)
    is_sensitive: bool = False
    through_local: bool = False
    child: "Module | None" = None

    @property
    def address(self) -> str:
        return f"{self.type}.{self.name}"

    @property
    def is_managed(self) -> bool:
        return self.type != "module" and not self.type.startswith("data.")

    @property
    def is_counted(self) -> bool:
        return isinstance(self.repeat, (int, Block))

    def keys(self) -> list[str]:
        """The instance keys that can be told without planning, as written after the address."""
        if isinstance(self.repeat, int):
            return [f"[{index}]" for index in range(self.repeat)]
        if isinstance(self.repeat, list):
            return [f'["{key}"]' for key in self.repeat]
        return [] if self.repeat else [""]


@dataclass(eq=False)
class Module:
    folder: str
    blocks: list[Block] = field(default_factory=list)
    outputs: dict[str, list[Use]] = field(default_factory=dict)
    # Finished top-level blocks: moved, removed, import and check.
    statements: list[str] = field(default_factory=list)

    def tree(self) -> list["Module"]:
        return [self, *(inner for block in self.blocks if block.child for inner in block.child.tree())]

    def files(self, prefix: str) -> dict[str, str]:
        return {f"{prefix}/{module.folder}main.tf": module.text() for module in self.tree()}

    def text(self) -> str:
        parts = [hcl(f'variable "{name}"', ['default = "root"']) for name in ("tag", "given")]
        parts += [self.block_text(block) for block in self.blocks]
        for name, uses in self.outputs.items():
            is_secret = not self.folder and any(it.is_sensitive for module in self.tree() for it in module.blocks)
            parts.append(hcl(f'output "{name}"', [f"value = {self.template(name, uses)}", *["sensitive = true"] * is_secret]))
        return "\n".join(parts + self.statements)

    def template(self, word: str, uses: list[Use]) -> str:
        return '"' + "/".join([word, *(f"${{{use.text()}}}" for use in uses if use.target in self.blocks)]) + '"'

    def block_text(self, block: Block) -> str:
        lines, key = [], ""
        if isinstance(block.repeat, list):
            lines, key = [f"for_each = toset({json.dumps(block.repeat)})"], "${each.key}"
        elif block.repeat is not None:
            lines, key = [f"count = {self.count(block.repeat)}"], "${count.index}"
        value, local = self.template(block.word, block.uses), ""
        if block.is_sensitive:
            value = f"sensitive({value})"
        if block.through_local:
            value, local = f"local.l{block.serial}", hcl("locals", [f"l{block.serial} = {value}"])
        tag = f"${{var.tag}}-{block.serial}{key}"
        holes = {"VALUE": value, "FILE": f'"files/{tag}"', "TAG": f'"{tag}"', "SOURCE": f'"./m{block.serial}"'}
        for name, argument in TYPES[block.type][0].items():
            hole = next(hole for hole in holes if hole in argument)
            lines.append(f"{name} = {argument.replace(hole, holes[hole])}")
        lines += [line.replace("VALUE", value) for line in block.extra]
        if needed := [it.address for it in block.depends_on if it in self.blocks]:
            lines.append(f"depends_on = [{', '.join(needed)}]")
        if rules := block.lifecycle + self.triggers(block):
            lines += hcl("lifecycle", rules).splitlines()
        kind = "resource" if block.is_managed else block.type.split(".")[0]
        labels = [block.name] if block.child else [block.type.removeprefix("data."), block.name]
        return local + hcl(" ".join([kind, *map(json.dumps, labels)]), lines)

    def count(self, repeat: "int | Block") -> str:
        if isinstance(repeat, int):
            return str(repeat)
        return f"length({repeat.address})" if repeat in self.blocks and repeat.repeat is not None else "1"

    def triggers(self, block: Block) -> list[str]:
        named = []
        for use in block.triggered_by:
            if use.target in self.blocks and (keys := use.target.keys()):
                instance = use.target.address + keys[use.form % len(keys)]
                named.append([use.target.address, instance, f"{instance}.id"][use.form % 3])
        return [f"replace_triggered_by = [{', '.join(named)}]"] if named else []


def hcl(header: str, lines: list[str]) -> str:
    return header + " {\n" + "".join(f"  {part}\n" for line in lines for part in line.splitlines()) + "}\n"
