"""`--retain`, and a lane file's setup, retries, optional and exclude. A script stands in for the cluster."""

import json
import shlex
import subprocess

import pytest
import yaml

from test_lanes import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def verbs(project):
    return [line.split()[1] for line in project.lines("calls")]


def test_setup_runs_on_the_cluster_before_the_command(project):
    project.lane("{setup: kubectl >>order, command: echo test >>order, lanes: [{name: one}]}", "run")
    assert project.lines("order") == ["kubectl of one", "test"]


def test_a_failing_setup_is_an_error_and_runs_no_test(project):
    project.lane("{setup: exit 3, command: touch ran, lanes: [{name: one}]}", "run", status=125)
    assert project.results() == {"one": ("setup-failed", 125)}
    assert {name: problem.tag for (_, name), problem in project.junit().items()} == {"setup": "error", "test": "skipped"}
    assert not (project.root / "ran").exists() and project.leftovers() == []


def test_a_pass_after_a_retry_on_a_reset_cluster_is_flaky(project):
    project.lane("""{setup: echo setup >>order, command: 'echo "$ARTIFACTS" >>order; [[ ${KCI_RETRY:-0} == 2 ]]', retries: 5,
                     lanes: [{name: one}]}""", "run")
    assert project.results() == {"one": ("flaky", 0)}
    assert verbs(project) == ["up", "logs", "reset", "logs", "reset", "down"]
    folder = project.artifacts / "one"
    assert project.lines("order") == ["setup", str(folder), "setup", f"{folder}/retry-1", "setup", f"{folder}/retry-2"]
    assert {name: problem.tag for (_, name), problem in project.junit().items()} == {"test": "flakyFailure", "test-retry-1": "flakyFailure"}


def test_a_lane_that_fails_every_try_has_failed(project):
    project.lane("{command: exit 7, retries: 1, lanes: [{name: one}]}", "run", status=7)
    assert project.results() == {"one": ("failed", 7)}
    assert {name: problem.tag for (_, name), problem in project.junit().items()} == {"test": "failure", "test-retry-1": "failure"}


def test_an_optional_lane_fails_the_run_only_when_strict(project):
    text = "{command: exit 7, lanes: [{name: one, optional: true}, {name: other, command: 'true'}]}"
    assert "failed (optional)" in project.lane(text, "run")
    assert project.results() == {"one": ("failed", 7), "other": ("passed", 0)}
    project.lane(text, "run", "--strict", status=7)


def test_exclude_drops_combinations_however_their_values_are_spelt(project):
    text = """
        command: 'true'
        exclude: [{provider: k8s-1.32, KUBEVIRTCI_DRA: null}]
        lanes:
          - name: a
            providers: [k8s-1.32, k8s-1.33]
            settings: {KUBEVIRTCI_DRA: [true, null], KUBEVIRT_MEMORY_SIZE: [2G, 3G]}
            exclude: [{KUBEVIRT_MEMORY_SIZE: 3072M}]
        """
    assert [lane["name"] for lane in json.loads(project.lane(text, "list", "-o", "json"))] == [
        "a-k8s-1.32-dra-true-memory-2G", "a-k8s-1.33-dra-true-memory-2G", "a-k8s-1.33-dra-unset-memory-2G"]


@pytest.mark.parametrize("keys, complaint", [
    ("exclude: [{provider: k8s-1.31}]", "is in no matrix"),
    ("exclude: [{provider: k8s-1.34}]", "without a lane"),
    ("exclude: [{KUBEVIRT_NUM_NODE: 2}]", "Did you mean KUBEVIRT_NUM_NODES"),
    ("exclude: {provider: k8s-1.34}", "must be a list"),
    ("retries: 11", "from 0 to 10"),
    ("optional: perhaps", "perhaps"),
    ("settings: {KUBEVIRTCI_DRA_DRIVER: none}", "needs devices to drive"),
    ("settings: {KUBEVIRTCI_TOPOLOGY: absent.yaml}", "absent.yaml")])
def test_list_refuses_a_mistake_with_its_line(project, keys, complaint):
    project.lane(f"command: 'true'\nlanes:\n  - {{name: one, {keys}}}\n", "list", status=2)
    assert "lanes.yaml:3" in project.stderr and complaint in project.stderr


