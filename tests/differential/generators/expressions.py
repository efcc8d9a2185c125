"""Random expressions over known, null, unknown and sensitive values, mostly well typed."""
import re
from collections.abc import Callable
from random import Random

PER_CASE = 200

PRELUDE = """\
# Its entry in the lock file tells planscope which tool initialised the directory.
resource "null_resource" "later" {}

resource "terraform_data" "later" {
  input = {
    number = 1
    bool   = true
    list   = tolist(["a"])
    set    = toset(["a"])
    map    = tomap({ a = "x" })
    object = { a = "x", b = 1 }
    tuple  = ["a", 1]
    rows   = tolist([{ a = "x", b = 1 }])
  }
}

locals {
  text    = terraform_data.later.id
  late    = terraform_data.later.output
  untyped = jsondecode(local.text)
}
"""

# In a form, <kind> stands for a smaller expression of that kind.
LEAVES = {
    "string": ['"a"', '"b"', '"ab-c"', '""', '"1"', '"true"', '"é x"', '"a,b"'],
    "number": ["0", "1", "1", "2", "3", "10", "(-1)", "0.5", "1.1"],
    "bool": ["true", "false"],
    "sequence": ["[]", '["a", "b"]', "[2, 1, 2]", '["a", 1]', 'tolist(["b", "a"])', "toset([10, 9])",
                 'toset(["a", "b"])', "tolist([])", 'compact([""])', '[{ a = 1 }, { a = "x", b = true }]'],
    "mapping": ["{}", "{ a = 1 }", '{ a = "x", b = 2 }', 'tomap({ a = "x", b = "y" })', "tomap({})",
                "{ a = { b = 1 } }", "{ a = [1], b = [] }", "{ a = null }"],
}
ODD_LEAVES = {
    "string": ["local.text", '"a-${local.text}"', "tostring(null)", 'sensitive("a")', "sensitive(local.text)"],
    "number": ["local.late.number", "length(local.late.list)", "tonumber(null)", "sensitive(1)"],
    "bool": ["local.late.bool", '(local.text == "a")', "tobool(null)", "sensitive(true)"],
    "sequence": ["local.late.list", "local.late.set", "local.late.tuple", "local.late.rows", 'sensitive(["a"])',
                 'toset(["a", local.text])', '["a", local.text]', '(true ? null : tolist(["a"]))'],
    "mapping": ["local.late.map", "local.late.object", 'sensitive({ a = "x" })', "{ a = local.text }",
                "(true ? null : { a = 1 })"],
}
FORMS = {
    "string": [
        '"x${<string>}"', '"${<number>}-${<bool>}"', '"%{if <bool>}y%{else}${<string>}%{endif}"',
        '"%{for k, v in <sequence>}${k}=${v};%{endfor}"', "upper(<string>)", "tostring(<any>)", "jsonencode(<any>)",
        'join("-", <sequence>)', 'format("%s/%v", <string>, <any>)', "coalesce(<string>, <string>)",
        'replace(<string>, "a", <string>)', "substr(<string>, <number>, <number>)", "trimspace(<string>)",
    ],
    "number": [
        "(<number> + <number>)", "(<number> - <number>)", "(<number> * <number>)", "(<number> / 3)", "(<number> % 2)",
        "(-<number>)", "length(<sequence>)", "length(<any>)", "max(<sequence>...)", "min(<number>, <number>)",
        "tonumber(<string>)", "floor(<number>)", "sum(<sequence>)", "index(<sequence>, <any>)",
    ],
    "bool": [
        "(<bool> && <bool>)", "(<bool> || <bool>)", "(!<bool>)", "(<number> < <number>)", "(<number> >= <number>)",
        "(<any> == <any>)", "(<any> != null)", "(<string> == <string>)", "(<sequence> == <sequence>)",
        "(<mapping> != <mapping>)", "can(<any>)", "contains(<sequence>, <any>)", 'startswith(<string>, "a")',
        "alltrue([<bool>, <bool>])", "anytrue(<sequence>)", "[for v in [<sequence>] : v == tolist(v)][0]",
        "[for v in [<mapping>] : v == tomap(v)][0]",
    ],
    "sequence": [
        "[<any>]", "[<any>, <any>]", "[<string>, <string>]", "[<mapping>, <mapping>]", "[<sequence>, <sequence>]",
        "tolist(<sequence>)", "toset(<sequence>)", "<any>[*]", "<sequence>[*].a", "[for k, v in <sequence> : [k, v]]",
        "[for v in <mapping> : v if <bool>]", "[for v in <sequence> : <any> if v != <any>]", "keys(<mapping>)",
        "values(<mapping>)", "concat(<sequence>, <sequence>)", "flatten([<sequence>, <any>])", "distinct(<sequence>)",
        "compact(<sequence>)", "reverse(<sequence>)", "sort(<sequence>)", "slice(<sequence>, 0, <number>)",
        "setunion(<sequence>, <sequence>)", "setsubtract(<sequence>, <sequence>)", 'split(",", <string>)',
        "setproduct(<sequence>, <sequence>)", "coalescelist(<sequence>, <sequence>)",
    ],
    "mapping": [
        "{ a = <any> }", "{ a = <any>, b = <any> }", "{ a = <sequence>, b = <sequence> }", "{ (<string>) = <any> }",
        "tomap(<mapping>)", "merge(<mapping>, <mapping>)", "merge(<sequence>...)", "zipmap(<sequence>, <sequence>)",
        "{ for k, v in <mapping> : k => [v] if <bool> }", "{ for k, v in <sequence> : v => k }",
        "{ for v in <sequence> : <string> => v... }",
    ],
}
# These suit every kind: <same> is the kind that was asked for.
COMMON_FORMS = [
    "(<bool> ? <same> : <same>)", "(<bool> ? <same> : <same>)", "(<bool> ? <same> : <any>)", "try(<same>, <same>)",
    "<sequence>[<number>]", "<mapping>[<string>]", "<mapping>.a", "lookup(<mapping>, <string>, <same>)",
    "element(<sequence>, <number>)", "one(<sequence>)", "coalesce(<same>, <same>)", "sensitive(<same>)",
    "nonsensitive(<same>)", "tolist([<same>, <same>])[0]", "tomap({ a = <same>, b = <same> }).a",
]


