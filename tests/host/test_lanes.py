"""`kci lane`. A script stands in for the up, logs and down that the runner calls, so no VM starts."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]
KCI = Path(os.environ.get("KCI_TEST_BINARY", ROOT / "build/kci")).resolve()

STAND_IN = """#!/bin/bash
echo "$KCI_LANE $1" >>calls
cluster=$HOME/clusters/${KUBEVIRTCI_CONFIG_PATH##*/}
case $1 in
up)
    mkdir "$cluster" && mkdir -p "${KUBECONFIG%/*}" || exit 99
    printf '#!/bin/sh\\necho kubectl of %s\\n' "$KCI_LANE" | install /dev/stdin "${KUBECONFIG%/*}/.kubectl"
    eval "${ON_UP:-}" ;;
logs) mkdir "$2" && echo journal >"$2/journal" && eval "${ON_LOGS:-}" ;;
status) [[ -d $cluster ]] || exit 4 ;;
down) eval "${ON_DOWN:-}"; rm -rf "$cluster" ;;
esac
"""

MATRIX = """
command: echo "$KCI_LANE" >>selected
timeout: 1h30m
settings: {KUBEVIRT_MEMORY_SIZE: 2G}
lanes:
  - name: dra
    providers: [k8s-1.33, k8s-1.34]
    settings: {KUBEVIRTCI_DRA: true, KUBEVIRT_NUM_NODES: [1, 2]}
  - name: plain
    timeout: 90s
