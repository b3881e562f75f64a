"""A DRA cluster of several nodes."""

import random

import pytest

from harness.cache import use_private_cache
from harness.cluster import BOTH_DEVICES, CHECKOUT, COMPONENTS, DRA, DRA_GATE, gate_readings
from harness.kube import serials
from harness.loopback import page_at
from harness.manifests import DRIVER_NAMESPACE, SERVE_HOSTNAME, fetching, service
from harness.two_nodes import NODES

OTHER_GATE = "ImageVolume"


def assert_gates_everywhere(verdict):
    for gate in (DRA_GATE, OTHER_GATE):
        assert gate_readings(verdict, gate) == dict.fromkeys(COMPONENTS, True)
        assert gate_readings(verdict, gate, "node02") == {"kubelet": True}


class TestLinks:
    @pytest.fixture(scope="class")
    def settings(self, two_node_settings):
        return two_node_settings

    def test_names_addresses_labels_and_user_are_kubevirtcis(self, cluster, kube):
        nodes = kube.named("nodes")
        assert list(nodes) == NODES
        for number, (name, node) in enumerate(nodes.items(), 1):
            assert [item["address"] for item in node["status"]["addresses"]] == [f"192.168.66.10{number}", f"fd00::10{number}", name]
            assert ("node-role.kubernetes.io/worker" in node["metadata"]["labels"]) == (name == "node02")
            assert not node["spec"].get("taints")
            said = cluster.kci("ssh", name, "whoami; cat /sys/class/net/eth0/address").stdout
            assert said.split() == ["cloud-user", f"52:55:00:d1:55:0{number}"]
        assert [kube.kubelet_configuration(node)["cpuManagerPolicy"] for node in NODES] == ["none", "static"]

    def test_pods_drive_their_nodes_nvme_and_reach_each_other(self, cluster, kube, make):
        pods = kube.start(make.template("disk"), service("node02"),
                          *(make.pod(node, f"nvme-probe; {SERVE_HOSTNAME}", templates=["disk"], node=node) for node in NODES))
        for node, peer in zip(NODES, reversed(pods)):
            ipv4, ipv6 = (address["ip"] for address in peer["status"]["podIPs"])
            said = kube.exec(node, f"{fetching(f'http://{ipv4}:8080/')}; {fetching(f'http://[{ipv6}]:8080/')}")
            assert said.split() == [peer["metadata"]["name"]] * 2
            assert serials(kube.logs(node)) == [serial for serial, row in cluster.devices(node).items() if row["pods"] == [f"default/{node}"]] != []
        assert kube.exec("node01", fetching("http://node02.default.svc.cluster.local/")).split() == ["node02"]

    def test_the_secondary_segment_and_the_shared_disk_link_the_nodes(self, cluster):
        cluster.ssh("ip address add 172.30.0.1/24 dev eth1; echo from-node01 | dd of=/dev/disk/by-id/virtio-shared-0 conv=fsync")
        said = cluster.ssh("ip address add 172.30.0.2/24 dev eth1; ping -c 1 -w 20 172.30.0.1 >&2; "
                           "dd if=/dev/disk/by-id/virtio-shared-0 iflag=direct bs=4096 count=1 | tr -d '\\0'", "node02")
        assert said == "from-node01"

    def test_scp_copies_both_ways(self, cluster, tmp_path):
        data = random.Random(5).randbytes(100_000)
        (tmp_path / "sent").write_bytes(data)
        cluster.kci("scp", tmp_path / "sent", "node02:/root/a file")
        cluster.kci("scp", "node02:/root/a file", tmp_path / "received")
        assert (tmp_path / "received").read_bytes() == data
        assert cluster.kci("scp", "/etc/hostname", "-").stdout == "node01\n"

    def test_ports_answers_to_goclis_names(self, cluster):
        ports = cluster.report("ports")
        assert {"ssh", "k8s", "registry", "http", "https", "console", "ocp", "prometheus", "grafana", "uploadproxy", "uploadproxy-lowerband",
                "dns", "ssh-worker"} <= set(ports)
        assert ["6443/tcp", "->", f"127.0.0.1:{ports['k8s']}", "k8s"] in map(str.split, cluster.kci("ports").stdout.splitlines())
        assert page_at(int(cluster.kci("ports", "registry").stdout), "/v2/") == "{}"
        assert "nonsense" in cluster.kci("ports", "nonsense", status=2).stderr


