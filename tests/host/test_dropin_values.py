"""A drop-in that its component would not start with is refused, and files are read as Kubernetes reads them."""

import json

import pytest
import yaml
from releases import stalled_build

HEADER = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
KUBELET_FOLDER = "/etc/kubernetes/kubelet.conf.d/"


def planned(kci, files, **variables):
    for name, content in files.items():
        kci.write(f"own/{name}", content)
    return kci.report("plan", "--files", KUBEVIRTCI_DROPINS="own", **variables)["nodes"][0]["files"]


UNREADABLE = {
    "kubeReserved: {cpu: 1}": 'kubeReserved/cpu is 1. Give an amount such as 500m, 2Gi or, in quotes, "1"',
    "systemReserved: {memory: 1GB}": 'systemReserved/memory is "1GB". Give an amount',
    "kubeReserved: {cpus: 100m}": 'unknown key "cpus". Did you mean cpu?',
    "evictionHard: {memory.available: 100}": "evictionHard/memory.available is 100. Give a share",
    "evictionHard: {nodefs.available: 110%}": 'evictionHard/nodefs.available is "110%"',
    "evictionHard: {memory.free: 1Mi}": 'unknown key "memory.free"',
    "cpuManagerPolicyOptions: {full-pcpus-only: true}": "cpuManagerPolicyOptions/full-pcpus-only is true. Give text",
    "syncFrequency: 30": "syncFrequency is 30. Give a duration with its unit",
    "imageMinimumGCAge: 2d": 'imageMinimumGCAge is "2d". Give a duration',
    "authentication: {webhook: {cacheTTL: soon}}": 'authentication/webhook/cacheTTL is "soon"',
    "authentication: {anonymous: {enable: true}}": 'the kubelet has no field "authentication/anonymous/enable". Did you mean enabled?',
    "maxPods: 1.5": "maxPods is 1.5. Give a whole number",
    "maxPods: 3000000000": "maxPods is 3000000000. Give a whole number",
    "port: 70000": "port is 70000. Give a whole number from 0 to 65535",
    "containerLogMaxFiles: 1": "containerLogMaxFiles is 1. Give a whole number from 2",
    "reservedSystemCPUs: 0": "reservedSystemCPUs is 0. Give a list of CPUs in quotes",
    "clusterDNS: [[10.96.0.10]]": "clusterDNS/0 is",
    "registerWithTaints: [{key: a, effect: Never}]": 'registerWithTaints/0/effect is "Never". Give one of NoSchedule',
    "cpuManagerPolicy: static": 'cpuManagerPolicy is "static", which needs CPU to be reserved',
    'reservedSystemCPUs: "0,9"': 'reservedSystemCPUs is "0,9", which names a CPU that a node lacks. Choose among 0 to 3',
    'kubeReserved: {cpu: "5"}': "kubeReserved is {\"cpu\":\"5\"}, which reserves more than a node's 4 CPUs",
    "memoryManagerPolicy: Static": 'memoryManagerPolicy is "Static", which needs memory to be reserved',
    "reservedMemory: [{numaNode: 0, limits: {memory: 1Gi}}]\nmemoryManagerPolicy: Static": "reservedMemory is",
    "evictionSoft: {memory.available: 1Gi}": "evictionSoft is {\"memory.available\":\"1Gi\"}, which needs a grace period",
    "enforceNodeAllocatable: [pods, kube-reserved]": "enforceNodeAllocatable is [\"pods\",\"kube-reserved\"], which needs a cgroup",
    "cgroupsPerQOS: false": "cgroupsPerQOS is false, which needs `enforceNodeAllocatable: [none]`",
    "imageGCHighThresholdPercent: 50": "imageGCHighThresholdPercent is 50, which does not fit",
    "shutdownGracePeriodCriticalPods: 10s": 'shutdownGracePeriodCriticalPods is "10s", which is a part of shutdownGracePeriod',
    "maxParallelImagePulls: 3\nserializeImagePulls: true": "maxParallelImagePulls is 3, which cannot go with",
}


@pytest.mark.parametrize("lines", UNREADABLE)
def test_a_value_that_would_stop_the_kubelet_is_refused(kci, lines):
    file = kci.write("own/a.conf", HEADER + lines)
    assert f"{file}:3: {UNREADABLE[lines]}" in kci.refusal("plan", KUBEVIRTCI_DROPINS="own", KUBEVIRT_NUM_VCPU=4)


@pytest.mark.parametrize("files", [
    {"a.conf": HEADER + 'kubeReserved: {cpu: "1", memory: 0.5Gi}\nmaxPods: 50.0\nsyncFrequency: 1h0.5m\nlogging: {flushFrequency: 5000}'},
    {"a/a.conf": HEADER + "cpuManagerPolicy: static", "b/b.conf": HEADER + "systemReserved: {cpu: 1m}"},
    {"a.conf": HEADER + "cpuManagerPolicy: static", "a.yaml": "kubelet: {flags: {reserved-cpus: 0}}"},
    {"a.conf": HEADER + "cpuManagerPolicy: static", f"files{KUBELET_FOLDER}b.conf": HEADER + 'reservedSystemCPUs: "0"'},
    {"a.conf": HEADER + "memoryManagerPolicy: Static\nkubeReserved: {memory: 1Gi}\nreservedMemory: [{numaNode: 0, limits: {memory: 1124Mi}}]"},
    {"a.conf": HEADER + "evictionSoft: {nodefs.available: 12.5%}\nevictionSoftGracePeriod: {nodefs.available: 1m}"},
])
def test_what_the_kubelet_starts_with_is_planned(kci, files):
    assert KUBELET_FOLDER + "a.conf" in planned(kci, files)


