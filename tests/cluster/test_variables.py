"""The effect of each variable and flag, read on a node or from the API. Two clusters carry them all."""

import socket
from collections import Counter

import pytest

from harness import driver, host, waiting
from harness.cluster import COMPONENTS, DRA, gate_readings
from harness.kube import serials, slice_devices
from harness.loopback import page_at
from harness.manifests import SERVE_HOSTNAME, TOOLS, fetching, service
from harness.pending import by_device, explained

MIB = 1 << 20
WEB_PORTS = {"http": 80, "https": 443, "ocp": 8443, "prometheus": 30007, "grafana": 30008}

# Saved as an editor on Windows would.
OWN_DROPINS = {
    "own/60-pods.yaml": "\ufeff# fewer pods\r\napiVersion: kubelet.config.k8s.io/v1beta1\r\nkind: KubeletConfiguration\r\nmaxPods: 77\r\n",
    "own/feature.yaml": "apiServer:\r\n  flags:\r\n    event-ttl: 2h\r\n",
    "own/boot.sh": "cp /etc/own-file /run/own-hook\r\n",
    "own/files/etc/own-file": "from-a-dropin\n",
}


def node_effects(**effects):
    """Each effect is a command, and the words that it must print."""
    return pytest.mark.parametrize("command, expected", effects.values(), ids=effects.keys())


