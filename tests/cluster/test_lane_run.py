"""Lanes with real clusters, and an exported Job before a real API server."""

import json
import shlex
from xml.etree import ElementTree

import pytest
import yaml

from harness.cluster import DRA
from harness.host import write_files
from harness.manifests import core

LANES = """
lanes:
  - name: dra
    settings: {KUBEVIRTCI_DRA: true}
    command: kci verify && kubectl get resourceslices --output name
  - name: plain
    command: kubectl get nodes --output name && kubectl get deviceclasses,resourceslices
  - name: failing
    settings: {KUBEVIRTCI_DRA: true}
    command: kubectl create configmap evidence && exit 3
"""
# Making the ConfigMap a second time fails unless the cluster was reset.
FOR_DEBUGGING = """
settings: {KUBEVIRTCI_DRA: true}
lanes:
  - name: flaky
    providers: [k8s-1.33, k8s-1.34]
    exclude: [{provider: k8s-1.33}]
    setup: kubectl create configmap prepared
    command: kubectl get configmap prepared --output name && [[ ${KCI_RETRY:-0} == 1 ]]
    retries: 1
  - name: stuck
    command: kubectl apply --filename waiting.yaml && exit 3
    optional: true
"""


def test_three_lanes_give_their_statuses_reports_and_logs_and_leave_nothing(new_cluster, tmp_path):
    # The runner's own KUBEVIRTCI_DRA must not reach the plain lane.
    runner = new_cluster(DRA, ARTIFACTS=tmp_path)
    write_files(runner.scratch, {"lanes.yaml": LANES})
    results = runner.report("lane", "run", "lanes.yaml", status=3, timeout=3600)
    assert [(lane["name"], lane["result"], lane["status"]) for lane in results] == [("dra", "passed", 0), ("plain", "passed", 0), ("failing", "failed", 3)]
    assert json.loads((tmp_path / "timings.json").read_text()) == results
    suites = ElementTree.parse(tmp_path / "junit.lanes.xml").getroot()
    assert [(suite.get("name"), suite.get("failures"), suite.get("errors")) for suite in suites] == [
        ("dra", "0", "0"), ("plain", "0", "0"), ("failing", "1", "0")]
    assert "configmap/evidence" in suites.find(".//failure").text

    assert "node01-pci.resource.kubevirt.io" in (tmp_path / "dra/test.log").read_text()
    assert (tmp_path / "plain/test.log").read_text() == "node/node01\nNo resources found\n"
    assert [logs.parent.name for logs in tmp_path.glob("*/cluster-logs")] == ["failing"]
    assert "kubelet" in (tmp_path / "failing/cluster-logs/node01/journal.log").read_text()
    assert runner.leftovers() == []


def test_the_vms_that_a_command_starts_outlast_it_and_go_with_the_lane(new_cluster, tmp_path):
    runner = new_cluster(DRA, ARTIFACTS=tmp_path)
    write_files(runner.scratch, {"lanes.yaml": json.dumps({"lanes": [{
        "name": "untidy", "settings": DRA, "setup": "kci fork extra && kci pause",
        "command": 'kci --prefix extra kubectl get --raw /readyz && rm -rf "$KUBEVIRTCI_CONFIG_PATH"'}]})})
    runner.kci("lane", "run", "lanes.yaml", timeout=3600)
    assert runner.leftovers() == []


@pytest.fixture
def retaining_runner(new_cluster, tmp_path):
    runner = new_cluster(DRA, ARTIFACTS=tmp_path)
    yield runner
    for left in runner.report("list"):
        runner.kci("down", "--prefix", left["name"], variables={"KUBEVIRTCI_CONFIG_PATH": left["configPath"]})


def test_a_retry_gets_a_reset_cluster_and_a_failed_optional_lane_is_retained(retaining_runner, tmp_path):
    runner = retaining_runner
    waiting = [*runner.make.claim("wish", device_class="absent.example.test"), runner.make.pod("waiting", claims=["wish"])]
    write_files(runner.scratch, {"lanes.yaml": FOR_DEBUGGING, "waiting.yaml": yaml.safe_dump_all(waiting)})
    flaky, stuck = runner.report("lane", "run", "lanes.yaml", "--retain", "--jobs=1", timeout=3600)
    [selection] = stuck["retained"]
    with runner.sibling(None) as kept:
        kept.environment.update(word.split("=", 1) for word in shlex.split(selection)[1:])
        assert kept.kube.get("pod", "waiting")["status"]["phase"] == "Pending"
    assert [(lane["result"], lane["status"]) for lane in (flaky, stuck)] == [("flaky", 0), ("failed", 3)]
    assert (tmp_path / flaky["name"] / "test-retry-1.log").read_text() == "configmap/prepared\n"
    assert "no DeviceClass absent.example.test" in ElementTree.parse(tmp_path / "junit.lanes.xml").find(".//failure").text
    assert runner.leftovers() == []


def test_the_exported_job_meets_the_baseline_pod_security_level(cluster, kube):
    def admit(pod_spec, **options):
        pod = json.dumps(core("Pod", "lane", spec=pod_spec))
        return kube.run("create", "--namespace=lanes", "--dry-run=server", "--filename=-", input=pod, **options)

    write_files(cluster.scratch, {"lanes.yaml": LANES})
    exported = cluster.kci("lane", "export", "lanes.yaml", "--format", "job").stdout
    namespace = core("Namespace", "lanes")
    namespace["metadata"]["labels"] = {f"pod-security.kubernetes.io/{mode}": "baseline" for mode in ("enforce", "warn")}
    kube.apply(namespace)
    kube.until("the namespace's account", lambda: "default" in kube.named("serviceaccounts", "--namespace=lanes"))
    kube.run("create", "--namespace=lanes", "--warnings-as-errors", "--filename=-", input=exported)
    kube.until("the Job's pods to be admitted", lambda: len(kube.named("pods", "--namespace=lanes")) == 3)

    privileged = {**yaml.safe_load(exported)["spec"]["template"]["spec"], "hostIPC": True}
    assert 'violates PodSecurity "baseline' in admit(privileged, status=1).stderr
