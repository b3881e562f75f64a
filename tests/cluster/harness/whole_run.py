"""With --whole-run, pytest resumes, fails on a skip that is not declared, and ends with one table.

A suite is one file. Its tests share clusters, so it counts as passed only if they have all passed in one run.
"""

import hashlib
import json
import os
from collections import Counter, defaultdict

import pytest

from .cluster import BINARY, CHECKOUT
from .released import PROGRAMS

RESULTS = CHECKOUT / "build/test-results.json"
# How the reasons begin. Each is a fact of the cluster or the host that no set-up changes.
DECLARED_SKIPS = (
    "it applies from Kubernetes",
    "no source of this image had crictl",
    "it is about emulation",
    "KCI_RELEASED_MANIFESTS is not set",  # the add-ons' releases are not part of this repository
)
COLUMNS = ["passed", "failed", "skipped", "xfailed"]


def digest_of(files):
    return hashlib.sha256(b"".join(file.read_bytes() for file in files if file.is_file())).hexdigest()


def suite_of(test):
    return test.partition("::")[0]


def suite_name(test):
    return suite_of(test).removeprefix("tests/cluster/")


class WholeRun:
    def __init__(self, root, results=RESULTS):
        self._root, self._file = root, results
        self._stored = json.loads(results.read_text()) if results.exists() else {}
        helpers = [*root.glob("tests/cluster/harness/*"), *root.glob("tests/cluster/**/conftest.py"), *root.glob("tests/cluster/dropins/**/*"),
                   root / "tests/cluster/topology.yaml"]
        programs = [BINARY, *(BINARY.parent / name for name in [*PROGRAMS[1:], "defective/kci-dra-driver"])]
        self._build = digest_of([*programs, *sorted(helpers)]) + str(sorted(item for item in os.environ.items() if item[0].startswith("KCI_")))
        self._selected, self._digests, self._earlier = defaultdict(list), {}, set()
        self._tests = defaultdict(dict)

    def _has_passed(self, suite):
        stored = self._stored.get(suite, {})
        return stored.get("digest") == self._digests[suite] and all(
            stored["tests"].get(test, {}).get("outcome", "failed") != "failed" for test in self._selected[suite])

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config, items):
        for item in items:
            self._selected[suite_of(item.nodeid)].append(item.nodeid)
        self._digests = {suite: self._build + digest_of([self._root / suite]) for suite in self._selected}
        self._earlier = set(filter(self._has_passed, self._selected))
        for suite in self._earlier:
            self._tests[suite] = {test: self._stored[suite]["tests"][test] for test in self._selected[suite]}
        config.hook.pytest_deselected(items=[item for item in items if suite_of(item.nodeid) in self._earlier])
        items[:] = [item for item in items if suite_of(item.nodeid) not in self._earlier]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self):
        report = (yield).get_result()
        if report.skipped and not hasattr(report, "wasxfail"):
            reason = report.longrepr[2].removeprefix("Skipped: ")
            if not reason.startswith(DECLARED_SKIPS):
                report.outcome, report.longrepr = "failed", f"A whole run may not skip this test: {reason}"

    def pytest_runtest_logreport(self, report):
        suite = suite_of(report.nodeid)
        test = self._tests[suite].setdefault(report.nodeid, {"outcome": None, "seconds": 0})
        test["seconds"] = round(test["seconds"] + report.duration, 1)
        if test["outcome"] != "failed" and (report.when == "call" or not report.passed):
            test["outcome"] = "xfailed" if hasattr(report, "wasxfail") else report.outcome
        if report.when == "teardown" and test["outcome"]:
            self._stored[suite] = {"digest": self._digests[suite], "tests": self._tests[suite]}
            draft = self._file.with_suffix(".partial")
            draft.write_text(json.dumps({name: self._finished(stored) for name, stored in self._stored.items()}, indent=1))
            draft.replace(self._file)

    @staticmethod
    def _finished(stored):
        return {**stored, "tests": {name: test for name, test in stored["tests"].items() if test["outcome"]}}

    def pytest_sessionfinish(self, session):
        if self._earlier and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK

    def table(self):
        def row(name, tests, selected):
            counts = Counter(test["outcome"] for test in tests)
            not_run = selected - sum(counts[column] for column in COLUMNS)
            return line(name, *(counts[column] for column in COLUMNS), not_run, f"{sum(test['seconds'] for test in tests) / 60:.1f}")

        def line(name, *cells):
            return f"{name:<48}" + "".join(f"{cell:>9}" for cell in cells)

        rows = [row(suite_name(suite) + " (earlier run)" * (suite in self._earlier), self._tests[suite].values(), len(tests))
                for suite, tests in self._selected.items()]
        everything = [test for tests in self._tests.values() for test in tests.values()]
        return [line("suite", *COLUMNS, "not run", "minutes"), *rows, row("all", everything, sum(map(len, self._selected.values())))]

    def pytest_unconfigure(self):
        print("", *self.table(), sep="\n")
