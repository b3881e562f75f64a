"""`kci driver check`: our driver passes every check, and each check notices the one defect that it is there for."""

import json
from xml.etree import ElementTree

import pytest

from harness import driver
from harness.manifests import DRIVER, warning

DEFECTS = {
    "slices-valid": ("incomplete-pool", "announces 2 slices and has 1"),
    "slices-stable": ("restless-slices", "seconds later"),
    "isolation": ("leaks-addresses", "ALL_DEVICES"),
    "sharing": ("single-use-claims", "CDI"),
    "exhaustion": ("keeps-devices", "is still prepared for claim"),
    "prepare-idempotent": ("prepares-once", "it is prepared already"),
    "unprepare-clean": ("leaves-cdi-files", "which names the claim"),
    "health": ("wrong-health", "Unhealthy"),
    "claim-status": ("wrong-status", '"status":"False"'),
    "kubevirt-metadata": ("wrong-metadata", "nvme-1"),
    "device-failure": ("ignores-failure", "nvme-0"),
    "hot-plug": ("ignores-new-devices", "nvme-2"),
    "driver-restart": ("forgets-claims", "CDI"),
    "kubelet-restart": ("publishes-once", "the slices list []"),
    "node-restart": ("crashes-after-reboot", "has not rolled out"),
    "delete-while-down": ("unprepares-own-only", "is still there"),
    "kill-during-prepare": ("stale-lock", "prepare.lock is taken"),
    "rolling-update": ("forgets-claims", "CDI")}
ON_REQUEST = {
    "power-cut": ("needs-clean-exit", "has not rolled out"),
    "partition": ("forgets-offline", "CDI"),
    "upgrade": ("pins-version", "the state is of another Kubernetes")}
QUICK = ["slices-valid", "sharing", "kubevirt-metadata"]


def state_of(cluster):
    kube = cluster.kube
    [daemon_set] = kube.get("daemonsets", driver.IN_NAMESPACE)["items"]
    return (sorted(kube.named("namespaces")), kube.published(), daemon_set["spec"], cluster.devices(), cluster.report("ports"),
            kube.get("resourceclaims,validatingadmissionpolicies", "--all-namespaces")["items"])


def failure_of(cluster, check, *flags):
    report = cluster.report("driver", "check", "--only", check, *flags, "--timeout", 60, status=1, timeout=1800)
    [result] = [result for result in report["checks"] if result["result"] != "skipped"]
    print(json.dumps(result, indent=1))
    assert (result["name"], result["result"]) == (check, "failed") and result["rule"]
    return result


class TestDriverCheck:
    @pytest.mark.parametrize("flags, checks", [([], [*DEFECTS, "removal"]), (["--only", ",".join(QUICK)], QUICK)], ids=["all", "quick"])
    def test_our_driver_passes_and_the_cluster_is_as_before(self, cluster, tmp_path, flags, checks):
        before = state_of(cluster)
        report = cluster.report("driver", "check", *flags, "--junit", tmp_path / "junit.xml", timeout=3600)
        assert {result["name"]: result["result"] for result in report["checks"] if result["result"] != "skipped"} == dict.fromkeys(checks, "passed")
        suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
        assert (suite.get("name"), suite.get("tests"), suite.get("failures")) == (DRIVER, str(len(DEFECTS) + 1), "0")
        assert state_of(cluster) == before

    def test_a_user_s_command_and_parameters_reach_the_pod(self, cluster, tmp_path):
        (tmp_path / "check.yaml").write_text("{version: 1, parameters: {wipe: true}, command: 'env | grep WIPE >&2; exit 3'}")
        said = cluster.kci("driver", "check", "--only=sharing", "--config", tmp_path / "check.yaml", status=1, timeout=900).stdout
        assert "Rule: Two pods" in said and "exited with status 3: KCI_NVME_0_WIPE=true" in said and "/plugin] " in said

    def test_it_cannot_be_told_to_have_a_defect(self, cluster):
        cluster.ssh("touch /var/lib/kci/lab/faults/defect-leaks-addresses")
        cluster.kci("driver", "check", "--only=isolation", timeout=900)
        assert b"injected defect" not in (cluster.binary.parent / "kci-dra-driver").read_bytes()


