"""A real API server takes each built-in add-on's released manifests, and kci waits for what the add-on calls ready.

KCI_RELEASED_MANIFESTS names a folder that holds https://HOST/PATH as HOST/PATH. No image is needed: the controller manager is stopped,
so no pod is made, and the test plays the operators' part.
"""

import functools
import json
import os
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import waiting
from harness.addons import node_parts
from harness.cache import use_private_cache
from harness.manifests import workload

FOLDER = os.environ.get("KCI_RELEASED_MANIFESTS")
pytestmark = pytest.mark.skipif(not FOLDER, reason="KCI_RELEASED_MANIFESTS is not set")

MADE_BY_OPERATORS = ["multus", "kube-cni-linux-bridge-plugin", "dynamic-networks-controller-ds", "rook-ceph.rbd.csi.ceph.com"]


def default_classes(kube):
    return [name for name, item in kube.named("storageclasses").items()
            if item["metadata"].get("annotations", {}).get("storageclass.kubernetes.io/is-default-class") == "true"]


# In an order of installation. Each add-on has what KubeVirt's tests rely on, as (kubectl's words, JSON path, value).
LEFT_BEHIND = {
    "cdi": [("cdi cdi", ".spec.config.featureGates[0]", "HonorWaitForFirstConsumer")],
    "whereabouts": [("-n kube-system daemonset whereabouts", "..image", "ghcr.io/k8snetworkplumbingwg/whereabouts:v0.9.4")],
    "cnao": [("networkaddonsconfig cluster", ".spec.linuxBridge", "{}"), ("networkaddonsconfig cluster", ".spec.multus", "{}")],
    "dynamic-networks": [("networkaddonsconfig cluster", "..hostCRISocketPath", "/run/containerd/containerd.sock"),
                         ("networkaddonsconfig cluster", ".spec.linuxBridge", "{}")],
    "multus": [("-n kube-system daemonset kube-multus-ds", "..initContainers[0].image", "ghcr.io/k8snetworkplumbingwg/multus-cni:v4.3.0-thick"),
               ("-n kube-system daemonset kube-multus-ds", "..containers[0].resources.limits", '{"memory":"512Mi"}')],
    "sriov-cni": [("-n kube-system daemonset kube-sriov-cni-ds", "..image", "ghcr.io/k8snetworkplumbingwg/sriov-cni:v2.10.0")],
    "network-resources-injector": [("-n kube-system deployment network-resources-injector", "..containers[0].args[-1]", "-insecure")],
    "network-policy": [("-n kube-system daemonset kube-network-policies", "..containers[0].args[-1]", "--disable-nri")],
    "prometheus": [("-n monitoring service prometheus-nodeport", "..nodePort", "30007"), ("-n monitoring prometheus k8s", ".spec.replicas", "1")],
    "alertmanager": [("-n monitoring alertmanager main", ".spec.replicas", "1")],
    "grafana": [("-n monitoring service grafana-nodeport", "..nodePort", "30008")],
    "volume-snapshots": [("crd volumesnapshots.snapshot.storage.k8s.io", ".spec.scope", "Namespaced")],
    "rook-ceph": [("storageclass rook-ceph-block-wffc", ".volumeBindingMode", "WaitForFirstConsumer"),
                  ("volumesnapshotclass csi-rbdplugin-snapclass", ".driver", "rook-ceph.rbd.csi.ceph.com"),
                  ("-n rook-ceph cephcluster my-cluster", ".spec.storage.devices[0].name", "/dev/disk/by-id/virtio-addon-0")],
    "nfs-csi": [("storageclass nfs-csi", ".parameters.server", "nfs"), ("-n nfs-csi daemonset csi-nfs-node", ".kind", "DaemonSet"),
                ("clusterrolebinding nfs-csi-provisioner-binding", ".subjects[0].namespace", "nfs-csi")],
    "kwok": [("-n kube-system deployment kwok-controller", ".kind", "Deployment"), ("stage pod-ready", ".kind", "Stage")],
    "kubevirt": [("-n kubevirt kubevirt kubevirt", ".spec.infra.replicas", "1")],
    "istio": [("-n istio-system service istio-ingressgateway", ".spec.selector.istio", "ingressgateway"),
              ("-n istio-system deployment istiod", "..containers[0].image", "docker.io/istio/pilot:1.30.2"),
              ("-n kube-system daemonset istio-cni-node", "..volumes[?(@.name=='cni-net-dir')].hostPath.path", "/etc/cni/multus/net.d"),
              ("network-attachment-definition istio-cni", ".metadata.namespace", "default")],
}


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def make_ready(kube, awaited):
    name, space = awaited["metadata"]["name"], awaited["metadata"]["namespace"]
    group = awaited["apiVersion"].rpartition("/")[0]
    words = [f"{awaited['kind']}.{group}", name, f"--namespace={space or 'default'}"]
    if name in MADE_BY_OPERATORS:
        made = workload("DaemonSet", name) if awaited["kind"] == "DaemonSet" else {"apiVersion": awaited["apiVersion"], "kind": awaited["kind"]}
        kube.run("create", "--filename=-", input=json.dumps({**made, "metadata": {"name": name, "namespace": space}}))
    live = json.loads(waiting.until(f"{words}", lambda: kube.run("get", *words, "--output=json", status=None).stdout))
    status = {"observedGeneration": live["metadata"].get("generation")}
    if "condition" in awaited:
        status = {"conditions": [{"type": awaited["condition"], "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}
    elif awaited["kind"] == "Deployment":
        status |= dict.fromkeys(["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"], live["spec"]["replicas"])
    elif awaited["kind"] != "DaemonSet":
        status = awaited.get("status")
    if status:
        # CDI's definition has no subresource for the status.
        kube.run("patch", *words, "--type=merge", "--patch", json.dumps({"status": status}), *["--subresource=status"][:awaited["kind"] != "CDI"])


class TestReleasedManifests:
    @pytest.fixture(scope="class")
    def shared_cluster(self, new_cluster, tmp_path_factory):
        server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=FOLDER))
        with server, new_cluster({}, KUBEVIRTCI_MIRROR=f"http://127.0.0.1:{server.server_port}", KUBEVIRTCI_WARM="false") as cluster:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            use_private_cache(cluster)  # a copy from a repository must not pass for a release in the user's own
            cluster.up("--addons", node_parts(tmp_path_factory.mktemp("addons")))
            cluster.ssh("rm /etc/kubernetes/manifests/kube-controller-manager.yaml; while pgrep kube-controller; do sleep 1; done")
            yield cluster
            server.shutdown()

    @pytest.mark.parametrize("name", LEFT_BEHIND)
    def test_it_is_accepted_and_awaited(self, cluster, kube, name):
        record = cluster.folder / "cluster.json"
        with cluster.in_background("addon", name) as install:
            def awaited_objects():
                assert install.poll() is None, install.stdout.read()
                return next((addon["awaited"] for addon in json.loads(record.read_text())["addons"] if addon["name"] == name), None)

            *earlier, last = waiting.until("the record", awaited_objects)
            try:
                for awaited in earlier:
                    make_ready(kube, awaited)
                words = LEFT_BEHIND[name][-1][0].split()
                waiting.until(words, lambda: awaited_objects() and kube.run("get", *words, status=None).returncode == 0)
                time.sleep(4)  # nothing signals that kci has not returned
                assert install.poll() is None, "it did not wait"
                make_ready(kube, last)
            except BaseException:
                install.terminate()
                print(install.stdout.read())
                raise
            said = install.stdout.read()
            assert install.wait() == 0, said
        for words, path, value in LEFT_BEHIND[name]:
            assert kube.run("get", *words.split(), f"--output=jsonpath={{{path}}}").stdout == value, words

    def test_ceph_is_the_only_default_class(self, kube):
        assert default_classes(kube) == ["rook-ceph-block"]
