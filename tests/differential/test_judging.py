"""The judge must notice what it claims to. Run with `python3 -m unittest discover -s tests/differential`."""

import unittest

import known
import planjson


def plan(*diagnostics: tuple[str, str, int]) -> dict:
    """From severities, summaries and lines, where 0 is no line."""
    return {
        "errored": any(severity == "error" for severity, _, _ in diagnostics),
        "diagnostics": [
            {"severity": severity, "summary": summary}
            | ({"range": {"filename": "main.tf", "start": {"line": line}}} if line else {})
            for severity, summary, line in diagnostics
        ],
    }


class Diagnostics(unittest.TestCase):
    def test_another_summary_or_line_differs(self) -> None:
        for summary, line in [("B", 1), ("A", 2)]:
            self.assertEqual(
                planjson.differences(plan(("error", "A", 1)), plan(("error", summary, line))),
                ["missing error: A (at main.tf:1)", f"extra error: {summary} (at main.tf:{line})"],
            )

    def test_a_place_may_be_added_but_not_lost(self) -> None:
        bare, placed = plan(("error", "A", 0)), plan(("error", "A", 1))
        self.assertEqual(planjson.differences(bare, placed), [])
        self.assertEqual(planjson.differences(placed, bare), ["missing error: A (at main.tf:1)", "extra error: A"])

    def test_only_a_failed_plan_may_add_warnings(self) -> None:
        error, warning = ("error", "A", 0), ("warning", "W", 0)
        self.assertEqual(planjson.differences(plan(error), plan(error, warning)), [])
        self.assertEqual(planjson.differences(plan(error, warning), plan(error)), ["missing warning: W"])
        self.assertEqual(planjson.differences(plan(), plan(warning)), ["extra warning: W"])

    def test_a_failure_without_a_message_differs(self) -> None:
        self.assertEqual(planjson.differences(plan(), {"errored": True}), ["failed, but should plan"])
        self.assertEqual(planjson.differences({"errored": True}, plan()), ["planned, but should fail"])


class Documents(unittest.TestCase):
    def test_the_configuration_and_the_checks_are_compared_in_order(self) -> None:
        for part in ["configuration", "checks"]:
            self.assertEqual(
                planjson.differences({part: ["a", "b"]}, {part: ["a", "c"]}), [f'{part}[1]: expected "b", got "c"']
            )

    def test_relevant_attributes_are_compared_in_any_order(self) -> None:
        def relevant(*names: str) -> dict:
            return {"relevant_attributes": [{"resource": name, "attribute": []} for name in names]}

        self.assertEqual(planjson.differences(relevant("a", "b"), relevant("b", "a")), [])
        self.assertEqual(
            planjson.differences(relevant("a"), relevant("a", "a")), ["relevant_attributes > a []: expected 1, got 2"]
        )


class KnownDifferences(unittest.TestCase):
    listed = [known.Entry("list:1", "case", ["normal"], "a[0]: expected *, got 1")]
    difference = "a[0]: expected 7, got 1"

    def test_an_entry_excuses_only_what_it_names(self) -> None:
        longer = self.difference + "0"
        self.assertEqual(known.surprises(self.listed, "case", "normal", [self.difference, longer]), [longer])
        for case, mode in [("other", "normal"), ("case", "destroy")]:
            self.assertEqual(known.surprises(self.listed, case, mode, [self.difference]), [self.difference])

    def test_an_entry_that_no_longer_differs_fails(self) -> None:
        self.assertEqual(
            known.surprises(self.listed, "case", "normal", []),
            ["no longer differs, so remove it from list:1: a[0]: expected *, got 1"],
        )

    def test_an_entry_must_name_a_plan(self) -> None:
        self.assertEqual(known.unused(self.listed, {"case": ["normal"]}), [])
        for plans in [{"other": ["normal"]}, {"case": ["destroy"]}]:
            self.assertEqual(known.unused(self.listed, plans), ["list:1: there is no plan case [normal]"])