def made_ready_for(cluster, check):
    """Returns the check's flags."""
    if check == "partition":
        cluster.kci("node", "add", timeout=1800)
    return ["--to", "k8s-1.33"] if check == "upgrade" else []


class TestOnRequest:
    @pytest.mark.parametrize("check", ON_REQUEST)
    def test_our_driver_passes_and_the_cluster_is_whole(self, cluster, check):
        report = cluster.report("driver", "check", "--only", check, *made_ready_for(cluster, check), timeout=3600)
        assert [(result["name"], result["result"]) for result in report["checks"] if result["result"] != "skipped"] == [(check, "passed")]
        status = cluster.report("status")
        assert (status["state"], status["provider"], {node["fault"] for node in status["nodes"]}) == ("running", "k8s-1.34", {None})
        if check == "partition":
            cluster.kci("node", "remove", "node02")


class TestDefects:
    @pytest.fixture(scope="class")
    def shared_cluster(self, new_cluster):
        with new_cluster() as cluster:
            cluster.binary = driver.kci_with_defects(cluster.scratch)
            cluster.up()
            yield cluster

    @pytest.fixture
    def spoilt(self, cluster):
        yield cluster
        cluster.kci("reset")

    @pytest.mark.parametrize("check", DEFECTS)
    def test_a_check_fails_for_its_defect(self, spoilt, check):
        defect, symptom = DEFECTS[check]
        spoilt.ssh(f"touch /var/lib/kci/lab/faults/defect-{defect}")
        assert symptom in failure_of(spoilt, check)["detail"]

    @pytest.mark.parametrize("check", ON_REQUEST)
    def test_a_check_on_request_fails_for_its_defect(self, spoilt, check):
        defect, symptom = ON_REQUEST[check]
        flags = made_ready_for(spoilt, check)
        for node in spoilt.kube.named("nodes"):
            spoilt.ssh(f"touch /var/lib/kci/lab/faults/defect-{defect}; sync", node)
        assert symptom in failure_of(spoilt, check, *flags)["detail"]

    def test_a_defect_fails_only_its_own_check_among_those_that_run_side_by_side(self, spoilt):
        spoilt.ssh("touch /var/lib/kci/lab/faults/defect-wrong-status")
        done = spoilt.kci("driver", "check", "--only=isolation,claim-status,kubevirt-metadata", "--output=json", status=1, timeout=900)
        assert "Checking isolation, claim-status, kubevirt-metadata" in done.stderr
        verdicts = {result["name"]: result["result"] for result in json.loads(done.stdout)["checks"] if result["result"] != "skipped"}
        assert verdicts == {"isolation": "passed", "claim-status": "failed", "kubevirt-metadata": "passed"}

    def test_removal_fails_for_a_slice_that_the_kubelet_does_not_know_as_its_node_s(self, spoilt):
        node = spoilt.kube.get("node", "node01")["metadata"]
        owner = {"apiVersion": "v1", "kind": "Node", "name": "node01", "uid": node["uid"]}
        spoilt.kube.apply({"apiVersion": "resource.k8s.io/v1", "kind": "ResourceSlice", "metadata": {"name": "stray", "ownerReferences": [owner]},
                           "spec": {"driver": DRIVER, "allNodes": True, "pool": {"name": "stray", "generation": 1, "resourceSliceCount": 1}}})
        assert "the slice stray is still there" in failure_of(spoilt, "removal")["detail"]

    def test_a_failure_shows_the_warnings_of_its_own_check_alone(self, spoilt):
        spoilt.ssh("touch /var/lib/kci/lab/faults/defect-single-use-claims")
        with spoilt.in_background("driver", "check", "--only=slices-valid,slices-stable,sharing", "--timeout=60") as check:
            assert any("Checking slices-valid" in line for line in check.stdout)
            spoilt.kube.apply(warning("kci-check", "listed-last"))  # during the quiet seconds of slices-stable
            said = check.stdout.read()
        assert "sharing failed." in said and "[event of check-2] Failed" in said and "listed-last" not in said