def expression(rng: Random, kind: str, depth: int) -> str:
    if kind == "any" or rng.random() < 0.04:
        kind = rng.choice(list(LEAVES))
    if depth == 0:
        leaves = rng.choices([LEAVES[kind], ODD_LEAVES[kind], ["null", "local.untyped"]], [70, 24, 6])[0]
        return rng.choice(leaves)

    def fill(hole: re.Match) -> str:
        inner = expression(rng, kind if hole[1] == "same" else hole[1], rng.randrange(depth))
        takes_steps = hole.string[hole.end():].startswith(("[", ".a"))
        return f"({inner})" if takes_steps else inner

    return re.sub(r"<(\w+)>", fill, rng.choice(FORMS[kind] if rng.random() < 0.7 else COMMON_FORMS))


def case(rng: Random) -> tuple[list[str], dict[str, str]]:
    return plan_of(lambda: expression(rng, "any", rng.choice([1, 2, 2, 3])))


def plan_of(make: Callable[[], str]) -> tuple[list[str], dict[str, str]]:
    """Each expression is a resource's input, where the plan shows its unknown and sensitive parts.

    One that fails gives [] instead. A plain `try` would not do: it hides all of a value that is partly unknown.
    """
    blocks = [PRELUDE]
    for number in range(PER_CASE):
        text = make()
        value = f"[for _ in [1] :\n    {text}\n  if can([for _ in [{text}] : 1])]"
        blocks.append(f'resource "terraform_data" "e{number}" {{\n  input = {value}\n}}\n')
    return ["modes: normal"], {"after/main.tf": "\n".join(blocks)}
