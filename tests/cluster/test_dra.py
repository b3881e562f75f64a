"""The main job: one variable gives a cluster whose pods drive NVMe devices through DRA."""

import json
import random
import shlex
import shutil

import pytest
import yaml

from harness import driver, host, images
from harness.cluster import BOTH_DEVICES, CHECKOUT, COMPONENTS, DRA, gate_readings
from harness.kube import serials, slice_devices
from harness.loopback import web_server
from harness.manifests import DEVICE_CLASS, DRIVER, SERVE_HOSTNAME, fetching, service

pytestmark = pytest.mark.smoke


@pytest.fixture(scope="class")
def proxy():
    with web_server({}) as server:
        yield server


@pytest.fixture(scope="class")
def settings(proxy, new_cluster):
    # An image build may need the real proxy, so it comes first.
    new_cluster().kci("image", "build", timeout=3600)
    return {**DRA, **dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"], proxy.url), "NO_PROXY": None, "no_proxy": None}


class TestDraCluster:
    def test_the_examples_run_the_moment_up_returns(self, cluster, kube):
        assert kube.offered() == BOTH_DEVICES
        logs = kube.complete(*cluster.report("examples")["items"])
        assert [len(serials(log)) for log in logs] == [1, 1]

    def test_the_class_and_the_devices_are_published(self, kube):
        device_class, published = kube.get("deviceclasses,resourceslices")["items"]
        assert device_class["metadata"]["name"] == DEVICE_CLASS
        assert (published["spec"]["driver"], published["spec"]["nodeName"]) == (DRIVER, "node01")
        assert [device["capacity"]["size"]["value"] for device in published["spec"]["devices"]] == ["1Gi", "500Mi"]
        for index, (name, attributes) in enumerate(slice_devices(published).items()):
            assert (attributes["serial"], attributes["index"]) == (name, index)
            assert attributes["resource.kubernetes.io/pciBusID"] == attributes["pciAddress"]
            assert {"uuid", "model", "driverVersion", "numaNode", "resource.kubernetes.io/pcieRoot"} <= set(attributes)

    def test_the_node_has_recent_cni_plugins_and_its_user_can_ping(self, cluster):
        assert {"dummy", "tap"} <= set(cluster.ssh("ls /opt/cni/bin").split())
        assert "1 received" in cluster.kci("ssh", "node01", "ping -c 1 127.0.0.1").stdout

    def test_verify_proves_the_gate_and_drives_a_device(self, cluster):
        verdict = cluster.verify()
        assert gate_readings(verdict) == dict.fromkeys(COMPONENTS, True)
        assert [len(serials(pod["output"])) for pod in verdict["pods"]] == [1]

    def test_two_pods_see_only_their_own_device_and_a_third_waits(self, kube, make):
        kube.start(make.template("disk"), make.pod("first", templates=["disk"]), make.pod("second", templates=["disk"]))
        kube.create(make.pod("third", "nvme-probe", templates=["disk"]))
        first, second = (kube.exec(pod, "nvme-probe --dma-mib 64 --check-write && stat -c %n=%u:%g /dev/vfio/*") for pod in ("first", "second"))
        assert sorted([serials(first), serials(second)]) == [["nvme-0"], ["nvme-1"]]
        files = [{line for line in said.splitlines() if line.startswith("/dev/vfio/")} for said in (first, second)]
        assert [len(own) for own in files] == [2, 2]
        assert files[0] & files[1] == {"/dev/vfio/vfio=107:107"}

        kube.await_unschedulable("third")
        kube.delete("pod", "first")
        assert serials(*kube.results("third")) == serials(first)

    def test_one_container_holds_two_claims_across_a_driver_restart(self, cluster, kube, make):
        kube.start(make.claim("one"), make.claim("other"), make.pod("both", claims=["one", "other"]))
        before = kube.published()
        driver.restart(cluster)
        # The kubelet deletes the slice if the restart took 30 s. The first that the new driver publishes must be whole.
        assert kube.until("the slice", kube.published) == before
        said = kube.exec("both", "nvme-probe && env")
        assert serials(said) == BOTH_DEVICES
        for attributes in before[0].values():
            assert f"KCI_NVME_{attributes['index']}={attributes['pciAddress']}" in said.splitlines()

    def test_a_pod_resolves_and_reaches_a_service(self, kube, make):
        kube.create(service("web"), make.pod("web", SERVE_HOSTNAME), make.pod("client", fetching("http://web.default.svc.cluster.local/")))
        assert kube.results("client")[0].splitlines()[-1] == "web"

    def test_the_pause_image_has_upstream_s_program_and_user(self, cluster, kube, make):
        image = cluster.ssh("grep -oP 'sandbox_image = \"\\K[^\"]+' /etc/containerd/config.toml").strip()
        kube.start(make.pod("idle", securityContext={"runAsNonRoot": True}, containers=[{"name": "main", "image": image, "command": ["/pause"]}]))
        assert set(cluster.ssh("ps -o uid= -C pause").split()) == {"65535"}

    def test_a_network_policy_is_enforced_and_costs_nothing_before_and_after(self, cluster, kube, make):
        def is_idle():
            watches = "pgrep --count --parent $(systemctl show --value --property MainPID kci-network-policy) --exact curl"
            return cluster.ssh(f"set +e; nft list tables | grep -c kci-network-policy; {watches}; true").split() == ["0", "1"]

        def answer(client):
            return kube.exec(client, "timeout 5 wget -qO- http://guarded.default.svc.cluster.local/ || echo nothing").strip()

        kube.until("the enforcer to watch policies alone", is_idle)
        kube.start(service("guarded"), make.pod("guarded", SERVE_HOSTNAME), make.pod("friend"), make.pod("stranger"))
        kube.until("the service", lambda: answer("stranger") == "guarded")
        kube.create({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "guard"}, "spec": {
            "podSelector": {"matchLabels": {"app": "guarded"}}, "ingress": [{"from": [{"podSelector": {"matchLabels": {"app": "friend"}}}]}]}})
        kube.until("the policy to hold", lambda: answer("stranger") == "nothing" and answer("friend") == "guarded")
        assert answer("stranger") == "nothing"
        kube.delete("networkpolicy", "guard")
        kube.until("the enforcer to rest", is_idle)
        kube.until("the way to open", lambda: answer("stranger") == "guarded")

    def test_the_control_plane_classifies_requests_counts_objects_and_holds_its_leases(self, kube):
        assert "global-default" in kube.run("get", "--raw=/debug/api_priority_and_fairness/dump_priority_levels").stdout
        assert 'apiserver_storage_objects{resource="nodes"} 1' in kube.run("get", "--raw=/metrics").stdout
        for component in ("kube-controller-manager", "kube-scheduler"):
            def lease():
                return json.loads(kube.raw(f"/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/{component}"))["spec"]

            first = lease()
            assert first["holderIdentity"].startswith("node01_")
            kube.until("a renewal", lambda: lease()["renewTime"] > first["renewTime"])

    def test_garbage_is_collected_as_usual_or_before_it_fills_the_node(self, cluster, kube):
        metrics = dict(line.split() for line in kube.raw("/metrics").splitlines() if line.startswith("go_gc_go"))
        memory = int(cluster.ssh("grep MemTotal /proc/meminfo").split()[1]) * 1024
        assert metrics["go_gc_gogc_percent"] == "100" or memory / 4 < float(metrics["go_gc_gomemlimit_bytes"]) < memory / 2

    def test_the_cpu_is_x86_64_v3_and_kubevirt_s_sound_cards_are_under_vfio(self, cluster):
        assert "x86-64-v3 (supported" in cluster.ssh("/lib64/ld-linux-x86-64.so.2 --help")
        for card in ("8086:2668", "8086:293e", "8086:2415"):
            assert "in use: vfio-pci" in cluster.ssh(f"lspci -k -d {card}")

    def test_each_vfio_device_in_sysfs_has_the_file_that_kubevirt_asks_for(self, cluster):
        devices = cluster.ssh("ls /sys/class/vfio-dev").split()
        assert len(devices) >= 5 and set(devices) <= set(cluster.ssh("find /dev/vfio/devices -type c -printf '%f '").split())

    def test_a_suite_gets_its_images_and_this_cluster_and_keeps_the_journal_of_a_failure(self, cluster, tmp_path):
        shutil.copy(CHECKOUT / "tests/host/stand_ins/ginkgo.py", tmp_path / "my.test")
        shutil.copy(images.tools_with(cluster, "example.test/suite:v1", {}), tmp_path)
        (tmp_path / "suite.yaml").write_text("{version: 1, program: my.test, images: [example.test/suite], env: {KUBECTL: '${kubectl}'}}")
        (tmp_path / "tests.json").write_text(json.dumps({"a runs": """
            "$KUBECTL" run own --image example.test/suite:v1 --image-pull-policy Never --restart Never --command true
            "$KUBECTL" wait pod/own --for jsonpath={.status.phase}=Succeeded --timeout 10m && "$KUBECTL" delete pod/own
            "$KUBECTL" create secret generic own --from-literal word=ran-to-its-end >/dev/null
            echo it ran-to-its-end; false"""}))
        report = cluster.report("suite", "run", tmp_path, "--artifacts", tmp_path, variables={"KUBEVIRTCI_SUITE_DIR": tmp_path}, status=1)
        logs = tmp_path / report["tests"][0]["logs"]
        assert (logs / "output.log").read_text().endswith('pod "own" deleted from default namespace\nit ***\n')
        assert "Name:own" in (logs / "node01.log").read_text()

    def test_each_device_is_under_vfio_and_alone_in_its_iommu_group(self, cluster):
        said = cluster.ssh("cd /sys/bus/pci/devices; for d in $(lspci -Dn -d 1b36:0010 | cut -d' ' -f1); do "
                           "echo $d $(basename $(readlink $d/driver)) $(ls $d/iommu_group/devices); done")
        addresses = sorted(row["pciAddress"] for row in cluster.devices().values())
        assert said.splitlines() == [f"{address} vfio-pci {address}" for address in addresses]

    def test_the_kubeconfig_is_private_and_verifies_tls(self, cluster, kube):
        kubeconfig = cluster.folder / "kubeconfig"
        assert kubeconfig.stat().st_mode & 0o777 == 0o600
        server = yaml.safe_load(kubeconfig.read_text())["clusters"][0]["cluster"]
        assert server["server"].startswith("https://127.0.0.1:") and not server.get("insecure-skip-tls-verify")
        assert "x509" in kube.run("get", "--raw=/readyz", "--tls-server-name=another-name", status=1).stderr

    def test_all_ports_are_on_loopback(self, cluster):
        assert host.listeners(cluster.processes()) == {("127.0.0.1", port) for port in cluster.report("ports").values()}

    def test_ssh_keeps_status_words_and_bytes(self, cluster):
        done = cluster.kci("ssh", "node01", "--", "printf", "%s", shlex.quote("it's one"), "; echo aside >&2; exit 7", status=7)
        assert (done.stdout, done.stderr) == ("it's one", "aside\n")
        data = random.Random(6).randbytes(300_000)
        assert cluster.kci("ssh", "node01", "cat", input=data).stdout == data

    def test_stdout_holds_only_what_kubectl_printed(self, kube):
        assert json.loads(kube.run("get", "nodes", "-o", "json").stdout)["items"][0]["metadata"]["name"] == "node01"
        assert kube.run("get", "pods", "--selector=app=none").stdout == ""

    def test_nothing_went_to_the_proxy(self, cluster, proxy):
        assert cluster.report("status")["state"] == "running"
        assert proxy.asked == []

    def test_down_leaves_nothing_and_succeeds_twice(self, cluster):
        assert len(cluster.processes()) == 3, "the node, its uplink and the hub"
        for _ in range(2):
            cluster.down()
            assert cluster.leftovers() == []
        assert cluster.report("status", status=4)["state"] == "absent"
