"""The plugin behind `make test-full`, on suites that need no cluster."""

import subprocess
import sys
from pathlib import Path

import pytest

CONFTEST = """
from harness.whole_run import WholeRun

def pytest_configure(config):
    config.pluginmanager.register(WholeRun(config.rootpath, config.rootpath / "results.json"))
"""
WITH_FEATURES = """
    from harness.features import Features
    config.pluginmanager.register(Features(config.rootpath / "features.yaml"))
"""
COUNTING = "def test_counts():\n    open('runs', 'a').write('x')\n"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "conftest.py").write_text(CONFTEST)
    (tmp_path / "kci").write_text("one build")

    def run(*words, **suites):
        """Returns the exit status, and the table's counts by suite."""
        for name, text in suites.items():
            (tmp_path / f"{name}.py").write_text("import pytest\n" + text)
        done = subprocess.run([sys.executable, "-B", "-m", "pytest", *words], cwd=tmp_path, capture_output=True, text=True,
                              env={"PYTHONPATH": str(Path(__file__).parents[1] / "cluster"), "KCI_TEST_BINARY": str(tmp_path / "kci")})
        rows = done.stdout.rpartition("minutes\n")[2].splitlines()
        return done.returncode, {row[:48].strip(): [int(cell) for cell in row[48:].split()[:-1]] for row in rows}

    return run


def test_it_goes_on_after_a_failure_and_resumes_with_what_has_not_passed(run, tmp_path):
    assert run(test_a="def test_fails(): assert False", test_b=COUNTING) == (
        1, {"test_a.py": [0, 1, 0, 0, 0], "test_b.py": [1, 0, 0, 0, 0], "all": [1, 1, 0, 0, 0]})
    assert run()[0] == 1
    assert run(test_a="def test_mended(): pass") == (
        0, {"test_a.py": [1, 0, 0, 0, 0], "test_b.py (earlier run)": [1, 0, 0, 0, 0], "all": [2, 0, 0, 0, 0]})
    assert run()[0] == 0
    assert (tmp_path / "runs").read_text() == "x"


def test_another_build_starts_anew(run, tmp_path):
    run(test_a=COUNTING)
    (tmp_path / "kci").write_text("another build")
    run()
    assert (tmp_path / "runs").read_text() == "xx"


def test_a_suite_that_was_interrupted_or_run_in_part_runs_whole(run, tmp_path):
    suite = COUNTING + "def test_stops():\n    if open('runs').read() == 'x': raise KeyboardInterrupt\n"
    assert run(test_a=suite)[1]["all"] == [1, 0, 0, 0, 1]
    run("-k", "counts")
    assert run() == (0, {"test_a.py": [2, 0, 0, 0, 0], "all": [2, 0, 0, 0, 0]})
    assert (tmp_path / "runs").read_text() == "xx"


def test_only_a_declared_skip_passes(run):
    status, table = run(test_declared="def test_it(): pytest.skip('it applies from Kubernetes 1.99')",
                        test_expected="def test_it(): pytest.xfail('a fault of upstream')",
                        test_marked="@pytest.mark.skip(reason='no helm')\ndef test_it(): pass",
                        test_called="def test_it(): pytest.skip('no helm')")
    assert (status, table) == (1, {"test_called.py": [0, 1, 0, 0, 0], "test_declared.py": [0, 0, 1, 0, 0], "test_expected.py": [0, 0, 0, 1, 0],
                                   "test_marked.py": [0, 1, 0, 0, 0], "all": [0, 2, 1, 1, 0]})


def test_features_chooses_by_suite_class_function_and_case_and_refuses_a_name_that_is_gone(run, tmp_path):
    (tmp_path / "conftest.py").write_text(CONFTEST + WITH_FEATURES)
    cases = "@pytest.mark.parametrize('n', [1, 2])\ndef test_{}(n): pass\n"
    suite = "class TestOne:\n    def test_in(self): pass\n" + cases.format("both") + cases.format("half") + "def test_left_out(): assert False\n"
    (tmp_path / "features.yaml").write_text("one: {test_a.py: [TestOne, test_both, 'test_half[2]']}\nother: {test_b.py: [all]}")
    assert run(test_a=suite, test_b=COUNTING) == (0, {"test_a.py": [4, 0, 0, 0, 0], "test_b.py": [1, 0, 0, 0, 0], "all": [5, 0, 0, 0, 0]})
    assert run(test_a=suite.replace("both", "renamed"))[0] == pytest.ExitCode.USAGE_ERROR


def test_every_test_that_the_features_name_exists():
    done = subprocess.run([sys.executable, "-B", "-m", "pytest", "tests/cluster", "--features", "--collect-only"],
                          cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
