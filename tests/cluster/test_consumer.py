"""A project that vendors cluster-up/ and uses it as KubeVirt's `make cluster-sync` does."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import images, waiting
from harness.cache import use_private_cache
from harness.host import run, write_files
from harness.loopback import web_server
from harness.manifests import core, fetching, workload

# KubeVirt sets these without exporting them, and sources the scripts.
PREAMBLE = """set -eux
KUBEVIRTCI_PATH=$1/cluster-up/
KUBEVIRTCI_CONFIG_PATH=$1/_ci-configs
"""
LOAD_PROVIDER = """source "${KUBEVIRTCI_PATH}hack/common.sh"
source "$KUBEVIRTCI_CLUSTER_PATH/$KUBEVIRT_PROVIDER/provider.sh"
source "${KUBEVIRTCI_PATH}hack/config.sh"
"""

# Stand-ins with the names and the readiness condition of the real add-on.
ADDON_MANIFESTS = {
    "v9.9.9/cdi-operator.yaml": {"apiVersion": "v1", "kind": "List", "items": [
        workload("Deployment", "cdi-operator"),
        {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "cdis.cdi.kubevirt.io"}, "spec": {
            "group": "cdi.kubevirt.io", "scope": "Cluster", "names": {"kind": "CDI", "plural": "cdis"},
            "versions": [{"name": "v1beta1", "served": True, "storage": True,
                          "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}}]}}]},
    "v9.9.9/cdi-cr.yaml": {"apiVersion": "cdi.kubevirt.io/v1beta1", "kind": "CDI", "metadata": {"name": "cdi"},
                           "status": {"conditions": [{"type": "Available", "status": "False"}]}},
}


@pytest.fixture(scope="class")
def mirror():
    with web_server({name: json.dumps(manifest) for name, manifest in ADDON_MANIFESTS.items()}) as server:
        yield server


@pytest.fixture(scope="class")
def repository(tmp_path_factory):
    """The folder kubevirtci/ of a checkout that is laid out as KubeVirt's."""
    return write_files(tmp_path_factory.mktemp("consumer") / "my lab,v2/kubevirtci", {"cluster-up/version.txt": "old\n"})


def consumer_script(cluster, repository, script, **options):
    return cluster.script("bash", "-c", PREAMBLE + script, "consumer", repository, **options).stdout


def make_cdi_available(cluster, kubeconfig, up):
    """Does the operator's part, once `up` has been seen to wait for nothing else."""
    def up_has_returned():
        if up.done():
            up.result()  # raises what made it fail
        return up.done()

    def field(name, path):
        return cluster.kube.run("get", name, "--namespace=kube-system", f"--output=jsonpath={{{path}}}", status=None).stdout

    def only_the_condition_is_missing():
        return field("deployment/cdi-operator", ".status.readyReplicas") == "1" and field("cdis/cdi", ".status.conditions[0].status") == "False"

    waiting.until("the kubeconfig", lambda: up_has_returned() or kubeconfig.exists(), 3600)
    waiting.until("the operator to run", lambda: up_has_returned() or only_the_condition_is_missing(), 900, interval=5)
    waiting.throughout("`up` waits for CDI to be available", lambda: not up_has_returned(), 20)
    cluster.kube.run("patch", "cdis/cdi", "--type=merge", "--patch", json.dumps({"status": {"conditions": [{"type": "Available", "status": "True"}]}}))


@pytest.fixture(scope="class")
def shared_cluster(new_cluster, repository, mirror):
    with new_cluster({}, KUBEVIRTCI_PREFIX=None, KUBEVIRTCI_CONFIG_PATH=repository / "_ci-configs") as cluster:
        use_private_cache(cluster, warm=True)  # the stand-ins must not pass for a release in the user's own
        cluster.kci("vendor", repository.parent)
        with ThreadPoolExecutor() as background:
            up = background.submit(consumer_script, cluster, repository, f"""KUBEVIRT_PROVIDER_EXTRA_ARGS='--nvme 64M'
                KUBEVIRT_DEPLOY_CDI=true KUBEVIRT_CUSTOM_CDI_VERSION=v9.9.9 KUBEVIRTCI_MIRROR={mirror.url}
                source "${{KUBEVIRTCI_PATH}}up.sh"
                touch "$1/went-on" """, timeout=3600)
            make_cdi_available(cluster, repository / "_ci-configs/k8s-1.34/.kubeconfig", up)
            up.result()
        yield cluster


@pytest.fixture
def sync(cluster, repository):
    """Runs a step of the consumer's sync, with the provider loaded."""
    return lambda script, **options: consumer_script(cluster, repository, LOAD_PROVIDER + script, **options)