def test_a_node_is_added_with_its_devices_and_removed(cluster, kube, make):
    assert cluster.kci("node", "add").stdout == "node02\n"
    [said] = kube.complete(make.template("disk"), make.pod("newcomer", "nvme-probe", templates=["disk"], node="node02"))
    assert len(serials(said)) == 1
    cluster.tidy()
    cluster.kci("node", "remove", "node02")
    assert (list(kube.named("nodes")), kube.offered()) == (["node01"], BOTH_DEVICES)
    assert len(cluster.processes()) == 3, "the node, its uplink and the hub"


class TestSeveralNodes:
    @pytest.fixture(scope="class")
    def shared_cluster(self, new_cluster, tmp_path_factory):
        with new_cluster(DRA, KUBEVIRT_NUM_NODES=2, KUBEVIRT_MEMORY_SIZE="3G", K8S_FEATURE_GATES=f"{OTHER_GATE}=true",
                         KUBEVIRTCI_CONFIG_PATH=tmp_path_factory.mktemp("configs")) as cluster:
            use_private_cache(cluster)
            assert cluster.up() == "cold"
            assert cluster.report("status")["state"] == "running"
            cluster.down()
            cluster.up()
            yield cluster

    @pytest.fixture(scope="class")
    def third_node(self, shared_cluster):
        return shared_cluster.kci("node", "add").stdout.strip()

    # Events last an hour, so this needs a cluster whose cold start was moments ago.
    def test_no_image_was_pulled(self, kube):
        events = kube.get("events", "--all-namespaces")["items"]
        found_on_the_node = {event["metadata"]["namespace"] for event in events if "already present on machine" in event.get("message", "")}
        assert {"kube-system", DRIVER_NAMESPACE} <= found_on_the_node
        assert [event["message"] for event in events if event["reason"] == "Pulling"] == []

    def test_it_starts_warm_with_both_gates_everywhere(self, cluster):
        assert cluster.started == "warm"
        verdict = cluster.verify()
        assert_gates_everywhere(verdict)
        assert [(pod["node"], len(serials(pod["output"]))) for pod in verdict["pods"]] == [("node01", 1), ("node02", 1)]

    def test_ssh_sh_passes_status_and_bytes(self, cluster):
        ssh = CHECKOUT / "cluster-up/ssh.sh"
        cluster.script(ssh, "node02", "exit 7", status=7)
        data = random.Random(4).randbytes(100_000)
        assert cluster.script(ssh, "node02", "cat", input=data).stdout == data

    def test_a_snapshot_covers_every_node(self, cluster):
        for node in NODES:
            cluster.ssh("echo saved >/root/mark", node)
        cluster.kci("snapshot", "save", "both")
        for node in NODES:
            cluster.ssh("echo later >/root/mark", node)
        cluster.kci("snapshot", "restore", "both")
        assert [cluster.ssh("cat /root/mark", node) for node in NODES] == ["saved", "saved"]
        assert cluster.report("status")["state"] == "running"

    def test_an_added_node_has_its_own_devices(self, kube, make, third_node):
        assert third_node == "node03"
        [said] = kube.complete(make.template("disk"), make.pod("newcomer", "nvme-probe", templates=["disk"], node=third_node))
        assert len(serials(said)) == 1

    def test_a_stopped_node_leaves_the_others_connected_and_one_can_be_removed(self, cluster, kube, third_node):
        try:
            cluster.kci("stop", "node02")
            assert cluster.report("status", status=3)["problems"] == ["node02 is not running"]
            assert "1 received" in cluster.ssh("ping -c 1 -W 20 node01", third_node)
            cluster.kci("node", "remove", third_node)
        finally:
            cluster.kci("start")
        assert list(kube.named("nodes")) == NODES
        assert not (cluster.folder / third_node).exists()
        assert len(cluster.processes()) == 5, "two nodes, their uplinks and the hub"

    def test_the_gates_hold_after_the_workers_reboot(self, cluster):
        assert_gates_everywhere(cluster.verify())
