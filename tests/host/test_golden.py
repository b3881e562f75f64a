"""What scripts rely on is as it was in the first release: plans, JSON reports and exit statuses.

tests/fixtures/golden/ was recorded from the program of commit a7959a6. It must never be regenerated from a later build:
a difference is a change that users would see. JSON may gain keys, but may not lose or change one.

To add a case, name a build of that commit in KCI_TEST_BINARY and set KCI_RECORD_GOLDEN=1. This writes missing files only.
Every plan but the default one is stored as its difference from the default.
"""

import difflib
import json
import os
import re

import pytest
from sandbox import CHECKOUT

GOLDEN = CHECKOUT / "tests/fixtures/golden"
MACHINE = {"KUBEVIRT_NUM_VCPU": "4", "KUBEVIRT_MEMORY_SIZE": "4G"}

OWN_FILES = {
    "own/60-pods.conf": "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 42\nfailSwapOn: yes\n"
    "memoryThrottlingFactor: 1.0\nevictionHard: {memory.available: 1e9}\n",
    "own/lab/feature.yaml": """when: {KUBEVIRT_MEMORY_SIZE: 4G, accel: tcg}
apiServer:
  flags: {v: 4, digest: 12e45, mask: 0x10, answer: n, nodes: "${KUBEVIRT_NUM_NODES}"}
  mounts: [/etc/lab]
scheduler:
  featureGates: {Extra: on}
  patch: {spec: {priority: 2000001000, containers: [{name: lab, args: ["echo ${HOME}"], env: [{name: A, value: y}]}]}}
node: {kernelArguments: [loglevel=7], modules: [dummy], sysctls: {vm.max_map_count: 262144}}
""",
    "own/lab/boot.sh": 'cpus=${KUBEVIRT_NUM_VCPU}\r\naccel=${accel}\r\necho "${cpus} ${accel} ${--kernel-args}" ${HOME} $${x}\r\n',
    "own/lab/files/etc/lab/facts": "accel=${accel} api=${draApi} memory=${KUBEVIRT_MEMORY_SIZE} ${OTHER}\rsame line\n",
    "own/workers/feature.yaml": "workersOnly: true\nkubelet: {flags: {v: 3}, featureGates: {Extra: true}}\n",
    "own/workers/files/etc/kubernetes/policy/audit.yaml": "replaces a default\n",
    "lanes.yaml": """providers: [k8s-1.33, k8s-1.34]
command: make test
env: {DIGEST: 12e45, ANSWER: n, MASK: 0x10}
lanes:
  - {name: dra, settings: {KUBEVIRTCI_DRA: [true, null]}, timeout: 1h 30m}
  - {name: 1e3, providers: k8s-1.30, settings: {KUBEVIRT_NUM_NODES: 2}}
""",
}

PLANS = {
    "default": "",
    "dra-1.30": "--dra --provider k8s-1.30",
    "dra-1.31": "--dra --provider k8s-1.31",
    "dra-1.33-legacy": "--dra --provider k8s-1.33 --kubevirt-legacy",
    "dra-1.34": "--dra --feature-gates DRADeviceTaints=true --runtime-config resource.k8s.io/v1alpha3=true",
    "dra-1.36": "--dra --provider k8s-1.36 --nvme 2G",
    "dra-off": "--dra=false --offline=false --docker-proxy http://127.0.0.1:3128 --single-stack",
    "device-plugin": "--device-mode device-plugin",
    "hardware": "--nodes 2 --numa 2 --secondary-nics 2 --enable-secondary-nic-bridges --nvme 1G --scsi 1G --scsi 2G --usb 20M "
    "--shared-block-device 1G --gpu 65:00.0 --vnc-port 5901 --qemu-args=-no-hpet",
    "features": "--enable-audit --enable-psa --enable-fips --enable-ksm --enable-realtime-scheduler --enable-swap --swapiness 10 "
    "--hugepages-1g 1 --run-etcd-on-memory --no-etcd-fsync --cpu-manager-policy static --reserved-system-cpus 0-1 "
    "--topology-manager-policy single-numa-node",
    "own-dropins": "--nodes 2 --dropins own --kernel-args a=1;b=2",
}