"""
MATRIX_NAMES = ["dra-k8s-1.33-nodes-1", "dra-k8s-1.33-nodes-2", "dra-k8s-1.34-nodes-1", "dra-k8s-1.34-nodes-2", "plain"]


class Project:
    def __init__(self, root):
        self.root, self.artifacts = root, root / "out put"
        (root / "clusters").mkdir()
        (root / "stand-in").write_text(STAND_IN)
        (root / "stand-in").chmod(0o755)
        self.environment = {"PATH": f"{KCI.parent}:/usr/bin:/bin", "HOME": str(root), "ARTIFACTS": str(self.artifacts),
                            "KUBEVIRTCI_OFFLINE": "true", "KUBEVIRTCI_ACCEL": "tcg", "KUBEVIRTCI_BINARY": str(root / "stand-in")}

    def start(self, text, verb, *words, **variables):
        (self.root / "lanes.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return subprocess.Popen([KCI, "lane", verb, "lanes.yaml", *words], cwd=self.root, env={**self.environment, **variables},
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, errors="replace")

    def lane(self, text, verb, *words, status=0, **variables):
        process = self.start(text, verb, *words, **variables)
        out, self.stderr = process.communicate(timeout=120)
        assert process.returncode == status, self.stderr
        return out

    def lines(self, name):
        return (self.root / name).read_text().splitlines()

    def results(self):
        return {lane["name"]: (lane["result"], lane["status"]) for lane in json.loads((self.artifacts / "timings.json").read_text())}

    def junit(self):
        cases = ElementTree.parse(self.artifacts / "junit.lanes.xml").iter("testcase")
        return {(case.get("classname"), case.get("name")): case[0] for case in cases if len(case)}

    def leftovers(self):
        return [*(self.root / "clusters").iterdir(), *(self.root / ".local/state/kci/lanes").iterdir()]

    def await_file(self, name):
        eventually((self.root / name).exists)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.mark.parametrize("saved", [MATRIX.encode(), MATRIX.replace("\n", "\r\n").encode("utf-8-sig"), MATRIX.encode("utf-16")], ids=["unix", "windows", "utf-16"])
def test_matrix_expands_in_order(project, saved):
    lanes = json.loads(project.lane(saved, "list", "-o", "json"))
    assert [lane["name"] for lane in lanes] == MATRIX_NAMES
    assert lanes[1]["settings"] == {"KUBEVIRT_PROVIDER": "k8s-1.33", "KUBEVIRTCI_DRA": "true", "KUBEVIRT_NUM_NODES": "2", "KUBEVIRT_MEMORY_SIZE": "2G"}
    assert lanes[4]["settings"] == {"KUBEVIRT_PROVIDER": "k8s-1.34", "KUBEVIRT_MEMORY_SIZE": "2G"}
    assert [lane["timeoutSeconds"] for lane in lanes[3:]] == [5400, 90]


def test_a_name_selects_a_lane_or_an_entry(project):
    for name, expected in [("dra", MATRIX_NAMES[:4]), (MATRIX_NAMES[1], MATRIX_NAMES[1:2])]:
        assert [lane["name"] for lane in json.loads(project.lane(MATRIX, "list", name, "-o", "json"))] == expected
    project.lane(MATRIX, "run", "plian", status=2)
    assert "Did you mean plain" in project.stderr


@pytest.mark.parametrize("line, complaint", [
    ("setings: {}", "Did you mean settings"),
    ("settings: {KUBEVIRTCI_DAR: true}", "Did you mean KUBEVIRTCI_DRA"),
    ("settings: {KUBEVIRTCI_DRA: [true, maybe]}", 'KUBEVIRTCI_DRA="maybe"'),
    ("settings: {KUBEVIRT_NUM_NODES: []}", "is empty"),
    ("settings: {KUBEVIRT_NUM_NODES: [2, 2]}", "a second lane is named bad-nodes-2"),
    ("settings: {KUBEVIRT_DEPLOY_AAQ: true}", "not supported"),
    ("settings: {KUBEVIRT_NUM_VCPU: 3, KUBEVIRT_NUM_NUMA_NODES: 2}", "does not divide"),
    ("settings: {KUBEVIRTCI_PREFIX: shared}", "runner's to set"),
    ("settings: {KUBEVIRT_PROVIDER_EXTRA_ARGS: --prefix shared}", "names another cluster"),
    ("settings: [KUBEVIRTCI_DRA=true]", "NAME: value"),
    ("env: {KUBEVIRTCI_DRA: 'true'}", "Move it under `settings`"),
    ("env: {MODE: 010}", "Put it in quotes"),
    ("providers: 1.30", "k8s-1.34"),
    ("providers: k8s-9", "k8s-9 is not a provider"),
    ("timeout: 30", 'timeout "30"'),
    ("timeout: 99999999999999999999h", "up to 24h"),
    ("command: ''", "has no command"),
    ("command: [make, test]", "expected one value"),
])
def test_a_bad_lane_stops_the_run_before_anything_is_made(project, line, complaint):
    project.lane(f"command: exit 0\nlanes:\n  - name: good\n  - {{name: bad, {line}}}\n", "run", status=2)
    assert "lanes.yaml:4:" in project.stderr and complaint in project.stderr
    assert not project.artifacts.exists() and not (project.root / "calls").exists()


def test_a_huge_matrix_is_refused(project):
    axis = list(range(1, 21))
    settings = {"KUBEVIRT_NUM_NODES": axis, "KUBEVIRT_HUGEPAGES_2M": axis}
    project.lane(json.dumps({"command": "exit 0", "lanes": [{"name": "huge", "settings": settings}]}), "list", status=2)
    assert "more than 256 lanes" in project.stderr


def test_statuses_reports_and_logs(project):
    project.lane(r"""
        lanes:
          - {name: good, command: kubectl version}
          - {name: failing, command: 'printf "<a & \e[31mb\xff>\n"; exit 7'}
          - {name: broken, command: touch ran, env: {ON_UP: echo no QEMU; exit 1}}
          - {name: slow, command: sleep 100, timeout: 1s}
          - {name: stuck, command: exit 0, env: {ON_DOWN: exit 1}}
        """, "run", status=7)
    assert project.results() == {"good": ("passed", 0), "failing": ("failed", 7), "broken": ("up-failed", 125), "slow": ("timed-out", 124), "stuck": ("down-failed", 125)}
    junit = project.junit()
    assert {key: element.tag for key, element in junit.items()} == {
        ("failing", "test"): "failure", ("slow", "test"): "failure", ("broken", "up"): "error", ("broken", "test"): "skipped", ("stuck", "down"): "error"}
    assert junit["failing", "test"].text == "<a & ?[31mb\ufffd>\n" and junit["broken", "up"].text == "no QEMU\n"
    assert {path.parent.parent.name for path in project.artifacts.glob("*/cluster-logs/journal")} == {"failing", "slow"}
    assert (project.artifacts / "good/test.log").read_text() == "kubectl of good\n" and "[good] kubectl of good" in project.stderr
    assert not (project.root / "ran").exists()
    assert {path.name for path in project.leftovers()} == {"stuck@k8s-1.34-1"}


def test_a_new_run_removes_old_cluster_logs_but_no_other_folder(project):
    files = [project.artifacts / "one" / name for name in ("cluster-logs/missing.txt", "kci-k8s-1.34/notes")]
    for file in files:
        file.parent.mkdir(parents=True)
        file.touch()
    project.lane("lanes: [{name: one, command: exit 0}]", "run")
    assert [file.exists() for file in files] == [False, True]


def test_the_real_up_fails_as_provisioning(project):
    project.lane("lanes: [{name: real, command: touch ran}]", "run", status=125, KUBEVIRTCI_BINARY="", KUBEVIRTCI_QEMU="/absent/qemu")
    assert "/absent/qemu" in project.junit()["real", "up"].text
    assert not project.leftovers() and not (project.root / "ran").exists()


def test_settings_stay_in_their_lane(project):
    project.lane("""
        command: echo "${KUBEVIRTCI_DRA-unset} ${KUBEVIRT_NUM_NODES-unset} ${GLOBAL_KUBECONFIG-unset} $KUBEVIRTCI_OFFLINE $OWN" >"$KCI_LANE"
        lanes: [{name: dra, settings: {KUBEVIRTCI_DRA: true}}, {name: plain}]
        """, "run", KUBEVIRTCI_DRA="true", KUBEVIRT_NUM_NODES="3", GLOBAL_KUBECONFIG="mine", OWN="kept")
    assert project.lines("dra") + project.lines("plain") == ["true unset unset true kept", "unset unset unset true kept"]
    assert "KUBEVIRT_NUM_NODES" in project.stderr


def test_the_hosts_source_of_binaries_reaches_every_lane(project):
    project.lane("""lanes: [{name: one, command: 'echo $KUBEVIRTCI_BINARY_SOURCE >one'}]""", "run", KUBEVIRTCI_BINARY_SOURCE="official")
    assert project.lines("one") == ["official"]


def test_paths_mean_the_same_after_the_command_changes_folder(project):
    (project.root / "own").mkdir()
    project.lane("""
        command: cd own && kci plan >/dev/null && printenv KUBEVIRTCI_DROPINS KUBEVIRTCI_CACHE_DIR KUBEVIRTCI_DRA_DRIVER >../seen
        lanes: [{name: one, settings: {KUBEVIRTCI_DROPINS: own, KUBEVIRTCI_DRA: true, KUBEVIRTCI_DRA_DRIVER: none}}]
        """, "run", KUBEVIRTCI_CACHE_DIR="cache")
    assert project.lines("seen") == [str(project.root / "own"), str(project.root / "cache"), "none"]


def test_the_scripts_reach_the_lanes_cluster(project):
    project.lane(f"lanes: [{{name: one, providers: k8s-1.32, command: '\"{ROOT}/cluster-up/kubectl.sh\" version'}}]", "run")
    assert (project.artifacts / "one/test.log").read_text() == "kubectl of one\n"


def test_lanes_overlap_where_they_fit(project):
    project.lane("""
        command: touch "$KCI_LANE"; until [[ -e a && -e b ]]; do sleep 0.05; done
        timeout: 30s
        settings: {KUBEVIRT_MEMORY_SIZE: 2G}
        lanes: [{name: a}, {name: b}]
        """, "run", "--jobs", "2")
    assert project.results() == {"a": ("passed", 0), "b": ("passed", 0)}


@pytest.mark.parametrize("settings, words", [
    ("KUBEVIRT_MEMORY_SIZE: 2G", ["--jobs", "1"]),
    ("KUBEVIRT_MEMORY_SIZE: 1024G, KUBEVIRT_NUM_NODES: 8", ["--jobs", "2"]),
    ("KUBEVIRT_MEMORY_SIZE: 2G, KUBEVIRT_NUM_VCPU: 128, KUBEVIRT_NUM_NODES: 2", []),
    ("KUBEVIRT_MEMORY_SIZE: 2G, KUBEVIRT_PROVIDER_EXTRA_ARGS: --k8s-port 16443", ["--jobs", "2"]),
])
def test_lanes_wait_where_they_do_not(project, settings, words):
    project.lane(f"{{command: sleep 0.3, settings: {{{settings}}}, lanes: [{{name: a}}, {{name: b}}]}}", "run", *words)
    assert project.lines("calls") == ["a up", "a down", "b up", "b down"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("first", ["command: touch busy; sleep 100", "env: {ON_UP: touch busy; sleep 100}"], ids=["test", "up"])
def test_a_signal_still_removes_the_cluster(project, number, first):
    if signal.getsignal(number) == signal.SIG_IGN and number == signal.SIGHUP:
        pytest.skip("kci respects nohup")
    process = project.start(f"{{command: exit 0, lanes: [{{name: first, {first}}}, {{name: second}}]}}", "run", "--jobs", "1")
    project.await_file("busy")
    process.send_signal(number)
    process.communicate(timeout=60)
    assert process.returncode == 128 + number
    assert project.results() == {"first": ("interrupted", 128 + number), "second": ("skipped", 0)}
    assert project.lines("calls") == ["first up", "first down"] and not project.leftovers()


def test_background_processes_end_with_the_lane(project):
    project.lane("lanes: [{name: one, command: 'sleep 100 & echo $! >pid'}]", "run")
    eventually(lambda: has_ended(project.lines("pid")[0]))


def test_background_processes_end_with_a_killed_runner(project):
    runner = project.start("lanes: [{name: one, command: 'sleep 100 & echo $! >pid; touch busy; wait'}]", "run")
    project.await_file("busy")
    runner.kill()
    runner.communicate()
    eventually(lambda: has_ended(project.lines("pid")[0]))


def test_two_runs_do_not_share_and_a_killed_one_is_cleared(project):
    text = "lanes: [{name: one, command: 'if mkdir busy; then sleep 100; fi'}]"
    killed = project.start(text, "run")
    project.await_file("busy")
    project.lane(text, "run", "--artifacts", "second")
    assert [path.name for path in (project.root / "clusters").iterdir()] == ["one@k8s-1.34-1"]
    killed.kill()
    killed.communicate()
    project.lane(text, "run")
    assert "killed run" in project.stderr and not project.leftovers()


def run_exported(project, command, **variables):
    subprocess.run(command, cwd=project.root, env={**project.environment, **variables}, check=True, timeout=120)


def test_each_index_of_the_job_runs_one_lane(project):
    job = yaml.safe_load(project.lane(MATRIX, "export", "--format", "job", "--image", "example/runner:1"))["spec"]
    container, = job["template"]["spec"]["containers"]
    assert (job["completionMode"], container["image"], container["resources"]["limits"]) == ("Indexed", "example/runner:1", {"memory": "6144Mi"})
    assert container["securityContext"] == {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    for index in range(job["completions"]):
        run_exported(project, container["command"] + container["args"], JOB_COMPLETION_INDEX=str(index))
    assert project.lines("selected") == MATRIX_NAMES


def test_each_presubmit_runs_one_lane(project):
    jobs = yaml.safe_load(project.lane(MATRIX, "export", "--format", "prow"))["presubmits"]
    assert [job["name"] for job in jobs] == [f"pull-kci-lanes-{name}" for name in MATRIX_NAMES]
    assert jobs[0]["decoration_config"]["timeout"] == "150m"
    for job in jobs:
        run_exported(project, job["spec"]["containers"][0]["command"])
    assert project.lines("selected") == MATRIX_NAMES


def test_each_cell_of_the_workflow_runs_one_lane(project):
    job = yaml.safe_load(project.lane(MATRIX, "export", "--format", "github"))["jobs"]["lane"]
    assert any(step.get("uses", "").startswith("actions/cache") for step in job["steps"])
    step, = [step for step in job["steps"] if "LANE" in step.get("env", {})]
    for cell in job["strategy"]["matrix"]["include"]:
        script = step["run"].replace("${{ matrix.flags }}", cell["flags"])
        run_exported(project, ["sh", "-ec", script], **{name: value.replace("${{ matrix.lane }}", cell["lane"]) for name, value in step["env"].items()})
    assert project.lines("selected") == MATRIX_NAMES


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_workflow_passes_actionlint(project):
    workflow = project.lane(MATRIX, "export", "--format", "github")
    linted = subprocess.run(["actionlint", "-"], input=workflow, cwd=project.root, capture_output=True, text=True, timeout=120)
    assert (linted.returncode, linted.stdout + linted.stderr) == (0, "")


@pytest.mark.parametrize("words", [[], ["--format", "jenkins"]])
def test_export_needs_a_known_format(project, words):
    project.lane(MATRIX, "export", *words, status=2)
    assert "github, prow or job" in project.stderr


def test_the_manuals_example_is_a_lane_file(project):
    example = (ROOT / "docs/lanes.md").read_text().split("```yaml\n")[1].split("```")[0]
    assert project.lane(example, "list") in (ROOT / "docs/lanes.md").read_text()


SHARDED = """
command: |
  echo "$KCI_SHARD of $KCI_SHARDS on ${KUBEVIRTCI_PREFIX:-first}" >>shards
  touch "$ARTIFACTS/report"
  [ "$KCI_SHARD" != "${FAILING:-}" ] || exit 7
