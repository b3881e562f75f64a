"""Two nodes from one file, with every kind of device and the gates of today's DRA features."""

import json
import re

import pytest

from harness import driver, images, waiting
from harness.hardware import HOLD, await_probe, claiming, example, mediated_devices, probed, request
from harness.host import require_program
from harness.kube import main_status
from harness.manifests import DRIVER

PLACES = {
    "node01": {"nvme-0": (0, ""), "gpu-0": (0, ""), "gpu-1": (1, "a"), "nic-0": (1, "a"), "vgpu-0": (0, "")},
    "node02": {"nic-0": (0, ""), "nvme-0": (1, "b"), "nvme-1": (1, "b"),
               **{f"gpu-{index}": (int(index >= 14), "b" if index >= 22 else "") for index in range(29)}},
}
EACH_KIND = [request("nvme"), request("gpu"), request("nic"), request("vgpu", type="small")]
METADATA = "/var/run/kubernetes.io/dra-device-attributes/resourceclaims/{}/{}/" + DRIVER + "-metadata.json"


@pytest.fixture(scope="module")
def shared_cluster(pool, two_node_settings):
    yield pool.take(two_node_settings)
    pool.give_back()


def offered(kube, node="node01"):
    """The node's devices, with their attributes."""
    return {device["name"]: {name: next(iter(value.values())) for name, value in device["attributes"].items()}
            for item in kube.get("resourceslices")["items"] if item["spec"]["nodeName"] == node
            for device in item["spec"].get("devices", [])}


def status_of(kube, name):
    def prepared():
        return [entry for entry in kube.get("resourceclaim", name)["status"].get("devices", []) if "data" in entry]

    return {entry["device"]: entry for entry in kube.until(f"the status of {name}", prepared)}


def drive_every_kind(cluster):
    first, second = map(probed, cluster.kube.complete(
        *claiming(cluster, "first", "device-probe --peer --timeout 240", *EACH_KIND, node="node01"),
        *claiming(cluster, "second", "device-probe --peer --timeout 240", request("nic"), node="node02")))
    by_kind = {name.partition("-")[0]: fields for name, fields in first.items()}
    assert (by_kind["nvme"]["read"], by_kind["gpu"]["dma"], by_kind["gpu"]["interrupts"]) == ("ok", "ok", "3")
    assert (by_kind["vgpu"]["mapped"], by_kind["vgpu"]["memory"]) == ("4Mi", "ok")
    assert (by_kind["nic"]["peer"], second["nic-0-vf0"]["peer"]) == ("52:55:01:02:00:01", by_kind["nic"]["mac"])


class TestHardware:
    def test_pods_drive_every_kind_after_a_cold_start(self, cluster):
        cluster.down()
        assert cluster.up("--warm=false") == "cold"
        drive_every_kind(cluster)

    def test_pods_drive_every_kind_after_a_warm_start(self, cluster):
        if cluster.started != "warm":
            cluster.down()
            assert cluster.up() == "warm"
        drive_every_kind(cluster)

    @pytest.mark.parametrize("node", PLACES)
    def test_sysfs_and_the_slices_show_each_device_where_the_file_put_it(self, cluster, kube, node):
        listing = cluster.ssh("for d in /sys/bus/pci/devices/*; do read -r n <$d/numa_node; cd -P $d; echo ${d##*/} $n $PWD; done", node)
        sysfs = {address: (int(numa), path.split("/")[3:]) for address, numa, path in map(str.split, listing.splitlines())}
        roots, seen = {}, set()
        for name, attributes in offered(kube, node).items():
            seen.add(whole := attributes.get("parent", name))
            numa, switch = PLACES[node][whole]
            shown, path = sysfs[attributes["pciAddress"]]
            assert (shown, attributes["numaNode"], attributes["resource.kubernetes.io/pcieRoot"]) == (numa, numa, path[0]), name
            assert len(path) == (5 if switch else 3), name
            assert roots.setdefault(path[0], (numa, switch)) == (numa, switch), name
        assert seen == set(PLACES[node]) and len(roots) == len(set(PLACES[node].values()))

    def test_the_class_of_disks_has_nothing_else(self, cluster, kube):
        every_disk = request("nvme")
        every_disk["exactly"]["allocationMode"] = "All"
        [said] = kube.complete(*claiming(cluster, "disks", "device-probe", every_disk, node="node01"))
        assert list(probed(said)) == ["nvme-0"]

    def test_a_function_comes_as_an_interface_with_its_mac_and_vlan(self, cluster, kube):
        wishes = {"handover": "interface", "name": "net1", "mac": "02:00:00:00:00:07", "vlan": 100, "address": "192.0.2.7/24"}
        kube.start(*claiming(cluster, "inner", "device-probe --peer --timeout 600 --hold", request("nic", vfID=0), node="node01", nic=wishes))
        assert re.search("net1.*02:00:00:00:00:07.*192.0.2.7/24", kube.exec("inner", "ip address show net1"), re.DOTALL)
        assert status_of(kube, "inner")["nic-0-vf0"]["networkData"] == {
            "interfaceName": "net1", "hardwareAddress": "02:00:00:00:00:07", "ips": ["192.0.2.7/24"]}
        [untagged] = kube.complete(*claiming(cluster, "untagged", "! device-probe --peer --timeout 4", request("nic", vfID=1), node="node01"))
        [tagged] = kube.complete(*claiming(cluster, "tagged", "device-probe --peer", request("nic"), node="node02", nic={"vlan": 100}))
        assert "no peer answers" in untagged and probed(tagged)["nic-0-vf0"]["peer"] == "02:00:00:00:00:07"
        cluster.tidy()
        left = cluster.ssh("ip link show sriov0; readlink /sys/class/net/sriov0/device/virtfn0/driver")
        assert "vlan" not in left and "52:55:01:01:00:01" in left and left.endswith("vfio-pci")

    def test_qemu_in_a_pod_attaches_each_kind_from_the_metadata_alone(self, cluster, kube):
        def value(attribute, kind):
            return rf"""$(sed 's/.*{attribute}":{{"string":"\([^"]*\)".*/\1/' {METADATA.format("vm", kind)})"""

        script = rf"""printf 'info pci\nquit\n' | {require_program("qemu-system-x86_64")} -accel tcg -machine q35 -m 64 -S -nodefaults \
            -display none -L /firmware -monitor stdio -device vfio-pci,host={value("pciBusID", "gpu")} \
            -device vfio-pci,host={value("pciBusID", "nic")} -device vfio-pci,sysfsdev=/sys/bus/mdev/devices/{value("mdevUUID", "vgpu")}"""
        [said] = kube.complete(*claiming(cluster, "vm", script, *EACH_KIND[1:], pod={"image": images.load_qemu(cluster)}))
        assert {"1234:11e8", "8086:10ca", "1234:1111"} <= set(re.findall(r"PCI device (\S+)", said))