# Both tables are by how far the sandbox is prepared.
REPORTS = {
    "empty": ["providers", "examples", "examples --provider k8s-1.30", "examples --provider k8s-1.31", "examples --provider k8s-1.33",
              "examples --device-mode device-plugin", "status", "list", "image list", "image prune", "lane list lanes.yaml"],
    "image": ["image import image.tar", "image list", "image build", "doctor", "image prune", "image prune --all"],
    "stopped": ["status", "list", "snapshot list"],
    "running": ["list", "ports", "ports ssh", "kubeconfig", "snapshot list", "examples"],
}

COMMANDS = {
    "empty": ["", "help", "help up", "help nothing", "version", "nothing", "up --help", "up --nothing", "up --nodes 0", "up extra", "run",
              "run k8s-0.1", "plan", "plan --output xml", "plan --enable-istio", "plan --dropins absent", "down", "rm", "stop", "start",
              "status", "list", "ports", "kubeconfig", "logs out", "verify", "ssh", "ssh node01", "scp a node01:b", "kubectl get pods",
              "devices", "device", "device add node01", "device remove node01", "device fail node01", "device heal node01",
              "device fault prepare error", "snapshot save a", "snapshot restore a", "snapshot list", "snapshot rm a", "node add",
              "node remove node02", "driver reload", "addon cdi", "addon nothing", "image load absent", "image import absent",
              "image import lanes.yaml", "lane list absent", "lane list lanes.yaml nothing", "lane export lanes.yaml", "vendor out",
              "completion bash", "completion fish", "manual man", "manual nothing"],
    "image": ["up", "status", "image export out.tar"],
    "stopped": ["status", "stop", "ports", "ssh node01", "verify", "devices", "node add", "snapshot rm a", "down", "status"],
    "running": ["ports nothing", "ssh node09", "stop node09", "device add node09", "snapshot save ../a", "snapshot restore a",
                "snapshot rm a", "node remove node01", "up --nodes 2", "down"],
}

# Results of the release that were wrong, as (now, then). A plan must have the first, and is compared with the second in its place.
CORRECTED_IN_EVERY_PLAN = [
    # SELinux came on in AppArmor's place, and no KubeVirt VM got a network.
    ("apparmor=0 lsm=landlock,lockdown,yama,integrity,apparmor,tomoyo,bpf,ipe", "apparmor=0"),
    # A crash of the host lost what a guest had flushed.
    ("discard=unmap,file.driver", "discard=unmap,cache.no-flush=on,file.driver"),
    # Programs of RHEL 10 did not run.
    ("'Nehalem,+pdpe1gb,+rdrand,+avx,+avx2,+bmi1,+bmi2,+f16c,+fma,+abm,+movbe,+xsave,+xsaveopt,level=13'", "Nehalem,+pdpe1gb,+rdrand"),
]
# The kubelet of 1.34.3 did not prepare a pod's new claim after one that was prepared.
CORRECTED_PATCH = ("1.34.9", "1.34.3")
# QEMU's own network let everyone in, and the guests out to the host's loopback.
UPLINK = r"stream,id=uplink,server=on,addr.type=unix,addr.path=node0\d/frames.sock"
DNS_RELAY = "--- /etc/kci/boot.d/dns-relay\n" + (CHECKOUT / "dropins/dns-relay/boot.sh").read_text()
CORRECTED_PLANS = {
    # The gate for the devices' health could hold a pod in ContainerCreating.
    "dra-1.34": [("MutatingAdmissionPolicy=true,", ""), ("MutatingAdmissionPolicy=true ", ""),
                 ("admissionregistration.k8s.io/v1beta1=true,", "")],
    # The digest covers kci's own flags and files, which are corrected below.
    "own-dropins": [("content 40fbd6cb457a57c8", "content a1680c7400334e09"), ("kube-scheduler1013", "kube-scheduler1009")],
    "dra-off": [
        # With IPv6 alone, pods could resolve no outside name.
        (DNS_RELAY, ""),
        # The boot failed on a proxy without a certificate.
        ((CHECKOUT / "tests/fixtures/pull-proxy-boot.txt").read_text(),
         '#!/bin/sh\nset -e\ncurl -fsS --globoff --max-time 60 -o /usr/local/share/ca-certificates/pull-proxy.crt "http://127.0.0.1:3128/ca.crt"\n'
         "update-ca-certificates\n"),
        # To a node, loopback is the node itself.
        ("HTTP_PROXY=http://10.0.2.2:3128 HTTPS_PROXY=http://10.0.2.2:3128", "HTTP_PROXY=http://127.0.0.1:3128 HTTPS_PROXY=http://127.0.0.1:3128"),
    ],
}
# Nothing enforced a NetworkPolicy or served a LoadBalancer, NRI and the AC97 card were missing, and the components' heaps had no limit.
ADDED_FILES = ["/etc/kci/boot.d/nri", "/etc/kci/boot.d/network-policy", "/etc/systemd/system/kci-network-policy.service",
               "/etc/kci/boot.d/load-balancer", "/etc/systemd/system/kci-load-balancer.service", "/usr/local/sbin/kci-load-balancer",
               "/etc/kci/boot.d/sound-card", "/etc/modprobe.d/kci-sound.conf", "/etc/udev/rules.d/90-kci-vfio.rules",
               "/etc/systemd/system/containerd.service.d/sealed-runc.conf", "/etc/systemd/system/kci-sealed-runc.service",
               "/usr/local/sbin/kci-seal-runc", "/etc/kci/flush.d/timer-slack", "/etc/systemd/system/kci-timer-slack.service",
               "/etc/systemd/system/kci-timer-slack.timer", "/etc/systemd/system/kubelet.service.d/timer-slack.conf",
               "/provision/kubeadm-patches/etcd0009.yaml", "/provision/kubeadm-patches/kube-apiserver0010.yaml",
               "/provision/kubeadm-patches/kube-controller-manager0011.yaml", "/provision/kubeadm-patches/kube-scheduler0012.yaml"]
