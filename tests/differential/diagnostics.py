"""What must agree between the errors and warnings of two plans."""

from collections.abc import Iterator
from typing import NamedTuple

# `init` prints this as an error of its own, before the errors that it means.
INIT_PREAMBLE = "Terraform encountered problems during initialisation"


class Message(NamedTuple):
    summary: str
    # `file:line`, or empty.
    place: str

    def __str__(self) -> str:
        return f"{self.summary} (at {self.place})" if self.place else self.summary

    def stands_for(self, expected: "Message") -> bool:
        """planscope may give a place where the tool gives none."""
        return self.summary == expected.summary and expected.place in ("", self.place)


def differences(expected: dict, actual: dict, says: str) -> Iterator[str]:
    """Both plans must fail or neither, with the same errors and warnings. Details are planscope's own."""
    failed = bool(expected.get("errored"))
    if failed != bool(actual.get("errored")):
        yield "planned, but should fail" if failed else "failed, but should plan"
    for severity in ("error", "warning"):
        theirs, ours = messages(expected, severity), messages(actual, severity)
        for wanted in theirs:
            if not any(given.stands_for(wanted) for given in ours):
                yield f"missing {severity}: {wanted}"
        # The tool stops at the first stage that fails. planscope goes on, and reports what it then finds as warnings.
        if failed and severity == "warning":
            continue
        for given in ours:
            if not any(given.stands_for(wanted) for wanted in theirs):
                yield f"extra {severity}: {given}"
    if says and failed and not any(says in error.summary for error in messages(expected, "error")):
        yield f"'says:' is wrong: no error of the tool holds {says!r}"


def messages(plan: dict, severity: str) -> list[Message]:
    """Each message once, however many instances gave it."""
    found = set()
    for diagnostic in plan.get("diagnostics") or []:
        summary, where = diagnostic["summary"], diagnostic.get("range")
        if diagnostic["severity"] != severity or summary.startswith(INIT_PREAMBLE):
            continue
        # Terraform goes on to list the nodes of its own graph, in an order that changes from run to run.
        if summary.startswith("Cycle: "):
            summary = "Cycle"
        found.add(Message(summary, f"{where['filename']}:{where['start']['line']}" if where else ""))
    return sorted(found)