class TestLab:
    ADDED = {"gpu-2": ["--switch", "a"], "nic-1": ["--switch", "a", "--vfs", "1"], "vgpu-1": ["--numa", "1"], "nvme-1": ["--numa", "1"]}

    def test_each_kind_is_added_failed_healed_and_removed(self, cluster, kube):
        def rows():
            return [row for name, row in cluster.devices().items() if name.startswith(tuple(self.ADDED))]

        for name, flags in self.ADDED.items():
            assert cluster.kci("device", "add", "node01", "--kind", name.partition("-")[0], *flags).stdout.strip() == name
        wanted = [request(name.partition("-")[0], index=int(name[-1]), numaNode=1) for name in self.ADDED]
        kube.start(*claiming(cluster, "user", "sleep 86400", *wanted, node="node01"))
        assert len(probed(kube.exec("user", "device-probe"))) == 4
        assert "held by the pod default/user" in cluster.kci("device", "remove", "node01", "nic-1", status=1).stderr
        assert re.search(r"switch a\n(.*\n)*.*nic-1-vf0 .* held by the pod default/user", cluster.kci("topology").stdout)

        for name in self.ADDED:
            cluster.kci("device", "fail", "node01", name)
        failed = re.findall(r"^(\w+)-.* FAILED", kube.exec("user", "device-probe --timeout 2", status=1), re.MULTILINE)
        assert failed == ["nvme", "gpu", "nic"] and {row["health"] for row in rows()} == {"Unhealthy"}
        kube.until("the pod's status", lambda: kube.health("user") == ["Unhealthy"] * 4)
        for name in self.ADDED:
            cluster.kci("device", "heal", "node01", name)
        assert len(probed(kube.exec("user", "device-probe"))) == 4 and {row["health"] for row in rows()} == {"Healthy"}

        cluster.tidy()
        for name in self.ADDED:
            cluster.kci("device", "remove", "node01", name)
        assert rows() == [] and cluster.ssh("lspci -n | grep -cE '1234:11e8|8086:10c9|1b36:0005|1b36:0010'") == "5"

    def test_a_snapshot_is_refused_while_a_vgpu_is_held_and_restores_without(self, cluster, kube):
        kube.start(*claiming(cluster, "holder", HOLD, EACH_KIND[-1]))
        assert "vgpu-0-small-0 on node01 is held by the pod default/holder" in cluster.kci("snapshot", "save", "one", status=1).stderr
        cluster.tidy()
        cluster.kci("snapshot", "save", "one")
        cluster.kci("snapshot", "restore", "one")
        drive_every_kind(cluster)

    def test_a_claim_has_its_devices_again_after_stop_and_start(self, cluster, kube):
        kube.start(*claiming(cluster, "holder", HOLD, *EACH_KIND, node="node01",
                             nic={"handover": "interface", "vlan": 7}, pod={"restartPolicy": "Always"}))
        before = probed(kube.until("all four", lambda: len(probed(said := kube.logs("holder"))) == 4 and said))
        cluster.kci("stop")
        cluster.kci("start")
        kube.await_restarts("holder", 1)
        kube.until("it to run again", lambda: "running" in main_status(kube.get("pod", "holder"))["state"], waiting.AFTER_RETRY)
        after = kube.until("all four again", lambda: len(probed(said := kube.run("logs", "holder", status=None).stdout)) == 4 and said)
        assert "FAILED" not in after and {name: fields["address"] for name, fields in probed(after).items()} == {
            name: fields["address"] for name, fields in before.items()}


