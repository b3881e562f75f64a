"""KUBEVIRTCI_DEVICE_MODE=device-plugin, on each provider. The numbers are those of the table in the docs."""

import pytest

from harness import driver, waiting
from harness.cluster import BOTH_DEVICES, DRA
from harness.kube import main_status, serials
from harness.manifests import PLUGIN_RESOURCE

ONE = {PLUGIN_RESOURCE: 1}
UNTIL_TOLD = "until [ -e /tmp/quit ]; do sleep 1; done"
PRE_START = "a container starts with"


@pytest.fixture(scope="class")
def settings():
    return {**DRA, "KUBEVIRTCI_DEVICE_MODE": "device-plugin"}


def counts(kube):
    status = kube.get("node", "node01")["status"]
    return tuple(int(status[field].get(PLUGIN_RESOURCE, 0)) for field in ("capacity", "allocatable"))


def await_counts(kube, capacity, allocatable, timeout=waiting.DEADLINE):
    kube.until(f"capacity {capacity} and allocatable {allocatable}", lambda: counts(kube) == (capacity, allocatable), timeout)


def restart_container(kube, pod):
    before = main_status(kube.get("pod", pod))["restartCount"]
    kube.exec(pod, "touch /tmp/quit", status=None)
    kube.await_restarts(pod, before + 1)


class TestDevicePlugin:
    @pytest.fixture(autouse=True)
    def both_devices_offered(self, kube):
        await_counts(kube, 2, 2)

    def test_verify_passes_and_dra_offers_nothing(self, cluster, kube, minor):
        assert len(serials(cluster.verify()["pods"][0]["output"])) == 1
        if minor >= 34:
            assert kube.get("resourceslices")["items"] == []

    def test_a_container_with_two_devices_gets_both_addresses(self, cluster, kube, make):
        [said] = kube.complete(make.pod("greedy", "nvme-probe && echo $PCI_RESOURCE_DEVICES_KUBEVIRT_IO_NVME", limits={PLUGIN_RESOURCE: 2}))
        assert serials(said) == BOTH_DEVICES
        assert sorted(said.split()[-1].split(",")) == sorted(row["pciAddress"] for row in cluster.devices().values())

    def test_a_failed_device_leaves_allocatable_and_shows_in_the_pod(self, cluster, kube, make, minor):
        kube.start(make.pod("holder", limits=ONE))
        [held] = kube.probe("holder")
        with driver.failed_device(cluster, held):
            assert counts(kube) == (2, 1)
            kube.exec("holder", "nvme-probe", status=1)
            if minor >= 34:
                kube.await_health("holder", "Unhealthy")
        assert (counts(kube), kube.probe("holder")) == ((2, 2), [held])

    def test_a_quota_is_enforced(self, kube, make):
        kube.set_quota(f"requests.{PLUGIN_RESOURCE}", "1")
        kube.create(make.pod("allowed", limits=ONE))
        assert "exceeded quota" in kube.create(make.pod("surplus", limits=ONE), status=1).stderr

    def test_24_one_of_four_devices_turns_unhealthy_and_recovers(self, cluster, kube, make):
        with driver.added_devices(cluster, 2):
            kube.start(make.pod("holder", limits=ONE))
            [held] = kube.probe("holder")
            with driver.failed_device(cluster, held):
                assert (counts(kube), kube.phase("holder")) == ((4, 3), "Running")
            assert (counts(kube), kube.probe("holder")) == ((4, 4), [held])

    def test_25_a_failed_list_empties_allocatable_and_later_capacity(self, cluster, kube, minor):
        with driver.side_channel_fault(cluster, "list-and-watch"):
            await_counts(kube, 2, 0)
            # The kubelet's five minutes are waited out on one provider only.
            if minor == 34:
                await_counts(kube, 0, 0, timeout=300 + waiting.DEADLINE)
        await_counts(kube, 2, 2)

    def test_26_a_plugin_whose_options_fail_is_not_registered(self, cluster, kube):
        with driver.side_channel_fault(cluster, "options"):
            driver.restart(cluster, saying="GetDevicePluginOptions failed")
            driver.await_log(cluster, "cannot register with the kubelet")
            kube.until("no device to be allocatable", lambda: counts(kube)[1] == 0)
            assert driver.REGISTERED not in driver.log(cluster)
        driver.await_log(cluster, driver.REGISTERED)

    def test_27_a_pod_keeps_its_device_through_every_restart(self, cluster, kube, make):
        kube.start(make.pod("holder", UNTIL_TOLD, limits=ONE, restartPolicy="Always"))
        [held] = kube.probe("holder")
        # The container comes last: a new kubelet may take an exited one for the pod's only one (kubernetes/issues/133382).
        for restart in (lambda: driver.restart_kubelet(cluster), lambda: driver.restart(cluster), lambda: restart_container(kube, "holder")):
            restart()
            assert serials(kube.until("the pod to answer", lambda: kube.exec("holder", "nvme-probe", status=None))) == [held]
        # In this mode the driver learns the holders from the kubelet's podresources service.
        kube.until("podresources to list the pod", lambda: cluster.devices()[held]["pods"] == ["default/holder"])
        await_counts(kube, 2, 2)
        [other] = kube.complete(make.pod("newcomer", "nvme-probe", limits=ONE))
        assert sorted([held, *serials(other)]) == BOTH_DEVICES

    def test_28_pre_start_comes_before_each_start_and_can_block_it(self, cluster, kube, make):
        with driver.fault(cluster, "prepare"):
            kube.create(make.pod("gated", UNTIL_TOLD, limits=ONE, restartPolicy="Always"))
            kube.await_event("gated", "injected fault")
            assert "running" not in main_status(kube.get("pod", "gated")).get("state", {})
        [held] = serials(kube.until("the pod to answer", lambda: kube.exec("gated", "nvme-probe", status=None), waiting.AFTER_RETRY))
        with driver.saying_again(cluster, f"{PRE_START} {held}"):
            restart_container(kube, "gated")
