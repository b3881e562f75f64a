"""`kci suite`. A script stands in for the test program, and another for the nodes."""

import hashlib
import json
import signal
from xml.etree import ElementTree

import pytest
import yaml
from releases import kubernetes_programs, write_programs
from sandbox import STAND_INS, tar_of, wait_until
from test_lanes import STAND_IN, Project

PROGRAM = (STAND_INS / "ginkgo.py").read_bytes()
RELEASE = "/dl.k8s.io/v1.34.9/kubernetes-test-linux-amd64.tar.gz"


def write_program(kci, folder, tests, name="my.test"):
    kci.write(f"{folder}/{name}", PROGRAM).chmod(0o755)
    kci.write(f"{folder}/tests.json", json.dumps(tests))


def write_suite(kci, tests, **keys):
    write_program(kci, "my suite", tests)
    kci.write("my suite/suite.yaml", yaml.safe_dump({"version": 1, "program": "my.test", **keys}))


@pytest.fixture
def running(kci_with_image):
    kci = kci_with_image
    kci.pretend_cluster()
    kci.write(kci.folder() / "secrets/admin.conf", json.dumps({
        "clusters": [{"cluster": {"certificate-authority-data": "eA=="}}],
        "users": [{"user": {"client-certificate-data": "eA==", "client-key-data": "eA=="}}]}))
    return kci


def run(kci, *flags, status=0):
    report = json.loads(kci.run("suite", "run", "./my suite", "-o", "json", *flags, status=status).stdout)
    return {test["name"]: test["result"] for test in report["tests"]}


def results(kci):
    return kci.root / "_artifacts/suite-my suite"


def junit(kci):
    return {case.get("name"): [(child.tag, child.get("message")) for child in case]
            for case in ElementTree.parse(results(kci) / "junit.suite.xml").iter("testcase")}


def noting(name, then="true"):
    return f'echo {name} >>"$HERE/ran"; {then}'


def ran(kci):
    return sorted((kci.root / "my suite/ran").read_text().split())


def test_list_names_the_suites_with_the_settings_of_the_provider(kci):
    suites = {suite["name"]: suite["settings"] for suite in kci.report("suite", "list")}
    assert list(suites) == ["conformance", "dra", "kubevirt-devices", "kubevirt-vgpu", "network-policy"]
    assert {"DRAExtendedResource=true", "DRADeviceTaints=true"} <= set(suites["dra"]["K8S_FEATURE_GATES"].split(","))
    older = kci.report("suite", "list", KUBEVIRT_PROVIDER="k8s-1.33")[1]["settings"]["K8S_FEATURE_GATES"]
    assert "DRADeviceTaints" in older and "DRAExtendedResource" not in older


def test_each_end_of_a_test_is_told_apart_and_a_failure_keeps_its_logs(running):
    write_suite(running, {"a passes": "true", "a passes too [x] (y) $z": "true", "b fails": 'echo why; echo file >"$ARTIFACTS/own"; false',
                          "c skips": "exit 77", "d is known": "false", "e is mended": "true", "f is known elsewhere": "false"},
                knownFailures=[{"test": "^(d|e) ", "reason": "It is slow.", "when": {"accel": "tcg", "kubernetesVersion": "1.34.3"}},
                               {"test": "^b", "reason": "It has a bug.", "when": {"kubernetesVersion": "1.34.2"}},
                               {"test": "^f", "reason": "It is fast.", "when": {"accel": "kvm"}}])
    assert run(running, status=1) == {"a passes": "passed", "a passes too [x] (y) $z": "passed", "b fails": "failed", "c skips": "skipped",
                                      "d is known": "known-failure", "e is mended": "unexpected-pass", "f is known elsewhere": "failed"}
    cases = junit(running)
    assert (cases["a passes"], cases["b fails"]) == ([], [("failure", "failed: status 1")])
    assert cases["d is known"] == [("skipped", "failed as is known: It is slow.")]
    logs = {folder.name[0]: folder for folder in (results(running) / "failures").iterdir()}
    assert sorted(logs) == ["b", "d", "f"]
    assert ((logs["b"] / "output.log").read_text(), (logs["b"] / "own").read_text()) == ("why\n", "file\n")
    assert (results(running) / "cluster-logs/missing.txt").exists()


