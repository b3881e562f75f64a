"""A default cluster keeps its data through checks, lets in only its owner, and leaves no key behind."""

import os
import signal

import pytest

from harness import driver, host, images
from harness.cluster import DRA
from harness.isolation import STRANGER, answer_to, run_as
from harness.loopback import web_server


def keys_in(folder, pattern="**/secrets/ssh_*"):
    return {file.read_text() for file in folder.glob(pattern)}


class TestDefaultCluster:
    @pytest.fixture(scope="class")
    def settings(self, tmp_path_factory):
        checkout = tmp_path_factory.mktemp("checkout")
        return {**DRA, "KUBEVIRTCI_CONFIG_PATH": checkout / "_ci-configs", "GLOBAL_KUBECONFIG": checkout / "kubeconfig"}

    @pytest.mark.parametrize("check", [["verify"], ["driver", "check", "--only", "isolation"]], ids=["verify", "driver-check"])
    def test_a_check_leaves_a_claim_its_data(self, cluster, kube, make, check):
        claim = make.claim("mine", requests={"first": "nvme-0", "second": "nvme-1"})
        kube.complete(claim, make.pod("writer", "nvme-probe --write precious", claims=["mine"]))
        cluster.await_released()
        cluster.kci(*check)
        [said] = kube.complete(make.pod("reader", "nvme-probe --read", claims=["mine"]))
        assert {"nvme-0 data=precious", "nvme-1 data=precious"} <= set(said.splitlines())

    def test_a_pod_runs_and_shows_its_health_though_the_kubelet_lists_its_device_twice(self, cluster, kube, make):
        # Like most drivers, ours then answers a repeated prepare as it did the first.
        host.run(driver.kci_with_defects(cluster.scratch), "driver", "reload", env=cluster.environment)
        cluster.ssh("touch /var/lib/kci/lab/faults/defect-repeats-names")
        kube.start(make.claim("shared"), make.pod("first", claims=["shared"]))
        cluster.restart_kubelet()
        kube.create(make.pod("second", claims=["shared"]))
        kube.await_phase("Running", "second", timeout=120)
        kube.await_health("second", "Healthy", timeout=120)

    def test_every_port_refuses_another_user(self, cluster):
        ports = cluster.report("ports")
        assert answer_to(0, ports["ssh"]).startswith("SSH-2.0")
        answers = {name: answer_to(STRANGER, port, "GET / HTTP/1.0\r\n\r\n") for name, port in ports.items() if name != "dns"}
        assert set(answers.values()) == {"refused"}, answers

    def test_only_the_owner_reaches_the_registry(self, cluster):
        image = f"docker://localhost:{cluster.report('ports')['registry']}/app:dev"
        images.skopeo_copy(images.tools_with(cluster, "app", {}), image)
        assert "Digest" in run_as(0, "skopeo", "inspect", "--tls-verify=false", image).stdout
        assert "connection reset" in run_as(STRANGER, "skopeo", "inspect", "--tls-verify=false", image, status=1).stderr

    def test_only_the_owners_datagrams_get_in_and_are_answered(self, cluster):
        # The node sends each datagram back.
        cluster.ssh("""nft 'add table ip echo; add chain ip echo in { type filter hook prerouting priority -300; };
            add rule ip echo in iifname uplink0 udp dport 31111 counter'
            systemd-run --unit echo socat UDP4-RECVFROM:31111,fork EXEC:cat 2>&1; until ss -uln | grep -q :31111; do sleep 1; done""")
        port = cluster.report("ports")["dns"]
        assert answer_to(STRANGER, port, "stranger", "udp", patience=3) == "silent"
        assert answer_to(0, port, "owner", "udp") == "owner"
        assert "packets 1 " in cluster.ssh("systemctl stop echo; nft list table ip echo")

    def test_each_up_says_anew_which_ports_of_the_host_are_open(self, cluster):
        with web_server({"/": "the host"}) as server:
            fetch = f"curl -sS {server.url.replace('127.0.0.1', '10.0.2.2')}/ || echo status $?"
            cluster.up("--host-ports", server.url.rpartition(":")[2])
            assert cluster.ssh(fetch) == "the host"
            cluster.up()
            assert cluster.ssh(fetch) == "status 7"

    def test_a_lost_uplink_is_named_and_start_replaces_it(self, cluster):
        ports, boot = cluster.report("ports"), cluster.boot_id()
        [uplink] = (pid for pid in cluster.processes() if "serve-uplink" in open(f"/proc/{pid}/cmdline").read())
        os.kill(uplink, signal.SIGKILL)
        assert "links node01 with the host has ended" in cluster.kci("status", status=3).stdout
        cluster.kci("start")
        assert (cluster.report("ports"), cluster.boot_id()) == (ports, boot)

    @pytest.mark.parametrize("stopped", [False, True], ids=["running", "stopped"])
    def test_a_fork_and_its_parent_have_no_key_of_each_other(self, cluster, stopped):
        admitted = cluster.ssh("cat /etc/ssh/authorized_keys")
        if stopped:
            cluster.kci("stop")
        with cluster.sibling("copy") as copy:
            cluster.kci("fork", "copy")
            assert not keys_in(copy.folder) & keys_in(cluster.folder, "secrets/ssh_*")
            assert stopped or cluster.ssh("cat /etc/ssh/authorized_keys") == admitted
            if not stopped:
                copy.kci("reset")
            assert admitted not in copy.ssh("cat /etc/ssh/authorized_keys")

    def test_down_leaves_no_kubeconfig_and_no_kubectl(self, cluster, settings):
        checkout = settings["GLOBAL_KUBECONFIG"].parent
        assert {".kubeconfig", ".kubectl", "kubeconfig"} <= {file.name for file in checkout.rglob("*")}
        cluster.down()
        assert list(checkout.rglob("*")) == [checkout / "_ci-configs"]