class TestTunedCluster:
    @pytest.fixture(scope="class")
    def ports(self):
        names = ["ssh", "k8s", "registry", *WEB_PORTS]
        return {**dict(zip(names, host.free_ports(len(names)))), "dns": host.free_ports(kind=socket.SOCK_DGRAM)[0]}

    @pytest.fixture(scope="class")
    def settings(self, ports, tmp_path_factory):
        fixed = " ".join(f"--{name}-port {port}" for name, port in ports.items() if name != "dns")
        return {
            **DRA, "KUBEVIRT_CPU_MANAGER_POLICY": "static", "KUBEVIRT_PSA": "true",
            "KUBEVIRT_NUM_VCPU": 4, "KUBEVIRT_MEMORY_SIZE": "4G", "KUBEVIRT_NUM_NUMA_NODES": 2,
            "KUBEVIRT_NUM_SECONDARY_NICS": 2, "KUBEVIRT_SECONDARY_NIC_BRIDGES": "true",
            "KUBEVIRT_HUGEPAGES_2M": 16, "KUBEVIRT_HUGEPAGES_1G": 1,
            "KUBEVIRT_SWAP_ON": "true", "KUBEVIRT_SWAP_SIZE_IN_GB": 2, "KUBEVIRT_SWAPPINESS": 7, "KUBEVIRT_SWAP_BEHAVIOR": "LimitedSwap",
            "KUBEVIRT_KSM_ON": "true", "KUBEVIRT_KSM_SLEEP_BETWEEN_SCANS_MS": 500, "KUBEVIRT_KSM_PAGES_TO_SCAN": 3,
            "KUBEVIRT_REALTIME_SCHEDULER": "true", "KUBEVIRT_TOPOLOGY_MANAGER_POLICY": "best-effort", "KUBEVIRT_RESERVED_SYSTEM_CPUS": "0",
            "KUBEVIRT_ENABLE_AUDIT": "true",
            "KUBEVIRT_WITH_ETC_IN_MEMORY": "true", "KUBEVIRT_WITH_ETC_CAPACITY": "512M", "KUBEVIRT_NO_ETCD_FSYNC": "true",
            "K8S_FEATURE_GATES": "ImageVolume=true,DRADeviceTaints=true", "K8S_API_RUNTIME_CONFIG": "resource.k8s.io/v1beta2=true",
            "KUBEVIRTCI_DROPINS": host.write_files(tmp_path_factory.mktemp("dropins"), OWN_DROPINS),
            "GLOBAL_KUBECONFIG": tmp_path_factory.mktemp("global") / "kubeconfig", "KUBEVIRT_DNS_HOST_PORT": ports["dns"],
            "KUBEVIRT_PROVIDER_EXTRA_ARGS": f"--scsi 24M --shared-block-device 16M --kernel-args='test.a=1 test.b=2' {fixed}",
        }

    def test_dra_composes_with_the_cpu_manager_pod_security_and_another_gate(self, cluster):
        verdict = cluster.verify()
        assert gate_readings(verdict) == gate_readings(verdict, "ImageVolume") == dict.fromkeys(COMPONENTS, True)
        assert len(serials(verdict["pods"][0]["output"])) == 1

    def test_no_component_is_given_a_flag_twice(self, cluster):
        commands = cluster.ssh("ps -ww -o args= -C kube-apiserver,kube-controller-manager,kube-controller,kube-scheduler,kubelet,etcd").splitlines()
        assert len(commands) == 5
        for command in commands:
            flags = Counter(word.split("=")[0] for word in command.split() if word.startswith("--"))
            assert max(flags.values()) == 1, command

    @node_effects(
        cpus=("getconf _NPROCESSORS_ONLN", "4"),
        memory=("lsmem --bytes --summary=only | sed -n 's/Total online memory://p'", f"{4096 * MIB}"),
        numa=("cat /sys/devices/system/node/node*/cpulist", "0-1 2-3"),
        secondary_nics=("cat /sys/class/net/eth[1-9]/address", "52:55:00:d1:56:00 52:55:00:d1:56:01"),
        bridges=("ls /sys/class/net/br1/brif; ls /sys/class/net/br2/brif", "eth1 eth2"),
        swap=("swapon --show=NAME --noheadings; stat -c %s /swapfile; cat /proc/sys/vm/swappiness", f"/swapfile {2048 * MIB} 7"),
        ksm=("cat /sys/kernel/mm/ksm/{run,sleep_millisecs,pages_to_scan}", "1 500 3"),
        realtime=("cat /proc/sys/kernel/sched_rt_runtime_us", "-1"),
        audit=("grep -m 1 system:kube-scheduler /var/log/k8s-audit/k8s-audit.log | jq -r .level", "Metadata"),
        etcd_in_memory=("findmnt -bno FSTYPE,SIZE /var/lib/etcd; ls /var/lib/etcd", f"tmpfs {512 * MIB} member"),
        etcd_saved=("kci-run-hooks flush; ls /var/lib/etcd-saved; pgrep --count --runstates T || true", "member 0"),
        etcd_no_fsync=("ps -ww -o args= -C etcd | grep -o 'unsafe-no-fsync[^ ]*'", "unsafe-no-fsync=true"),
        scsi=("blockdev --getsize64 /dev/sda", f"{24 * MIB}"),
        shared_disk=("blockdev --getsize64 /dev/vdb; cat /sys/block/vdb/serial", f"{16 * MIB} shared-0"),
        kernel_args=("grep -o 'test[.][ab]=.' /proc/cmdline", "test.a=1 test.b=2"),
        own_dropin=("cat /run/own-hook; ps -ww -o args= -C kube-apiserver | grep -o 'event-ttl[^ ]*'", "from-a-dropin event-ttl=2h"))
    def test_on_the_node(self, cluster, command, expected):
        assert cluster.ssh(command).split() == expected.split()

    def test_the_running_kubelet_has_merged_every_dropin(self, kube):
        wanted = {"cpuManagerPolicy": "static", "topologyManagerPolicy": "best-effort", "reservedSystemCPUs": "0",
                  "memorySwap": {"swapBehavior": "LimitedSwap"}, "maxPods": 77}
        configuration = kube.kubelet_configuration()
        assert {name: configuration.get(name) for name in wanted} == wanted

    def test_huge_pages_are_offered(self, kube):
        offered = kube.get("node", "node01")["status"]["allocatable"]
        assert (offered["hugepages-2Mi"], offered["hugepages-1Gi"]) == ("32Mi", "1Gi")

    def test_a_guaranteed_pod_gets_a_cpu_of_its_own_and_a_device(self, kube, make):
        [said] = kube.complete(make.template("disk"), make.pod("pinned", "cat /sys/fs/cgroup/cpuset.cpus.effective; nvme-probe",
                                                               templates=["disk"], limits={"cpu": 1, "memory": "128Mi"}))
        assert said.split()[0] in ("1", "2", "3") and len(serials(said)) == 1

    def test_the_devices_are_spread_over_the_numa_nodes(self, kube):
        [published] = kube.get("resourceslices")["items"]
        assert [attributes["numaNode"] for attributes in slice_devices(published).values()] == [0, 1]

    def test_with_the_gate_for_taints_a_failed_device_explains_a_pending_pod(self, cluster, make):
        with driver.failed_device(cluster, "nvme-0"):
            verdict, _ = explained(cluster, make.claim("wish", serial="nvme-0"))
        assert (verdict["cause"], by_device(verdict)) == ("taint", {"nvme-0": "taint", "nvme-1": "selector"})

    def test_pod_security_refuses_an_unrestricted_pod(self, kube):
        said = kube.run("run", "unrestricted", f"--image={TOOLS}", "--namespace=kube-public", "--dry-run=server", status=1).stderr
        assert 'violates PodSecurity "restricted' in said

    def test_the_extra_api_version_is_served(self, kube):
        assert "nvme-0" in kube.raw("/apis/resource.k8s.io/v1beta2/resourceslices")

    def test_global_kubeconfig_works(self, kube, settings):
        assert kube.run("get", "--raw=/readyz", "--kubeconfig", settings["GLOBAL_KUBECONFIG"]).stdout == "ok"

    def test_fixed_ports_lead_to_the_node(self, cluster, ports):
        assert ports.items() <= cluster.report("ports").items()
        cluster.ssh(f"for port in {' '.join(map(str, WEB_PORTS.values()))}; do mkdir /run/web$port; echo $port >/run/web$port/index.html; "
                    "systemd-run busybox httpd -f -p $port -h /run/web$port; done; "
                    "systemd-run socat -u UDP4-RECV:31111 CREATE:/run/udp")
        for name, on_node in WEB_PORTS.items():
            assert waiting.until(f"the {name} port to answer", lambda: page_at(ports[name])) == str(on_node)

        def received():
            with socket.socket(type=socket.SOCK_DGRAM) as client:
                client.sendto(b"query\n", ("127.0.0.1", ports["dns"]))
            return cluster.ssh("head -n 1 /run/udp", status=None)

        assert waiting.until("the dns port to deliver", received) == "query"


