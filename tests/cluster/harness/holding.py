"""A pod that holds a disk and keeps checking its data, while the cluster changes around it."""

import json

from .kube import main_status, serials
from .manifests import Manifests

CHECKING = "nvme-probe --write kept || exit; while nvme-probe --read | grep -q data=kept; do echo checked; sleep 5; done; exit 1"


class Holder:
    def __init__(self, cluster, node=None):
        self._cluster = cluster
        make = manifests_for(cluster)
        [pod] = cluster.kube.start(make.claim("held", serial="nvme-1"), make.pod("holder", CHECKING, claims=["held"], node=node))
        cluster.kube.created.clear()  # it is to outlast each test
        self._container = main_status(pod)["containerID"]
        self.assert_well()

    def assert_well(self):
        """Its first container still runs, and has just found its data again."""
        kube = self._cluster.kube

        def checks():
            return kube.run("logs", "holder", status=None).stdout.count("checked")
        before = kube.until("the holder's log", checks)
        kube.until("the holder to check its data again", lambda: checks() > before or kube.phase("holder") == "Failed")
        pod = kube.get("pod", "holder")
        assert (pod["status"]["phase"], main_status(pod)["containerID"]) == ("Running", self._container)


def manifests_for(cluster):
    """In the API that the cluster has now."""
    return Manifests(int(json.loads(cluster.kube.raw("/version"))["gitVersion"].split(".")[1]))


def assert_serves_a_claim(cluster, node=None):
    make = manifests_for(cluster)
    objects = [*make.template("new"), make.pod("new", "nvme-probe", templates=["new"], node=node)]
    [said] = cluster.kube.complete(*objects)
    assert len(serials(said)) == 1
    cluster.kube.run("delete", "pod/new", "resourceclaimtemplate/new")
    cluster.kube.created.clear()


def versions(cluster):
    """The minor of each component of the control plane, of kube-proxy and of each kubelet, as they run."""
    def minor(text):
        return int(text.rpartition(":")[2].split(".")[1])
    found = {f"kubelet-{name}": minor(node["status"]["nodeInfo"]["kubeletVersion"]) for name, node in cluster.kube.named("nodes").items()}
    for pod in cluster.kube.get("pods", "--namespace=kube-system")["items"]:
        if (name := pod["spec"]["containers"][0]["name"]).startswith("kube-"):
            found[f"{name}-{pod['spec']['nodeName']}"] = minor(main_status(pod)["image"])
    return found


def assert_runs(cluster, minor):
    found = versions(cluster)
    assert len(found) >= 5 and found == dict.fromkeys(found, minor)
    assert f"Client Version: v1.{minor}." in cluster.kube.run("version").stdout
    assert cluster.report("status")["provider"] == f"k8s-1.{minor}"