@pytest.mark.parametrize("name, content, words", [
    (f"files{KUBELET_FOLDER}a.conf", HEADER + "kubeReserved: {cpu: 1}", ":3: kubeReserved/cpu is 1"),
    ("a.yaml", "kubelet:\n  flags: {max-pods: many}", ':2: kubelet cannot read "many" as its flag max-pods. Give a whole number'),
    ("a.yaml", "kubelet:\n  flags: {sync-frequency: 30}", ':2: kubelet cannot read "30" as its flag sync-frequency. Give a duration'),
    ("a.yaml", "etcd:\n  patch: {spec: {containers: [{name: etcd, env: [{name: A, value: 1}]}]}}",
     ":2: etcd/patch/spec/containers/0/env/0/value is 1"),
    ("a.yaml", 'apiServer:\n  runtimeConfig: {"resource.k8s.io/v1beta1": "true"}', ':2: apiServer/runtimeConfig/resource.k8s.io/v1beta1 is "true"'),
    ("a.yaml", "node:\n  sysctls:\n    net/a~b:\n", ":3: node/sysctls/net/a~b has no value"),
    ("a.yaml", f"\nnode: {{kernelArguments: [{'a' * 1000}, {'b' * 1000}]}}", ":2: node/kernelArguments makes the kernel command line longer"),
])
def test_other_parts_of_a_feature_are_refused_with_their_keys_as_typed(kci, name, content, words):
    file = kci.write(f"own/{name}", content)
    assert f"{file}{words}" in kci.refusal("plan", KUBEVIRTCI_DROPINS="own")


def test_long_kernel_arguments_on_the_command_line_are_blamed_on_the_flag(kci):
    kci.write("own/a.yaml", "node: {kernelArguments: [short]}")
    assert kci.refusal("plan", "--kernel-args", "a" * 2000, KUBEVIRTCI_DROPINS="own").startswith("kci: --kernel-args=")


HELP = """#!/bin/sh
echo '      --event-ttl duration   How long. See also
                             --other flag.
      --profiling            Whether to.
  -v, --v Level              How much.'
"""


@pytest.mark.parametrize("flags, words", [
    ("event-ttl: 1", 'kube-apiserver cannot read "1" as its flag event-ttl. Give a duration'),
    ("profiling: maybe", 'kube-apiserver cannot read "maybe" as its flag profiling. Give true or false'),
    ("v: high", 'kube-apiserver cannot read "high" as its flag v. Give a whole number'),
    ("event-tll: 1h", 'kube-apiserver has no flag "event-tll". Did you mean event-ttl?'),
    ("event-ttl: 1h, profiling: false, v: 4, other: 1, left-out-of-help: 1", None),
])
def test_a_flag_is_checked_against_the_components_own_help_before_the_long_build(kci, mirror, flags, words):
    mirror.replace("/kube-apiserver", HELP.encode())
    file = kci.write("own/a.yaml", f"apiServer:\n  flags: {{{flags}}}")
    if words:
        assert f"{file}:2: {words}" in kci.refusal("up", KUBEVIRTCI_DROPINS="own")
    else:
        assert stalled_build(kci, KUBEVIRTCI_DROPINS="own").poll() is None


def test_kubelet_dropins_apply_in_the_order_of_their_whole_names(kci):
    files = planned(kci, {"99-node.conf": HEADER + "maxPods: 50", "99-node-extra.conf": HEADER + "maxPods: 60"})
    in_order = [yaml.safe_load(files[path]) for path in sorted(files) if path.startswith(KUBELET_FOLDER)]
    assert [dropin["maxPods"] for dropin in in_order if "maxPods" in dropin] == [50]


def test_a_file_is_mounted_as_a_file(kci):
    wanted = {"/etc/lab/policy": "File", "/etc/hosts": "File", "/etc/lab": "DirectoryOrCreate", "/etc/lab.d": "DirectoryOrCreate",
              "/etc/ssl/certs/ca-certificates.crt": ""}
    files = planned(kci, {"a.yaml": json.dumps({"apiServer": {"mounts": list(wanted)}}), "files/etc/lab/policy": "text"})
    [cluster] = [item for item in yaml.safe_load_all(files["/etc/kubernetes/kubeadm.yaml"]) if item["kind"] == "ClusterConfiguration"]
    assert wanted.items() <= {volume["hostPath"]: volume["pathType"] for volume in cluster["apiServer"]["extraVolumes"]}.items()