def test_the_exports_carry_optional_lanes_and_time_for_setup_and_retries(project):
    text = "{command: 'true', timeout: 10m, lanes: [{name: one, optional: true, setup: 'true', retries: 2}, {name: other}]}"
    job = yaml.safe_load(project.lane(text, "export", "--format", "github"))["jobs"]["lane"]
    assert [(cell["optional"], cell["minutes"]) for cell in job["strategy"]["matrix"]["include"]] == [(True, 120), (False, 70)]
    assert job["continue-on-error"] == "${{ matrix.optional }}" and job["strategy"]["matrix"]["include"][0]["flags"] == "--strict"
    one, other = yaml.safe_load(project.lane(text, "export", "--format", "prow"))["presubmits"]
    assert (one["optional"], one["spec"]["containers"][0]["command"][-1], "optional" in other) == (True, "--strict", False)


def test_retain_keeps_only_a_failed_lane_s_cluster_until_the_user_removes_it(project):
    text = "{command: exit 7, lanes: [{name: bad}, {name: good, command: 'true'}]}"
    bad, good = json.loads(project.lane(text, "run", "--retain", "-o", "json", status=7))
    [selection] = bad["retained"]
    assert selection in project.stderr and good["retained"] == []
    [kept] = (project.root / "clusters").iterdir()

    project.lane(text, "run", status=7)
    assert list((project.root / "clusters").iterdir()) == [kept]
    subprocess.run(["bash", "-c", f"{selection}; {shlex.quote(str(project.root / 'stand-in'))} down"], env=project.environment, cwd=project.root)
    project.lane(text, "run", status=7)
    assert project.leftovers() == []


def test_why_pods_are_pending_goes_into_the_junit_file(project):
    project.lane("{command: exit 1, lanes: [{name: one}]}", "run", status=1, ON_LOGS='echo "No device is large enough." >"$2/pending.txt"')
    assert "No device is large enough." in project.junit()["one", "test"].text


def test_shards_that_a_retained_failure_keeps_from_running_are_skipped(project):
    project.lane("{command: exit 7, lanes: [{name: one, shards: 2}]}", "run", "--retain", "--jobs=1", status=7)
    assert {name: problem.tag for (_, name), problem in project.junit().items()} == {"test-1": "failure", "test-2": "skipped"}


def test_shards_of_a_cluster_that_cannot_be_forked_run_in_turn(project):
    settings = "{KUBEVIRT_MEMORY_SIZE: 2G, KUBEVIRT_PROVIDER_EXTRA_ARGS: --qemu-args=-no-hpet}"
    project.lane(f"{{command: 'true', lanes: [{{name: one, shards: 2, settings: {settings}}}]}}", "run", "--jobs=2")
    assert verbs(project) == ["up", "reset", "down"]


@pytest.mark.parametrize("key", ["shards: 2", "retries: 1"])
def test_a_lane_that_resets_needs_a_saved_start_for_its_add_ons(project, key):
    text = f"{{command: 'true', lanes: [{{name: one, {key}, settings: {{KUBEVIRTCI_ADDONS: nfs}}}}]}}"
    project.lane(text, "list", status=2, KUBEVIRTCI_WARM="false")
    assert "Set KUBEVIRTCI_WARM=true" in project.stderr
    assert yaml.safe_load(project.lane(text, "export", "--format=github"))["jobs"]["lane"]["steps"][3]["env"]["KUBEVIRTCI_WARM"] == "true"


def test_a_workflow_with_a_shared_cache_keeps_no_image_of_its_own(project):
    text = "{command: 'true', lanes: [{name: one}]}"
    assert "actions/cache" in project.lane(text, "export", "--format=github")
    assert "actions/cache" not in project.lane(text, "export", "--format=github", "--cache-from=registry.example/ci/kci")


def test_a_driver_s_paths_hold_in_another_folder(project):
    (project.root / "driver.yaml").write_text("{apiVersion: v1, kind: Namespace, metadata: {name: own}}")
    project.lane("""{command: cd / && kci plan, lanes: [{name: one, settings: {KUBEVIRTCI_DRA: true, KUBEVIRTCI_DRA_DRIVER: driver.yaml}}]}""", "run")