# Refused by the release, for want of the add-on and of a node. Each has its new status.
NOW_ACCEPTED = {"plan --enable-istio": 0, "ssh": 1}
ADDED_PROVIDERS = ["k8s-1.37"]


def corrected_tuning(case):
    """The release's flags that a test of Kubernetes could observe, as (now, then), each with a neighbour that says where it stood."""
    def flags(*pairs):
        return "".join(("    {}: {}\n" if case == "dra-1.30" else "    - name: {}\n      value: {}\n").format(*pair.split("=")) for pair in pairs)

    node_ip = flags("node-ip=").partition("node-ip")[0] + "node-ip"
    before = flags('digest="12e45"' if case == "own-dropins" else "audit-policy-file=/etc/kubernetes/policy/audit.yaml")
    api_server = flags('enable-priority-and-fairness="false"', 'etcd-count-metric-poll-period="0s"', 'etcd-db-metric-poll-interval="0s"')
    return [(node_ip, flags('housekeeping-interval="60s"') + node_ip),
            (before, before + api_server),
            (flags('leader-elect-lease-duration="150s"', 'leader-elect-renew-deadline="140s"', 'leader-elect-retry-period="4s"'),
             flags('leader-elect="false"'))]


def prepare(kci, state):
    for name, content in OWN_FILES.items():
        kci.write(name, content)
    if state != "empty":
        kci.import_image()
    if state in ("stopped", "running"):
        kci.pretend_cluster()
        (kci.folder() / "kubeconfig").write_text("kind: Config\n")
    if state == "stopped":
        kci.end_processes()
        (kci.folder() / "cluster.json").write_text(json.dumps(kci.record() | {"stage": "stopped"}))


def run(kci, line, **variables):
    """The exit status, and the output without the paths of this run."""
    process = kci.start(*line.split(), **variables)
    out = process.communicate(timeout=90)[0]
    return process.returncode, out.replace(str(kci.root), "SANDBOX").replace(str(CHECKOUT), "CHECKOUT")


def golden(name, actual):
    file = GOLDEN / name
    if os.environ.get("KCI_RECORD_GOLDEN") and not file.exists():
        file.write_bytes(actual.encode())
    return file.read_bytes().decode()


def golden_json(name, actual):
    """Stored with one line for each top-level key."""
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in actual.items()]
    return json.loads(golden(name, "{\n" + ",\n".join(lines) + "\n}\n"))


def without_additions(actual, released):
    if isinstance(actual, dict) and isinstance(released, dict):
        return {key: without_additions(actual[key], released[key]) for key in released if key in actual}
    if isinstance(actual, list) and isinstance(released, list) and len(actual) == len(released):
        return [without_additions(*pair) for pair in zip(actual, released)]
    return actual


def assert_only_gains_keys(actual, released):
    # As text, since Python takes true for 1.
    assert json.dumps(without_additions(actual, released), indent=1, sort_keys=True) == json.dumps(released, indent=1, sort_keys=True)


