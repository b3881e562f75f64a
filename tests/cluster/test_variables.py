"""The effect of each variable and flag, read on a node or from the API. A few clusters carry them all."""

import hashlib
import json
import socket
from collections import Counter

import pytest

from harness import driver, host, waiting
from harness.addons import without_network_plugins
from harness.cluster import CHECKOUT, COMPONENTS, DRA, gate_readings
from harness.hardware import await_probe, claiming, example, probed, request
from harness.kube import serials, slice_devices
from harness.loopback import page_at
from harness.manifests import SERVE_HOSTNAME, TOOLS, fetching, service
from harness.own_kubernetes import own_kubernetes
from harness.pending import by_device, explained

MIB = 1 << 20
OLD_SLICES = "resourceslices.v1beta1.resource.k8s.io"
WEB_PORTS = {"http": 80, "https": 443, "ocp": 8443, "prometheus": 30007, "grafana": 30008}
GPU_DRIVER, SRIOV_DRIVER = "vfio-gpu.example.com", "sriovnetwork.k8snetworkplumbingwg.io"
STANDARD = 'device.attributes["resource.kubernetes.io"]'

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
            **DRA, "KUBEVIRT_CPU_MANAGER_POLICY": "static", "KUBEVIRT_PSA": "true", "KUBEVIRTCI_WARM": "false",
            "KUBEVIRT_USE_FAKE_VFIO": "true", "KUBEVIRT_WITH_SRIOV": "true", "KUBEVIRT_USE_DRA": "true",
            "KUBEVIRTCI_ADDONS": without_network_plugins(tmp_path_factory.mktemp("addons")),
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

    def test_with_the_gate_for_taints_a_failed_device_explains_a_pending_pod(self, cluster, kube, make):
        others = dict.fromkeys(kube.offered(), "other-class")
        with driver.failed_device(cluster, "nvme-0"):
            verdict, _ = explained(cluster, make.claim("wish", serial="nvme-0"))
        assert (verdict["cause"], by_device(verdict)) == ("taint", {**others, "nvme-0": "taint", "nvme-1": "selector"})

    def test_the_selectors_of_kubevirts_tests_get_gpus_that_work(self, cluster, kube):
        selectors = {"root": STANDARD + '.pcieRoot == "pcifaca:00"', "address": STANDARD + '.pciBusID == "faca:00:05.0"',
                     "vendor": f'device.attributes["{GPU_DRIVER}"].vendorID == "e1a5"'}
        requests = [request("gpu", name, GPU_DRIVER, selector) for name, selector in selectors.items()]
        script = f"device-probe && cat /var/run/kubernetes.io/dra-device-attributes/resourceclaims/vm/address/{GPU_DRIVER}-metadata.json"
        [said] = kube.complete(*claiming(cluster, "vm", script, *requests, constraints=[{"matchAttribute": f"{GPU_DRIVER}/vendorID"}]))
        gpus = probed(said)
        [device] = json.loads(said.splitlines()[-1])["requests"][0]["devices"]
        assert [fields["dma"] for fields in gpus.values()] == ["ok"] * 3
        assert (device["driver"], device["attributes"]["resource.kubernetes.io/pciBusID"]) == (GPU_DRIVER, {"string": gpus["gpu-5"]["address"]})

    def test_one_claim_has_a_function_and_a_gpu_of_two_drivers(self, cluster, kube):
        function = request("nic", None, SRIOV_DRIVER, f'device.attributes["{SRIOV_DRIVER}"].PFName == "sriov0" && '
                                                      f'device.attributes["{SRIOV_DRIVER}"].vfID == 6')
        [said] = kube.complete(*claiming(cluster, "both", "device-probe", function, request("gpu", None, GPU_DRIVER)))
        assert sorted(probed(said)) == ["gpu-0", "nic-0-vf6"]

    def test_a_failing_gpu_evicts_its_pod(self, cluster, kube):
        [pod] = kube.start(*example(cluster, "taints"))
        [gpu] = await_probe(kube, "taints")
        cluster.kci("device", "fail", pod["spec"]["nodeName"], gpu)
        try:
            kube.await_gone("pods", "taints")
        finally:
            cluster.kci("device", "heal", pod["spec"]["nodeName"], gpu)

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
                "KUBEVIRT_NUM_NUMA_NODES": 2, "KUBEVIRTCI_KUBERNETES_DIR": own_kubernetes(),
                "KUBEVIRT_PROVIDER_EXTRA_ARGS": f"--usb 20M --qemu-args='-smbios type=1,serial=from-qemu-args' --vnc-port {host.free_ports()[0]}"}

    def test_it_passes_verify(self, cluster):
        assert cluster.verify()["ok"]

    def test_a_folder_of_binaries_has_become_the_cluster(self, cluster, kube, settings):
        folder = settings["KUBEVIRTCI_KUBERNETES_DIR"]
        running = cluster.ssh("sha256sum </proc/$(systemctl show --property MainPID --value kubelet)/exe").split()[0]
        assert running == hashlib.sha256((folder / "kubelet").read_bytes()).hexdigest()
        version = host.run(folder / "kubeadm", "version", "--output", "short").stdout.strip()
        assert f'"gitVersion": "{version}"' in kube.raw("/version")

    def test_the_devices_are_spread_over_the_numa_nodes(self, kube):
        [published] = kube.get(OLD_SLICES)["items"]
        for name in ("numaNode", "resource.kubernetes.io/numaNode"):
            assert [attributes[name] for attributes in slice_devices(published).values()] == [0, 1]

    def test_a_service_is_forwarded_and_a_folder_mounted(self, cluster, kube, make):
        kube.start(make.pod("forwarded", SERVE_HOSTNAME), service("forwarded"))
        port = cluster.report("forward", "forwarded")["port"]
        assert waiting.until("the service to answer", lambda: page_at(port)) == "forwarded"
        cluster.kci("mount", f"{host.write_files(cluster.scratch / 'shared', {'file': 'mounted'})}:/shared")
        assert cluster.ssh("cat /shared/file") == "mounted"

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
        [published] = kube.get(OLD_SLICES)["items"]
        devices = slice_devices(published).values()
        assert [device["resource.kubernetes.io/pcieRoot"] for device in devices] == [device["pciAddress"] for device in devices] != []


class TestDropins:
    """Those in dropins/ are read as Kubernetes reads them."""

    @pytest.fixture(scope="class")
    def settings(self):
        return {**DRA, "KUBEVIRTCI_DROPINS": CHECKOUT / "tests/cluster/dropins"}

    def test_the_kubelet_has_the_value_of_the_last_whole_name(self, kube):
        running = kube.kubelet_configuration()
        assert (running["maxPods"], running["cpuManagerPolicy"]) == (50, "static")

    def test_the_api_server_reads_files_that_are_mounted_alone(self, cluster):
        asked = cluster.ssh("curl -ks -H 'Authorization: Bearer secret' https://127.0.0.1:6443/api/v1/secrets")
        assert 'User "visitor" cannot list' in json.loads(asked)["message"]
        assert cluster.ssh("cat /proc/$(pidof kube-apiserver)/root/etc/lab/late.txt") == "written at boot"