settings: {KUBEVIRT_MEMORY_SIZE: 2G}
lanes: [{name: split, shards: 3}]
"""


def test_shards_share_one_start_and_are_reset_in_between(project):
    project.lane(SHARDED, "run", "--jobs=1")
    assert project.lines("calls") == ["split up", "split reset", "split reset", "split down"]
    assert project.lines("shards") == [f"{shard} of 3 on first" for shard in (1, 2, 3)]
    assert sorted(report.parent.name for report in project.artifacts.glob("split/*/report")) == ["shard-1", "shard-2", "shard-3"]


def test_shards_that_fit_run_on_forks_and_one_failure_stops_no_other(project):
    waiting = SHARDED.replace("  touch", "  until grep -q copy-1 shards && grep -q first shards; do sleep 0.05; done\n  touch")
    project.lane(waiting, "run", "--jobs=2", status=7, FAILING="2")
    assert sorted(project.lines("calls")) == ["split down", "split down", "split fork", "split logs", "split reset", "split up"]
    assert sorted(line[0] for line in project.lines("shards")) == ["1", "2", "3"]
    assert list(project.junit()) == [("split", "test-2")]
    assert (project.artifacts / "split/shard-2/cluster-logs/journal").exists()


@pytest.mark.parametrize("count", ["0", "65", "two", "[1, 2]"])
def test_a_bad_number_of_shards_is_refused(project, count):
    project.lane(SHARDED.replace("shards: 3", f"shards: {count}"), "list", status=2)
    assert "lanes.yaml:7: shards" in project.stderr


@pytest.mark.parametrize("engine", ["github", "prow", "job"])
def test_an_export_starts_warm_from_the_shared_cache(project, engine):
    def variables(*words):
        exported = yaml.safe_load(project.lane(MATRIX, "export", "plain", "--format", engine, *words))
        if engine == "github":
            return next(step["env"] for step in exported["jobs"]["lane"]["steps"] if "env" in step)
        pod = exported["presubmits"][0]["spec"] if engine == "prow" else exported["spec"]["template"]["spec"]
        return {item["name"]: item["value"] for item in pod["containers"][0]["env"]}

    shared = {"KUBEVIRTCI_WARM": "true", "KUBEVIRTCI_CACHE_FROM": "registry.example/ci/kci"}
    assert variables("--cache-from=registry.example/ci/kci") == variables() | shared
    assert variables().get("KUBEVIRTCI_CACHE_FROM") == ("/var/cache/kci-shared" if engine == "github" else None)
