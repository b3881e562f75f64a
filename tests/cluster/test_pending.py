"""`kci devices --pod` names each cause for which the real scheduler or kubelet leaves a pod pending."""

import pytest

from harness import driver
from harness.manifests import DRIVER, core
from harness.pending import by_device, explained, verdict_on

SIZE = f'device.capacity["{DRIVER}"].size'


def wanting(make, name, constraints=(), **details):
    [claim] = make.claim(name)
    claim["spec"]["devices"]["requests"][0]["exactly"].update(details)
    claim["spec"]["devices"]["constraints"] = list(constraints)
    return claim


class TestPendingPod:
    def test_an_unknown_class(self, cluster, make):
        verdict, text = explained(cluster, make.claim("wish", device_class="absent.example.test"))
        assert verdict["cause"] == "unknown-class" and "no DeviceClass absent.example.test. The cluster has pci.kubevirt.io" in text

    def test_a_selector_that_no_device_is_large_enough_for_even_while_one_is_held(self, cluster, kube, make, tmp_path):
        kube.start(make.claim("held"), make.pod("holder", claims=["held"]))
        verdict, text = explained(cluster, make.claim("wish", selector=f'{SIZE}.compareTo(quantity("10Gi")) >= 0'))
        assert by_device(verdict) == {"nvme-0": "selector", "nvme-1": "selector"}
        assert text.startswith("No device is large enough.") and "nvme-1 on node01 has size=500Mi" in text
        cluster.kci("logs", tmp_path)
        assert (tmp_path / "pending.txt").read_text() == f"default/waiting is pending. {text}\n"
        assert "pci.kubevirt.io" in (tmp_path / "deviceclasses.yaml").read_text()
        assert kube.get("validatingadmissionpolicies,validatingadmissionpolicybindings")["items"] == []

    def test_a_selector_with_a_binding_and_a_version(self, cluster, make):
        selector = f'cel.bind(own, device.attributes["{DRIVER}"], own.index == 1 && own.driverVersion.isGreaterThan(semver("99.0.0")))'
        verdict, text = explained(cluster, make.claim("wish", selector=selector))
        assert verdict["cause"] == "selector" and "index=0" in text and "driverVersion=" in text

    def test_a_selector_that_fails(self, cluster, make):
        verdict, text = explained(cluster, make.claim("wish", selector=f'device.attributes["{DRIVER}"].colour == "red"'))
        assert verdict["cause"] == "selector-error" and "no such key: colour" in text

    def test_too_few_devices(self, cluster, make):
        verdict, text = explained(cluster, wanting(make, "wish", count=3))
        assert verdict["cause"] == "too-few" and "it needs 3 on one node, and no node has more than 2" in text

    def test_a_constraint(self, cluster, make):
        verdict, text = explained(cluster, wanting(make, "wish", [{"matchAttribute": f"{DRIVER}/serial"}], count=2))
        assert verdict["cause"] == "constraint" and f"the same {DRIVER}/serial" in text and 'has "nvme-1"' in text

    def test_another_node(self, cluster, make):
        empty = core("Node", "empty")
        empty["metadata"]["labels"] = {"kubernetes.io/hostname": "empty"}
        verdict, _ = explained(cluster, empty, make.claim("wish"), node="empty")
        assert (verdict["cause"], set(by_device(verdict).values())) == ("other-node", {"other-node"})

    @pytest.mark.parametrize("source, kind", [("claims", "ResourceClaim"), ("templates", "ResourceClaimTemplate")])
    def test_a_missing_claim(self, cluster, kube, make, source, kind):
        kube.create(make.pod("waiting", **{source: ["wish"]}))
        verdict, text = verdict_on(cluster)
        assert verdict["cause"] == "missing-claim" and f"The {kind} default/wish does not exist." in text

    def test_a_holder(self, cluster, kube, make):
        kube.start(make.claim("held", serial="nvme-1"), make.pod("holder", claims=["held"]))
        verdict, text = explained(cluster, make.claim("wish", serial="nvme-1"))
        assert verdict["cause"] == "held" and text.startswith("No device is free.") and "nvme-1 on node01 is held by the pod default/holder." in text

    def test_the_driver_s_own_error(self, cluster, kube, make):
        with driver.fault(cluster, "prepare"):
            kube.create(make.claim("wish"), make.pod("waiting", claims=["wish"]))
            kube.await_event("waiting", "FailedPrepareDynamicResources")
            verdict, text = verdict_on(cluster)
        assert verdict["cause"] == "prepare" and "injected fault: prepare error" in text

    def test_status_names_a_probe_that_is_too_hasty_for_emulation(self, cluster, kube, make):
        if cluster.report("plan")["accel"] != "tcg":
            pytest.skip("it is about emulation")
        pod = make.pod("hasty")
        pod["spec"]["containers"][0]["readinessProbe"] = {"httpGet": {"host": "127.0.0.1", "port": 9099}, "periodSeconds": 2}
        pod["spec"]["hostNetwork"] = True
        pod["spec"]["containers"][0]["command"][-1] = "nc -ll -p 9099 -e sleep 30"
        kube.create(pod)
        kube.await_event("hasty", "Unhealthy.*Timeout")
        [hint] = [hint for hint in cluster.report("status")["hints"] if "default/hasty" in hint]
        assert "readiness probe" in hint and "timeoutSeconds" in hint