class TestFeatures:
    def test_two_large_vgpus_use_up_their_parent(self, cluster, kube):
        template, first, second, _ = example(cluster, "partitions")
        kube.start(template, first, second)
        [fields] = await_probe(kube, "partitions-1").values()
        [status] = cluster.report("devices", "--pod", "partitions-1")["deviceStatus"]["hostDeviceStatuses"]
        assert status["deviceResourceClaimStatus"]["deviceAttributes"]["mdevUUID"] == {"string": fields["address"]}
        assert fields["mapped"] == "64Mi" and fields["address"] in mediated_devices(cluster)
        # No small one is taken, so only the counters can keep this one waiting.
        kube.create(*claiming(cluster, "small", "device-probe", request("vgpu", type="small")))
        kube.await_unschedulable("small", "cannot allocate all claims")
        assert cluster.verify()["ok"]
        kube.delete("pod", "partitions-1")
        assert "mapped=4Mi" in kube.results("small")[0]
        assert fields["address"] not in mediated_devices(cluster)

    def test_two_pods_share_one_devices_capacity(self, cluster, kube):
        kube.start(*example(cluster, "capacity"))
        shares = [await_probe(kube, pod)["vgpu-0-shared"] for pod in ("capacity-1", "capacity-2")]
        assert [share["mapped"] for share in shares] == ["16Mi", "16Mi"]
        assert sorted(share["address"] for share in shares) == mediated_devices(cluster)
        kube.until("its UUID in deviceStatus", lambda: shares[0]["address"] in json.dumps(cluster.report("devices", "--pod", "capacity-1")))

    def test_a_pod_gets_its_second_choice_once_the_first_is_gone(self, cluster, kube):
        template, *pods = example(cluster, "prioritized")
        for pod in pods:
            pod["spec"]["nodeSelector"] = {"kubernetes.io/hostname": "node01"}
        kube.start(*claiming(cluster, "other", HOLD, request("gpu"), node="node01"))
        kube.start(template, *pods)
        assert sorted(name[:3] for pod in ("prioritized-1", "prioritized-2") for name in await_probe(kube, pod)) == ["gpu", "nvm"]

    def test_a_pod_is_bound_only_once_its_gpu_is_attached(self, cluster, kube):
        cluster.kci("device", "fault", "bind", "delay", "--seconds", 3600)
        try:
            kube.create(*example(cluster, "binding"))
            kube.until("the driver to hold it up", lambda: "injected fault: bind delay" in json.dumps(kube.get("resourceclaims")))
            waiting.throughout("the pod has no node", lambda: "nodeName" not in kube.get("pod", "binding")["spec"], 7)
        finally:
            cluster.kci("device", "fault", "bind", "off")
        assert "dma=ok" in kube.results("binding")[0]

    def test_a_limit_alone_gets_a_gpu(self, cluster, kube):
        assert "dma=ok" in kube.complete(*example(cluster, "extended-resource"))[0]

    def test_a_gpu_and_a_function_are_under_one_root(self, cluster, kube):
        template, pod = example(cluster, "aligned")
        pod["spec"]["nodeSelector"] = {"kubernetes.io/hostname": "node01"}
        assert sorted(probed(*kube.complete(template, pod))) == ["gpu-1", "nic-0-vf0"]


class TestChurn:
    def test_no_mdev_is_left_after_50_cycles_with_driver_restarts(self, cluster, kube):
        def driver_pod():
            [pod] = kube.get("pods", driver.IN_NAMESPACE, "--field-selector=spec.nodeName=node01")["items"] or [None]
            return pod and pod["status"]["phase"] == "Running" and pod["metadata"]["name"]

        for first in range(0, 50, 5):
            names = [f"user-{cycle}" for cycle in range(first, first + 5)]
            kube.create(*(item for name in names for item in claiming(cluster, name, "device-probe", request("vgpu", type="small"))))
            if first % 10 == 0:
                killed = driver_pod()
                kube.until("the driver to be at work", lambda: mediated_devices(cluster))
                cluster.ssh("pkill -9 kci-dra-driver")
                # In the same pod, the kubelet would wait twice as long before each restart, and soon for minutes.
                kube.run("delete", "pod", killed, driver.IN_NAMESPACE)
                kube.until("a new driver", lambda: driver_pod() not in (None, False, killed))
                kube.hasten_retry(*names)
            assert all("memory=ok" in said for said in kube.results(*names))
            cluster.tidy()
            assert mediated_devices(cluster) == []


def test_a_node_has_the_labels_of_the_file_as_they_were_typed(kube):
    labels = {name: node["metadata"]["labels"] for name, node in kube.named("nodes").items()}
    assert (labels["node02"]["example.test/gpu.present"], labels["node02"]["tier"], "tier" in labels["node01"]) == ("true", "1.10", False)
