"""`kci lane run --on`. Scripts stand in for the engine and for the lanes' clusters, and the pods' kci is the real one."""

import json
import os
import signal

import pytest

from sandbox import STAND_INS
from test_lanes import Project, eventually

ON = ["--on", "engine", "--image", "example.test/runner:1"]
THREE = """
settings: {KUBEVIRT_MEMORY_SIZE: 2G}
files: [data]
lanes:
  - {name: good, command: './tools/check.sh >"$ARTIFACTS/said"; test ! -e un""named', teardown: echo tidy}
  - {name: bad, command: echo why; exit 7}
  - {name: parts, shards: 3, command: 'echo "$KCI_SHARD/$KCI_SHARDS" | tee "$ARTIFACTS/part"; [[ $KCI_SHARD != 2 ]]'}
"""
WAITING = """{settings: {KUBEVIRT_MEMORY_SIZE: 2G}, lanes: [{name: slow, command: 'echo before; touch "$HOME/began";
    until [ -e "$HOME/go" ]; do sleep 0.1; done; echo after'}]}"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.engine = tmp_path / "engine"
    for folder in ("engine", "bin", "tools", "data/empty"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "bin/kubectl").symlink_to(STAND_INS / "engine")
    (tmp_path / "tools/check.sh").write_text("#!/bin/sh\ncat data/input; ls -d data/empty\n")
    (tmp_path / "tools/check.sh").chmod(0o755)
    (tmp_path / "data/input").write_text("input\n")
    (project.engine / "image.json").write_text(json.dumps(project.environment))
    project.environment |= {"PATH": f"{tmp_path}/bin:{project.environment['PATH']}", "ENGINE": str(project.engine)}
    yield project
    eventually(lambda: not list(project.engine.glob("*/pid")))
    assert list(project.engine.glob("*.job")) == []


def outcome(project):
    cases = {key: problem.tag for key, problem in project.junit().items()}
    files = {str(file.relative_to(project.artifacts)): file.read_text() for pattern in ("*/said", "*/test*.log", "*/*/part", "*/*/journal")
             for file in project.artifacts.glob(pattern)}
    return project.results(), cases, files


def test_jobs_give_what_a_local_run_gives(project):
    project.lane(THREE, "run", status=7)
    local = outcome(project)
    project.artifacts.rename(project.root / "local")
    (project.root / "unnamed").touch()
    (project.root / "data/cycle").symlink_to("..")
    (project.root / "data/outside").symlink_to(STAND_INS / "engine")
    project.lane(THREE, "run", *ON, status=7)
    assert outcome(project) == local and local[2]["good/said"] == "input\ndata/empty\n"
    assert {"[bad] why", "[parts 3] 3/3", "[good] tidy"} <= set(project.stderr.splitlines())
    assert sorted(path.name for path in next(project.engine.glob("*/work/data")).iterdir()) == ["empty", "input"]
    jobs = [json.loads(file.read_text())["spec"] for file in project.engine.glob("*.sent")]
    [container] = jobs[0]["template"]["spec"]["containers"]
    assert len(jobs) == 5 and container["resources"]["limits"]["devices.kubevirt.io/kvm"] == "1"
    assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    assert jobs[0]["ttlSecondsAfterFinished"] and jobs[0]["activeDeadlineSeconds"]


def test_a_lost_pod_s_lane_begins_again(project):
    running = project.start(WAITING, "run", *ON)
    project.await_file("began")
    [pid] = project.engine.glob("*/pid")
    os.kill(int(pid.read_text()), signal.SIGTERM)
    eventually(lambda: not pid.exists())
    (project.root / "go").touch()
    assert "is lost, and the lane begins again" in running.communicate(timeout=120)[1]
    assert (running.returncode, (project.artifacts / "slow/test.log").read_text()) == (0, "before\nafter\n")


def test_a_lost_connection_costs_no_line_and_repeats_none(project):
    running = project.start(WAITING, "run", *ON)
    assert "[slow] before\n" in iter(running.stderr.readline, "")
    (project.engine / "down").touch()
    calls = len(project.lines("engine/calls"))
    eventually(lambda: len(project.lines("engine/calls")) > calls)
    (project.root / "go").touch()
    eventually(lambda: list(project.engine.glob("*/results.tar")))
    (project.engine / "down").unlink()
    said = running.stderr.read()
    assert (running.wait(), said.count("[slow] before"), said.count("[slow] after"), "begins again" in said) == (0, 0, 1, False)


def test_ctrl_c_removes_the_jobs(project):
    running = project.start(WAITING, "run", *ON)
    assert "[slow] before\n" in iter(running.stderr.readline, "")
    running.send_signal(signal.SIGINT)
    running.communicate(timeout=120)
    assert (running.returncode, project.results()) == (130, {"slow": ("interrupted", 130)})
    assert "[slow] before" in (project.artifacts / "slow/job.log").read_text()


def test_a_lane_that_the_pod_refuses_is_an_error_with_the_cause(project):
    (project.engine / "image.json").write_text(json.dumps(project.environment | {"KUBEVIRTCI_BINARY": "absent"}))
    project.lane(WAITING, "run", *ON, status=125)
    assert "KUBEVIRTCI_BINARY=absent is not a program" in project.junit()["slow", "job"].get("message")


def test_the_calls_grow_with_the_lanes_and_no_faster(project):
    def calls(count):
        (project.engine / "calls").write_text("")
        project.lane(json.dumps({"command": "true", "lanes": [{"name": f"lane{number}"} for number in range(count)]}), "run", *ON)
        return len(project.lines("engine/calls"))

    assert calls(6) - calls(1) == 5 * len(["create", "put", "follow", "get", "delete"])


@pytest.mark.parametrize("text, words, message", [
    (WAITING, ["--on", "engine"], "--on needs --image"), (WAITING, ON[2:], "--image is for Jobs"),
    (WAITING, [*ON, "--retain"], "--retain works only on this host"), (WAITING, [*ON, "--on", "other"], '--on="other" is not a context'),
    (THREE.replace("[data]", "[absent]"), ON, "absent cannot travel"), (THREE.replace("[data]", "[../]"), ON, "../ cannot travel")])
def test_a_mistake_is_refused_before_any_job(project, text, words, message):
    project.lane(text, "run", *words, status=2)
    assert message in project.stderr and list(project.engine.glob("*.sent")) == []