class TestSingleStackCluster:
    @pytest.fixture(scope="class")
    def settings(self):
        return {**DRA, "KUBEVIRT_SINGLE_STACK": "true", "KUBEVIRT_FIPS": "true", "KUBEVIRTCI_KUBEVIRT_LEGACY": "true",
                "KUBEVIRT_PROVIDER_EXTRA_ARGS": f"--usb 20M --qemu-args='-smbios type=1,serial=from-qemu-args' --vnc-port {host.free_ports()[0]}"}

    def test_it_passes_verify(self, cluster):
        assert cluster.verify()["ok"]

    def test_pods_and_services_have_only_ipv6(self, kube, make):
        [server] = kube.start(service("web"), make.pod("web", SERVE_HOSTNAME))
        assert [address["ip"][:8] for address in server["status"]["podIPs"]] == ["fd10:244"]
        assert [address[:7] for address in kube.get("service", "web")["spec"]["clusterIPs"]] == ["fd10:96"]
        assert kube.exec("web", fetching("http://web.default.svc.cluster.local/")) == "web\n"

    @node_effects(
        usb=("lsblk -dbno TRAN,SIZE /dev/sda", f"usb {20 * MIB}"),
        qemu_args=("cat /sys/class/dmi/id/product_serial", "from-qemu-args"),
        fips=("cat /proc/sys/crypto/fips_enabled", "1"))
    def test_on_the_node(self, cluster, command, expected):
        assert cluster.ssh(command).split() == expected.split()

    def test_the_display_is_served(self, cluster):
        with socket.create_connection(("127.0.0.1", cluster.report("ports")["vnc"]), timeout=20) as viewer:
            assert viewer.recv(4) == b"RFB "

    def test_old_kubevirt_finds_the_address_in_v1beta1(self, kube):
        [published] = kube.get("resourceslices.v1beta1.resource.k8s.io")["items"]
        devices = slice_devices(published).values()
        assert [device["resource.kubernetes.io/pcieRoot"] for device in devices] == [device["pciAddress"] for device in devices] != []