def plan_lines(text):
    """With each QEMU option on a line of its own, so that differences stay short."""
    return re.sub(r"(?<=--- QEMU\n).*", lambda line: line[0].replace(" -", " \\\n-"), text).split("\n")


def plan_text(kci, case):
    status, text = run(kci, f"plan --files {PLANS[case]}", **MACHINE)
    assert status == 0
    return text


@pytest.mark.parametrize("case", PLANS)
def test_the_planned_files_are_as_released(kci, case):
    prepare(kci, "empty")
    actual = "\n".join(plan_lines(plan_text(kci, case).replace(*CORRECTED_PATCH)))
    for now, then in CORRECTED_IN_EVERY_PLAN + CORRECTED_PLANS.get(case, []) + corrected_tuning(case):
        assert now in actual
        actual = actual.replace(now, then)
    for path in ADDED_FILES:
        actual, count = re.subn(rf"--- {path}\n(?s:.*?)(?=--- )", "", actual)
        assert count > 0
    actual = re.sub(UPLINK, "user,id=uplink,restrict=" + ("off" if "--offline=false" in PLANS[case] else "on"), actual)
    if case == "default":
        assert actual == golden("plan-default.txt", actual)
        return
    default = (GOLDEN / "plan-default.txt").read_text().split("\n")
    # Each node is compared with the default's one node.
    sections = zip(re.split(r"\n(?=Files of node02)", actual), [default, default[default.index("Files of node01:"):]])
    lines = [line for text, base in sections for line in difflib.unified_diff(base, text.split("\n"), "default", case, n=0, lineterm="")]
    difference = "\n".join(lines) + "\n"
    assert difference == golden(f"plan-{case}.diff", difference)


@pytest.mark.parametrize("case", PLANS)
def test_the_plan_in_json_is_as_released(kci, case):
    prepare(kci, "empty")
    text = plan_text(kci, case)
    plan = json.loads(run(kci, f"plan --files --output json {PLANS[case]}", **MACHINE)[1].replace(*CORRECTED_PATCH))
    for node in plan["nodes"]:
        # The text form, which is stored, holds the same files and arguments.
        files = "".join(f"--- {path}\n{content}" for path, content in node.pop("files").items()).replace("\r", "\n")
        arguments = " ".join(node.pop("qemuArguments"))
        assert f"Files of {node['name']}:\n{files}--- QEMU\n{arguments}\n".replace("'", "") in text.replace("'", "")
    stored = plan
    if case != "default":
        default = json.loads((GOLDEN / "plan-default.json").read_text())["settings"]
        stored = plan | {"settings": {name: value for name, value in plan["settings"].items() if value != default.get(name)}}
    released = golden_json(f"plan-{case}.json", stored)
    if case != "default":
        released["settings"] = default | released["settings"]
    assert_only_gains_keys(plan, released)


def steady(value, key=""):
    """Keeps only the type of what differs from run to run, or from host to host."""
    if isinstance(value, dict):
        return {name: steady(item, "port" if key == "ports" else name) for name, item in value.items()}
    if isinstance(value, list):
        return [steady(item, key) for item in value]
    varies = key in ("port", "ports", "pid", "lastUsed", "bytes", "detail")
    return f"<{type(value).__name__}>" if varies else value


@pytest.mark.parametrize("state", REPORTS)
def test_reports_in_json_are_as_released(kci, state):
    prepare(kci, state)
    reports = {}
    for command in REPORTS[state]:
        status, out = run(kci, f"{command} --output json")
        reports[command] = {"status": status, "report": steady(json.loads(out.replace(*CORRECTED_PATCH)), command.split()[0])}
    if "providers" in reports:
        assert reports["providers"]["report"][4].pop("verified") is False, "only conda-forge's patch of k8s-1.34 has run"
        reports["providers"]["report"][4]["verified"] = True
        reports["providers"]["report"] = [row for row in reports["providers"]["report"] if row["name"] not in ADDED_PROVIDERS]
    assert_only_gains_keys(reports, golden_json(f"reports-{state}.json", reports))


@pytest.mark.parametrize("state", COMMANDS)
def test_exit_statuses_are_as_released(kci, state):
    prepare(kci, state)
    table = "".join(f"{run(kci, command)[0]} kci {command}".strip() + "\n" for command in COMMANDS[state])
    released = golden(f"statuses-{state}.txt", table)
    for command, status in NOW_ACCEPTED.items():
        released = released.replace(f"2 kci {command}\n", f"{status} kci {command}\n")
    assert table == released