class TestConsumer:
    def test_sourced_up_takes_unexported_settings_and_returns(self, cluster, repository):
        assert (repository / "went-on").exists()
        assert cluster.ssh("blockdev --getsize64 /dev/nvme0n1") == str(64 << 20)

    def test_the_checkout_gets_the_config_files_and_no_disks(self, cluster, repository, sync):
        configs = repository / "_ci-configs/k8s-1.34"
        assert sorted(file.name for file in configs.iterdir()) == [".kubeconfig", ".kubectl", "config-provider-k8s-1.34.sh"]
        assert cluster.script(repository / "cluster-up/kubeconfig.sh").stdout == f"{configs}/.kubeconfig\n"
        assert sync('"$kubectl" --kubeconfig "$kubeconfig" get nodes -o name; echo "$master_ip"').split() == ["node/node01", "127.0.0.1"]

    def test_the_wrappers_pass_stdin_and_status(self, cluster, repository, sync):
        assert sync("_kubectl create --validate=false -o name -f -", input=json.dumps(core("ConfigMap", "piped"))) == "configmap/piped\n"
        assert "NotFound" in cluster.script(repository / "cluster-up/kubectl.sh", "get", "pod", "absent", status=1).stderr
        assert sync("_port uploadproxy") == cluster.script(repository / "cluster-up/cli.sh", "ports", "uploadproxy").stdout != ""

    def test_an_image_pushed_to_docker_prefix_runs_from_manifest_docker_prefix(self, cluster, kube, make, sync):
        push_to, pull_from = sync('echo "$docker_prefix" "$manifest_docker_prefix"').split()
        assert (push_to.split(":")[0], pull_from) == ("localhost", "registry:5000/kubevirt")
        images.skopeo_copy(images.tools_with(cluster, "pushed", {"origin": b"pushed\n"}), f"docker://{push_to}/app:devel")
        [said] = kube.complete(make.pod("app", f"cat /origin; {fetching('http://registry:5000/v2/_catalog')}", image=f"{pull_from}/app:devel"))
        assert said.startswith("pushed\n") and "kubevirt/app" in said

    def test_image_load_takes_docker_and_oci_archives(self, cluster, kube, make):
        names = {kind: f"localhost/loaded/{kind}:v1" for kind in ("docker", "oci")}
        archives = {kind: images.tools_with(cluster, name, {"origin": f"{kind}\n".encode()}) for kind, name in names.items()}
        docker_archive = cluster.scratch / "saved.tar"
        images.skopeo_copy(archives["docker"], f"docker-archive:{docker_archive}:{names['docker']}")
        assert cluster.report("image", "load", docker_archive, archives["oci"]) == list(names.values())
        assert kube.complete(*(make.pod(kind, "cat /origin", image=name) for kind, name in names.items())) == ["docker\n", "oci\n"]

    def test_image_load_takes_compressed_archives(self, cluster, kube, make):
        names = {program: f"localhost/loaded/{program}:v1" for program in ("gzip", "xz", "bzip2", "zstd")}
        for program, name in names.items():
            plain = images.tools_with(cluster, name, {"origin": program.encode()})
            # With no suffix, so that only the content tells the compression.
            packed = cluster.scratch / "packed"
            packed.write_bytes(run(program, "-1", "--stdout", input=plain.read_bytes()).stdout)
            assert cluster.report("image", "load", packed) == [name]
        assert kube.complete(*(make.pod(program, "cat /origin", image=name) for program, name in names.items())) == list(names)

    def test_a_local_volume_is_emptied_and_offered_again(self, cluster, kube, make):
        kube.complete(core("PersistentVolumeClaim", "data", spec={"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}),
                      make.pod("writer", "echo kept >/data/file", mounts=[{"name": "data", "mountPath": "/data"}],
                               volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]))
        volume = kube.get("pv", kube.get("pvc", "data")["spec"]["volumeName"])
        folder = volume["spec"]["local"]["path"]
        assert (volume["spec"]["storageClassName"], cluster.ssh(f"cat {folder}/file")) == ("local", "kept")
        cluster.tidy()
        kube.until("the ten volumes of each class to be available",
                   lambda: [item["status"]["phase"] for item in kube.get("pv")["items"]] == ["Available"] * 20)
        assert cluster.ssh(f"ls -A {folder}") == ""

    def test_the_node_has_what_kubevirts_tests_expect(self, cluster, kube):
        node = kube.get("node", "node01")
        assert "node-role.kubernetes.io/worker" in node["metadata"]["labels"]
        assert node["status"]["capacity"]["hugepages-2Mi"] == "128Mi"
        said = cluster.ssh("test ! -e /sys/fs/selinux/enforce; test -c /dev/net/tun; test -c /dev/vhost-net; cat /proc/sys/vm/unprivileged_userfaultfd; "
                           "findmnt -no FSTYPE /var/provision/kubevirt.io/tests; "
                           "for id in 8086:2668 8086:293e; do lspci -k -d $id | sed -n 's/.*in use: //p'; done")
        assert said.split() == ["1", "tmpfs", "vfio-pci", "vfio-pci"]

    def test_up_installed_cdi_from_the_mirror(self, kube):
        assert list(kube.named("cdis")) == ["cdi"]
        assert kube.get("deployment", "cdi-operator", "--namespace=kube-system")["status"]["readyReplicas"] == 1

    def test_down_sh_succeeds_twice_and_keeps_the_config_folder(self, cluster, repository):
        for _ in range(2):
            cluster.script(repository / "cluster-up/down.sh")
            assert cluster.leftovers() == []
        assert (repository / "_ci-configs").is_dir()