def test_known_failures_do_not_fail_the_run_and_one_that_passes_is_named(running):
    write_suite(running, {"d fails": "false", "e passes": "true"}, knownFailures=[{"test": ".", "reason": "It is slow."}])
    done = running.run("suite", "run", "./my suite")
    assert "unexpected-pass: e passes" in done.stdout and "1 passed although known to fail, 1 failed as is known" in done.stdout
    assert "[2/2, about 0 min left]" in done.stderr


@pytest.mark.parametrize("status, message", [(79, "my.test ended with status 134, and gave no result."), (78, "BeforeSuite: no schedulable node"),
                                             (80, "AfterSuite: a namespace stays")])
def test_a_crash_is_an_error_of_its_test_alone_and_never_a_known_failure(running, status, message):
    write_suite(running, {"a crashes": f"exit {status}", "b passes": "true"}, knownFailures=[{"test": "^a", "reason": "It is slow."}])
    assert run(running, status=1) == {"a crashes": "broken", "b passes": "passed"}
    assert junit(running)["a crashes"] == [("error", f"gave no result: {message}")]


def test_a_program_that_keeps_crashing_ends_the_run(running):
    write_suite(running, {f"test {number}": "exit 79" for number in range(6)})
    assert sorted(run(running, "--jobs", "1", status=1).values()) == ["broken"] * 3 + ["pending"] * 3


def test_a_run_in_which_every_test_skips_fails(running):
    write_suite(running, {"a skips": "exit 77"})
    assert "No test ran." in running.run("suite", "run", "./my suite", status=1).stdout


def test_tests_of_one_name_each_count(running):
    write_suite(running, {"a twin": "true", "+a twin": "false"})
    assert run(running, status=1) == {"a twin": "passed", "a twin (2)": "failed"}


def test_tests_that_rely_on_each_other_share_one_run_of_the_program(running):
    run_id = 'echo $PPID >>"$HERE/ran"'
    write_suite(running, {"pair sets": run_id, "pair reads": run_id + "; false", "other one": run_id}, together="^pair")
    assert run(running, "--focus", "reads", status=1) == {"pair sets": "passed", "pair reads": "failed"}
    one, other = ran(running)
    assert one == other


def test_tests_run_side_by_side_and_serial_ones_last_and_alone(running):
    meet = 'touch "$HERE/{}"; until [ -e "$HERE/{}" ]; do sleep 0.05; done; sleep 0.2; echo side >>"$HERE/order"'
    alone = 'mkdir "$HERE/busy"; sleep 0.3; echo alone >>"$HERE/order"; rmdir "$HERE/busy"'
    write_suite(running, {"a alone": alone, "b [Serial]": alone, "c meets": meet.format("c", "d"), "d meets": meet.format("d", "c"),
                          "e is heavy": alone}, serial="heavy$")
    assert set(run(running, "--jobs", "4").values()) == {"passed"}
    assert (running.root / "my suite/order").read_text().split() == ["side", "side", "alone", "alone", "alone"]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_process_and_goes_on_where_it_was(running, signal_number):
    write_suite(running, {"a passes": noting("a"), "b fails": noting("b", "false"),
                          "c alone": noting("c", '[ -e "$HERE/go" ] || { touch "$HERE/waits"; sleep 500; }')})
    of_cluster = running.processes()
    process = running.start("suite", "run", "./my suite")
    wait_until((running.root / "my suite/waits").exists)
    process.send_signal(signal_number)
    running.finish(process, 130 if signal_number == signal.SIGINT else -signal_number)
    wait_until(lambda: running.processes() == of_cluster)
    if signal_number == signal.SIGINT:
        assert junit(running)["c alone"] == [("error", "did not run")]

    running.write("my suite/go", "")
    assert run(running, status=1) == {"a passes": "passed", "b fails": "failed", "c alone": "passed"}
    assert ran(running) == ["a", "b", "c", "c"]
    run(running, status=1)
    assert ran(running) == ["a", "a", "b", "b", "c", "c", "c"]


