"""The lane runner does not depend on what a command does, and gives it an environment that works anywhere."""

import json

import pytest
import yaml

from test_lanes import KCI, Project, eventually, has_ended

WIPES = ['rm -rf "$ARTIFACTS"', 'rm -rf "$ARTIFACTS" && mkdir "$ARTIFACTS"', 'rm -rf "${ARTIFACTS%/*}"', 'rm -rf "$KUBEVIRTCI_CONFIG_PATH"',
         'rm -rf "$ARTIFACTS" && touch "$ARTIFACTS"', ': >"$ARTIFACTS/up.log"', 'mkdir "$ARTIFACTS/down.log"']
STRAGGLERS = ["timeout 100 sleep 100", "setsid sleep 100", "env -i timeout 100 sleep 100"]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def one_lane(**keys):
    return json.dumps({"lanes": [{"name": "one", **keys}]})


@pytest.mark.parametrize("wipe", WIPES)
def test_a_command_that_clears_its_files_passes_with_its_logs(project, wipe):
    project.lane(one_lane(command=f"echo before; {wipe}; echo after", env={"ON_UP": "echo ready"}), "run")
    assert project.results() == {"one": ("passed", 0)}
    assert [(project.artifacts / "one" / log).read_text() for log in ("up.log", "test.log")] == ["ready\n", "before\nafter\n"]
    assert not project.leftovers()


def test_shards_that_clear_their_scope_leave_no_copy(project):
    project.lane(one_lane(command='rm -rf "$KUBEVIRTCI_CONFIG_PATH"', shards=2, settings={"KUBEVIRT_MEMORY_SIZE": "2G"}), "run", "--jobs=2")
    assert project.lines("calls").count("one down") == 2


def test_a_cluster_that_the_command_has_made_goes_with_the_lane(project):
    fork = 'mkdir -p ~/.local/state/kci/clusters/extra@$(printf %s "$KUBEVIRTCI_CONFIG_PATH" | sha256sum | cut -c -8)'
    project.lane(one_lane(command=fork, env={"ON_DOWN": 'echo "${KUBEVIRTCI_PREFIX:-own}" >>removed'}), "run")
    assert project.lines("removed") == ["own", "extra"]


def in_background(straggler):
    return straggler.replace("sleep 100", "sh -c 'echo $$ >new; mv new pid; exec sleep 100'") + " & until [ -e pid ]; do sleep 0.05; done"


@pytest.mark.parametrize("straggler", STRAGGLERS)
def test_a_process_that_has_left_the_group_ends_with_the_command(project, straggler):
    project.lane(one_lane(command=in_background(straggler)), "run")
    assert has_ended(project.lines("pid")[0])


@pytest.mark.parametrize("straggler", STRAGGLERS)
def test_it_ends_with_a_killed_runner_too(project, straggler):
    runner = project.start(one_lane(command=in_background(straggler) + "; sleep 0.5; touch busy; sleep 100"), "run")
    project.await_file("busy")
    runner.kill()
    runner.communicate()
    eventually(lambda: has_ended(project.lines("pid")[0]))


@pytest.mark.parametrize("folder", ["plain", "a lab,v2"])
@pytest.mark.parametrize("settings", [
    {"KUBEVIRTCI_ADDONS": "./widgets,kwok"}, {"KUBEVIRTCI_TOPOLOGY": "lab.yaml"}, {"KUBEVIRTCI_TOPOLOGY": "gpus"},
    {"KUBEVIRTCI_CACHE_FROM": "shared"}, {"KUBEVIRT_PROVIDER_EXTRA_ARGS": "--topology lab.yaml --addons ./widgets --nfs-data widgets"}], ids=str)
def test_each_setting_means_the_same_in_another_folder(tmp_path, folder, settings):
    (tmp_path / folder / "widgets").mkdir(parents=True)
    project = Project(tmp_path / folder)
    (project.root / "widgets/addon.yaml").write_text("version: 1")
    (project.root / "lab.yaml").write_text("{version: 1, nodes: [{devices: [{kind: gpu}]}]}")
    command = '"$REAL" plan -o json >here; cd /; "$REAL" plan -o json >~/there; echo ${KUBEVIRTCI_CACHE_FROM:-/} >~/cache'
    project.lane(one_lane(command=command, settings=settings), "run", REAL=str(KCI))
    assert project.lines("here") == project.lines("there") != [] and project.lines("cache")[0].startswith("/")


