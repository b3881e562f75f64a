"""Large input is refused or planned within generous caps, and a signal ends the work."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from oversized import PAST_A_LIMIT, full_dropins
from releases import stalled_build
from sandbox import wait_until

CAPPED = [shutil.which("prlimit"), f"--data={2**30}", "--cpu=30"]


@pytest.mark.parametrize("write", PAST_A_LIMIT, ids=lambda write: write.__name__)
def test_input_past_a_limit_is_refused_within_the_caps(kci, write):
    arguments, words = write(kci)
    assert words in kci.refusal(*arguments, wrapper=CAPPED)


def test_the_most_dropins_on_the_most_nodes_are_planned_within_the_caps(kci):
    said = kci.run(*full_dropins(kci), wrapper=CAPPED).stdout
    assert said.count("  /etc/lab/255\n") == 32


def test_a_report_that_is_larger_than_the_cap_on_memory_is_printed(kci):
    plan = kci.start(*full_dropins(kci, 64), "--files", "--output", "json", wrapper=[*CAPPED, f"--data={400 * 2**20}"])
    printed = subprocess.run(["wc", "--bytes"], stdin=plan.stdout, capture_output=True, check=True).stdout
    assert plan.wait() == 0 and int(printed) > 32 * 64 * 2**18


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_command_that_checks_for_none(kci, number):
    # Nothing reads what it prints, so it would stay in that write for ever.
    plan = kci.start(*full_dropins(kci, 2), "--files")
    wait_until(lambda: "pipe_w" in Path(f"/proc/{plan.pid}/wchan").read_text())
    plan.send_signal(number)
    wait_until(lambda: plan.poll() is not None)
    assert plan.returncode == 128 + number and plan.stderr.read().endswith("kci: interrupted\n")


def test_a_signal_ends_a_long_plan_before_it_prints(kci):
    for number in range(100):
        kci.write(f"own/{number}.yaml", "node:\n sysctls:\n" + "".join(f"  a.{number}.{key}: 1\n" for key in range(10_000)))
    plan = kci.start("plan", "--dropins", "own")
    wait_until(lambda: int(Path(f"/proc/{plan.pid}/io").read_text().split()[1]) > 10 * 2**20)
    plan.terminate()
    assert kci.finish(plan, 143).stdout == ""


def test_a_command_that_cannot_end_at_once_says_what_it_is_finishing(kci, mirror):
    kci.stand_in("mmdebstrap", f"trap '' TERM; echo half >root.tar; until [ -e '{kci.root}/go' ]; do sleep 0.1; done")
    build = stalled_build(kci)
    build.terminate()
    assert "kci: interrupted, and still waiting for mmdebstrap to end\n" in build.stderr
    kci.write("go", "")
    kci.finish(build, 143)
    assert not list(kci.root.glob("cache/images/*.partial"))