def test_an_unfinished_run_is_neither_lost_nor_mixed_with_another_cluster_s(running):
    write_suite(running, {"a passes": noting("a")} | {f"b alone {number}": '[ -e "$HERE/go" ] || exit 79' for number in range(4)})
    run(running, status=1)
    running.write("my suite/go", "")
    running.write(running.folder() / "cluster.json", json.dumps(running.record() | {"id": "0" * 16}))
    assert "unfinished run on another cluster. --fresh" in running.run("suite", "run", "./my suite", status=2).stderr
    assert sorted(run(running, "--failed").values()) == ["flaky"] * 3 + ["passed"] * 2
    assert ran(running) == ["a"]


def test_failed_runs_only_the_failures_and_a_focus_keeps_the_other_results(running):
    write_suite(running, {"a passes": noting("a"), "b flakes": noting("b", '[ -e "$HERE/go" ]'), "c fails": noting("c", "false")})
    assert "--failed finds no earlier run" in running.run("suite", "run", "./my suite", "--failed", status=2).stderr
    run(running, status=1)
    assert run(running, "--focus", "^c", status=1) == {"c fails": "failed"}
    running.write("my suite/go", "")
    assert run(running, "--failed", status=1) == {"a passes": "passed", "b flakes": "flaky", "c fails": "failed"}
    assert ran(running) == ["a", "b", "b", "c", "c", "c"]
    assert [folder.name[0] for folder in (results(running) / "failures").iterdir()] == ["c"]


def test_a_resumed_run_keeps_no_result_of_the_run_before_it(running):
    write_suite(running, {"a passes": noting("a")} | {f"b alone {number}": '[ ! -e "$HERE/crash" ] || exit 79' for number in range(4)})
    run(running)
    crash = running.write("my suite/crash", "")
    assert "pending" in run(running, "--focus", "^b", status=1).values()
    crash.unlink()
    done = running.run("suite", "run", "./my suite", status=1)
    assert "3 of the 5 tests have their results already" in done.stderr
    assert ran(running) == ["a", "a"]


def test_failed_refuses_to_run_nothing_and_a_skip_mends_no_failure(running):
    write_suite(running, {"a passes": "true", "b fails": '[ -e "$HERE/go" ] && exit 77; false'})
    run(running, status=1)
    assert "--failed finds no failure" in running.run("suite", "run", "./my suite", "--failed", "--focus", "^a", status=2).stderr
    running.write("my suite/go", "")
    assert run(running, "--failed", status=1) == {"a passes": "passed", "b fails": "failed"}


def test_a_secret_is_masked_in_the_files_that_a_failed_test_leaves(running):
    write_suite(running, {"a fails": 'echo "password: hunter2hunter2" | tee "$ARTIFACTS/own"; false'})
    run(running, status=1)
    assert [next(results(running).glob(f"failures/*/{name}")).read_text() for name in ("own", "output.log")] == ["password: ***\n"] * 2


def test_a_node_that_ends_stops_the_run_and_fails_no_test(running):
    write_suite(running, {"a waits": 'touch "$HERE/waits"; until [ -e "$HERE/go" ]; do sleep 0.05; done; false'})
    process = running.start("suite", "run", "./my suite")
    wait_until((running.root / "my suite/waits").exists)
    running.run("down")
    running.write("my suite/go", "")
    assert "node01" in running.finish(process, 1).stderr
    assert junit(running) == {"a waits": [("error", "did not run")]}


def test_the_program_gets_its_arguments_and_a_kubeconfig_of_this_cluster_alone(running):
    write_suite(running, {"a looks": 'echo "$FLAGS $WORD" >"$HERE/seen"; cat "$KUBECONFIG" >"$HERE/config"'},
                arguments=["--nodes=${nodes}", "--data=${suite}/a b"], env={"WORD": "$(not run) ${kubernetesVersion}"}, timeout="90s")
    running.run("suite", "run", "./my suite", KUBECONFIG="/another/cluster")
    seen = (running.root / "my suite/seen").read_text()
    assert seen.endswith(f"--nodes=1 --data={running.root}/my suite/a b $(not run) 1.34.3\n") and "--ginkgo.timeout=90s" in seen
    assert yaml.safe_load((running.root / "my suite/config").read_text())["clusters"][0]["cluster"]["server"].startswith("https://127.0.0.1:")
    assert list(running.root.glob("state/suites/*/kubeconfig")) == []