@pytest.mark.parametrize("path", ["./tools:$PATH", "${PATH}:tools", "$HOME/tools:$PATH", "~/tools:$PATH"])
def test_a_variable_can_extend_itself_and_any_other_is_text(project, path):
    (project.root / "tools").mkdir()
    (project.root / "tools/mine").symlink_to("/usr/bin/printenv")
    project.lane(one_lane(command="cd /; ls; mine FLAGS PASSWORD >~/seen", env={"PATH": path, "FLAGS": "$FLAGS -v", "PASSWORD": "a$HOME"}),
                 "run", FLAGS="-x")
    assert project.lines("seen") == ["-x -v", "a$HOME"]


@pytest.mark.parametrize("keys, complaint", [
    ({"env": {"PATH": "$(go env GOPATH)/bin:$PATH"}}, "needs a shell"), ({"env": {"PATH": "$GOBIN:$PATH"}}, "names GOBIN, which is not set"),
    ({"command": "if true; then make"}, "`command` is not a valid script"), ({"setup": "echo 'open"}, "`setup` is not a valid script")])
def test_what_a_shell_would_fail_on_is_refused_before_up(project, keys, complaint):
    project.lane(one_lane(**{"command": "true", **keys}), "run", status=2)
    assert "lanes.yaml:1: lane one" in project.stderr and complaint in project.stderr and not (project.root / "calls").exists()


def test_the_report_says_why_it_cannot_tell_of_pending_pods(project):
    project.lane(one_lane(command="exit 3", env={"ON_LOGS": 'echo "pending.txt: timed out after 60 s" >"$2/missing.txt"'}), "run", status=3)
    assert "It is not known whether a pod is pending. pending.txt: timed out after 60 s" in project.junit()["one", "test"].text


def test_a_retry_does_not_get_the_last_commands_kubeconfig(project):
    project.lane(one_lane(command='! grep chosen "$KUBECONFIG" && echo chosen >"$KUBECONFIG" && [ -n "${KCI_RETRY:-}" ]', retries=1), "run")
    assert project.results() == {"one": ("flaky", 0)}


def test_each_node_image_has_a_cache_key_of_its_own(project):
    settings = [{}, {"KUBEVIRT_NUM_NODES": 2}, {"KUBEVIRTCI_NODE_RUNTIME": "cri-o"}, {"KUBEVIRTCI_TOPOLOGY": "vgpu-server"},
                {"KUBEVIRTCI_KUBERNETES_DIR": "one"}, {"KUBEVIRTCI_KUBERNETES_DIR": "two"}]
    lanes = {"command": "true", "lanes": [{"name": f"a{number}", "settings": own} for number, own in enumerate(settings)]}
    job = yaml.safe_load(project.lane(json.dumps(lanes), "export", "--format", "github"))["jobs"]["lane"]
    [key] = [step["with"]["key"] for step in job["steps"] if "key" in step.get("with", {})]
    keys = [key.replace("${{ matrix.image }}", cell["image"]) for cell in job["strategy"]["matrix"]["include"]]
    assert keys[0] == keys[1] and len(set(keys)) == len(settings) - 1
    assert [step["uses"] for step in job["steps"] if "uses" in step] == ["actions/checkout@v6", "actions/cache@v5", "actions/upload-artifact@v6"]


def test_presubmits_have_names_that_fit_a_label_and_pods_may_ping(project):
    lanes = one_lane(command="true", settings={"KUBEVIRT_SECONDARY_NIC_BRIDGES": [True, False], "KUBEVIRT_REALTIME_SCHEDULER": [True, False]})
    jobs = yaml.safe_load(project.lane(lanes, "export", "--format", "prow"))["presubmits"]
    assert len({job["name"] for job in jobs}) == 4 and {len(job["name"]) for job in jobs} == {63}
    for pod in (jobs[0]["spec"], yaml.safe_load(project.lane(lanes, "export", "--format", "job"))["spec"]["template"]["spec"]):
        assert pod["securityContext"]["sysctls"] == [{"name": "net.ipv4.ping_group_range", "value": "0 2147483647"}]
