"""Random type constraints, each with a value of roughly its shape. Only Terraform has `convert`."""
from random import Random

from .expressions import expression, plan_of

PRIMITIVES = ["string", "number", "bool", "any"]
DEFAULTS = {"string": '"d"', "number": '"7"', "bool": "true", "any": "1", "list": "[]", "set": "[]", "map": "{}"}

# A primitive's name, or a constructor and its members.
Type = str | tuple[str, list["Type"]]


def random_type(rng: Random, depth: int) -> Type:
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(PRIMITIVES)
    kind = rng.choice(["list", "set", "map", "object", "object", "tuple"])
    return kind, [random_type(rng, depth - 1) for _ in range(2 if kind in ("object", "tuple") else 1)]


def type_text(rng: Random, type_: Type) -> str:
    if isinstance(type_, str):
        return type_
    kind, members = type_
    if kind == "object":
        return f"object({{ a = {attribute(rng, members[0])}, b = {attribute(rng, members[1])} }})"
    inner = ", ".join(type_text(rng, member) for member in members)
    return f"tuple([{inner}])" if kind == "tuple" else f"{kind}({inner})"


def attribute(rng: Random, type_: Type) -> str:
    text = type_text(rng, type_)
    default = DEFAULTS.get(type_ if isinstance(type_, str) else type_[0], "null")
    return rng.choice([text, f"optional({text})", f"optional({text}, {default})"])


def value(rng: Random, type_: Type) -> str:
    if isinstance(type_, str) or rng.random() < 0.1:
        return expression(rng, type_ if isinstance(type_, str) else "any", 0)
    kind, members = type_
    items = [value(rng, member) for member in members * (rng.randrange(3) if len(members) == 1 else 1)]
    if kind in ("map", "object"):
        text = "{ " + ", ".join(f"{key} = {item}" for key, item in zip("ab", items) if rng.random() < 0.85) + " }"
        return rng.choices([text, f"tomap({text})", f"sensitive({text})"], [16, 3, 1])[0]
    text = f"[{', '.join(items)}]"
    return rng.choices([text, f"tolist({text})", f"toset({text})", f"sensitive({text})"], [15, 2, 2, 1])[0]


def case(rng: Random) -> tuple[list[str], dict[str, str]]:
    def conversion() -> str:
        type_ = random_type(rng, rng.choice([1, 2, 2, 3]))
        return f"convert({value(rng, type_)}, {type_text(rng, type_)})"

    return plan_of(conversion)