def test_filters_narrow_the_suite_s_choice_and_shards_share_it_out(kci):
    write_suite(kci, dict.fromkeys(["a gpu 1", "b gpu 2", "c gpu 3", "d gpu slow", "e nic 1", "f gpu other"], "true"),
                labels="gpu", focus=r"\d|slow", skip="slow")

    def listed(*flags):
        return [name[0] for name in kci.report("suite", "run", "./my suite", "--list", *flags)]

    assert listed() == ["a", "b", "c"]
    assert listed("--focus", "1", "--focus", "3|slow") == listed("--skip", "2") == ["a", "c"]
    assert [listed("--shard", f"{shard}/2") for shard in (1, 2)] == [["a", "c"], ["b"]]
    assert kci.leftovers() == []


@pytest.mark.parametrize("flags, keys, status, message", [
    (["--focus", "absent"], {}, 1, "--focus and --skip leave none of the 1 tests"),
    ([], {"focus": "absent"}, 1, "selects none of the tests"),
    (["--shard", "2/2"], {}, 1, "the shard 2 of 2 gets none"),
    (["--shard", "3/2"], {}, 2, '--shard="3/2" is not valid'),
    (["--focus", "[Slow"], {}, 2, '--focus: "[Slow" is not a regular expression'),
    (["--fresh", "--failed"], {}, 2, "Give only one"),
    (["--nodes", "1"], {"settings": {"KUBEVIRT_NUM_NODES": 2}}, 2, "your settings say otherwise:\n  KUBEVIRT_NUM_NODES=2"),
    ([], {"settings": {"KUBEVIRT_NUM_NODES": 0}}, 2, "suite.yaml:3: KUBEVIRT_NUM_NODES"),
    ([], {"settings": {"KUBEVIRTCI_STATE_DIR": "x"}}, 2, "not a setting that shapes a cluster"),
    ([], {"settingsSince": {"next": {}}}, 2, "not a minor of Kubernetes"),
    ([], {"arguments": ["${kubeconf}"]}, 2, "suite.yaml:2: ${kubeconf} means nothing here"),
    ([], {"timeout": "long"}, 2, 'timeout "long" is not valid'),
    ([], {"knownFailures": [{"test": "a"}]}, 2, "reason"),
    ([], {"download": {"url": "https://example.test/my.test"}}, 2, "either `sha256` or `checksums`"),
    ([], {"program": "other.test"}, 2, "has no download of other.test"),
    ([], {"images": ["example.test/absent:v1"]}, 2, "the cache lacks the image example.test/absent:v1"),
])
def test_a_mistake_is_named_before_a_cluster_is_made(kci_with_image, flags, keys, status, message):
    write_suite(kci_with_image, {"a passes": "true"}, **keys)
    assert message in kci_with_image.refusal("suite", "run", "./my suite", *flags, status=status)


def test_a_suite_s_file_may_be_saved_on_windows(kci):
    write_program(kci, "my suite", {"a passes": "true", "b passes": "true"})
    kci.write("my suite/suite.yaml", "\ufeffversion: 1\r\nprogram: my.test\r\nfocus: ^b\r\n")
    assert kci.report("suite", "run", "my suite/", "--list") == ["b passes"]


def test_an_unknown_suite_and_a_program_that_is_no_ginkgo_s_are_named(kci):
    assert "Did you mean conformance?" in kci.refusal("suite", "run", "conformence")
    write_suite(kci, {})
    kci.write("my suite/my.test", "#!/bin/sh\necho flag provided but not defined; exit 2\n")
    assert "did not list its tests, and ended with status 2" in kci.refusal("suite", "run", "./my suite", status=1)


def test_a_cluster_that_falls_short_is_refused_and_left_alone(running):
    write_suite(running, {"a passes": "true"}, settings={"KUBEVIRT_NUM_NODES": 1, "K8S_FEATURE_GATES": "DRADeviceTaints=true"})
    before = running.record()
    message = running.run("suite", "run", "./my suite", status=2).stderr
    assert "which the cluster k8s-1.34 lacks:\n  K8S_FEATURE_GATES=DRADeviceTaints=true\n" in message
    assert running.record() == before


@pytest.mark.parametrize("name, value", [("KUBEVIRT_PROVIDER", "k8s-1.33"), ("K8S_FEATURE_GATES", "DRADeviceTaints=true"),
                                         ("KUBEVIRTCI_PROXY", "http://me:hunter2hunter2@127.0.0.1:1")])
def test_a_cluster_without_the_user_s_settings_is_refused(running, name, value):
    write_suite(running, {"a passes": "true"})
    message = running.run("suite", "run", "./my suite", "--prefix", "k8s-1.34", status=2, KUBEVIRTCI_OFFLINE="false", **{name: value}).stderr
    assert f"lacks:\n  {name}=" in message and "hunter2" not in message


def test_a_cluster_of_another_build_than_the_user_s_is_refused(running):
    folder = write_programs(running, "own", kubernetes_programs("1.34.9"))
    write_suite(running, {"a passes": "true"})
    assert "lacks:\n  KUBEVIRTCI_KUBERNETES_DIR=" in running.run("suite", "run", "./my suite", status=2, KUBEVIRTCI_KUBERNETES_DIR=folder).stderr


def test_a_cluster_without_the_suite_s_drop_ins_is_refused(running):
    write_suite(running, {"a passes": "true"}, settings={"KUBEVIRTCI_DROPINS": "${suite}/dropins"})
    running.write("my suite/dropins/feature.yaml", "kubelet: {flags: {v: 5}}")
    running.write(running.folder() / "cluster.json", json.dumps(running.record() | {
        "dropins_digest": "other", "request": running.record()["request"] | {"KUBEVIRTCI_DROPINS": "content other"}}))
    assert "lacks:\n  KUBEVIRTCI_DROPINS=" in running.run("suite", "run", "./my suite", status=2).stderr


def test_a_cluster_that_exists_gets_the_suite_s_add_ons_before_any_test(running):
    write_suite(running, {"a passes": noting("a")}, settings={"KUBEVIRTCI_ADDONS": "kubevirt"})
    assert "kubevirt" in running.run("suite", "run", "./my suite", status=2, KUBEVIRTCI_MIRROR="").stderr
    assert not (running.root / "my suite/ran").exists()


def test_a_new_cluster_gets_the_suite_s_settings_and_the_user_s(kci_with_image):
    kci = kci_with_image
    write_suite(kci, {"a passes": "true"}, settings={"K8S_API_RUNTIME_CONFIG": "a/v1=true", "KUBEVIRT_NUM_NUMA_NODES": 2})
    done = kci.run("suite", "run", "./my suite", "--retain", status=1, K8S_API_RUNTIME_CONFIG="b/v1=true", KUBEVIRT_NUM_VCPU="2")
    assert "the kernel of node01 panicked" in done.stderr
    request = kci.record()["request"]
    assert (request["K8S_API_RUNTIME_CONFIG"], request["KUBEVIRT_NUM_NUMA_NODES"]) == ("a/v1=true,b/v1=true", "2")


class TestPrograms:
    TESTS = {"x [Conformance]": "true"}

    def test_a_missing_one_is_named(self, kci):
        folder = kci.write("programs/other", "").parent
        assert f"KUBEVIRTCI_SUITE_DIR={folder} holds no e2e.test" in kci.refusal("suite", "run", "dra", KUBEVIRTCI_SUITE_DIR=folder)
        kci.write("programs/e2e.test", PROGRAM)
        assert "chmod +x" in kci.refusal("suite", "run", "dra", KUBEVIRTCI_SUITE_DIR=folder)
        assert "Set KUBEVIRTCI_SUITE_DIR or KUBEVIRTCI_MIRROR" in kci.refusal("suite", "run", "dra", KUBEVIRTCI_MIRROR="")

    def served(self, kci):
        write_program(kci, "real", self.TESTS)
        return f"#!/bin/sh\nexec '{kci.root}/real/my.test' \"$@\"\n".encode()

    def test_the_release_s_is_checked_and_fetched_once(self, kci, mirror):
        archive = tar_of({"kubernetes/test/bin/e2e.test": self.served(kci)}, "w:gz")
        mirror.files |= {RELEASE: archive, f"{RELEASE}.sha256": b"0" * 64}
        assert "wrong checksum" in kci.refusal("suite", "run", "conformance", status=1)
        mirror.replace(RELEASE, archive)
        assert kci.report("suite", "run", "conformance", "--list") == list(self.TESTS)
        assert kci.report("suite", "run", "conformance", "--list", KUBEVIRTCI_MIRROR="") == list(self.TESTS)

    @pytest.mark.parametrize("source", ["sha256", "checksums"])
    def test_a_digest_comes_from_the_suite_or_from_github(self, kci, mirror, source):
        program = mirror.files["/example.test/my.test"] = self.served(kci)

        def describe(digest):
            mirror.files["/example.test/release"] = json.dumps({"assets": [{"name": "other", "digest": "sha256:" + "1" * 64},
                                                                           {"name": "my.test", "digest": f"sha256:{digest}"}]}).encode()
            download = {"url": "https://example.test/my.test", source: digest if source == "sha256" else "https://example.test/release"}
            kci.write("my suite/suite.yaml", json.dumps({"version": 1, "program": "my.test", "download": download}))

        describe("0" * 64)
        assert "wrong checksum" in kci.refusal("suite", "run", "./my suite", status=1)
        describe(hashlib.sha256(program).hexdigest())
        assert kci.report("suite", "run", "./my suite", "--list") == list(self.TESTS)

    def test_an_own_kubernetes_brings_its_own(self, kci):
        folder = write_programs(kci, "own", kubernetes_programs("1.34.9"))
        assert "Build e2e.test too" in kci.refusal("suite", "run", "conformance", KUBEVIRTCI_KUBERNETES_DIR=folder)
        write_program(kci, folder, self.TESTS, "e2e.test")
        assert kci.report("suite", "run", "conformance", "--list", KUBEVIRTCI_KUBERNETES_DIR=folder) == list(self.TESTS)


class TestLanes:
    def test_a_suite_gives_its_settings_and_each_shard_its_share(self, tmp_path):
        project = Project(tmp_path)
        text = """lanes: [{name: one, suite: {name: dra, focus: "it's $HOME"}, shards: 2, settings: {KUBEVIRT_NUM_NODES: 3}}]"""
        [lane] = json.loads(project.lane(text, "list", "-o", "json"))
        assert (lane["settings"]["KUBEVIRTCI_DRA"], lane["settings"]["KUBEVIRT_NUM_NODES"], lane["timeoutSeconds"]) == ("true", "3", 6 * 3600)
        (tmp_path / "stand-in").write_text(STAND_IN + '[[ $1 != suite ]] || echo "$*" >>suites\n')
        project.lane(text, "run", "--jobs", "1")
        assert project.lines("suites") == [f"suite run --fresh --focus=it's $HOME --shard {shard}/2 -- dra" for shard in (1, 2)]

    def test_a_lane_without_shards_takes_no_shard_from_its_caller(self, tmp_path):
        project = Project(tmp_path)
        (tmp_path / "stand-in").write_text(STAND_IN + '[[ $1 != suite ]] || echo "$*" >>suites\n')
        project.lane("lanes: [{name: one, suite: dra}]", "run", KCI_SHARD="2", KCI_SHARDS="2")
        assert project.lines("suites") == ["suite run --fresh -- dra"]

    @pytest.mark.parametrize("entry, message", [("suite: dro", "Did you mean dra?"), ("suite: dra, command: make", "takes the place of `command`"),
                                                ("suite: dra, settings: {KUBEVIRTCI_DRA: false}", "needs KUBEVIRTCI_DRA=true"),
                                                ("suite: {name: dra, skip: '[Slow'}", "not a regular expression")])
    def test_a_mistake_is_refused_with_its_line(self, tmp_path, entry, message):
        project = Project(tmp_path)
        project.lane(f"lanes:\n- {{name: one, {entry}}}", "run", status=2)
        assert "lanes.yaml:2" in project.stderr and message in project.stderr
