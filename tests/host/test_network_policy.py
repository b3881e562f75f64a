"""kci-network-policy with the real nft and real connections, on a node made of namespaces. A script stands in for curl."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sandbox import CHECKOUT, wait_until

PROGRAM = Path(os.environ.get("KCI_TEST_BINARY", CHECKOUT / "build/kci")).resolve().with_name("kci-network-policy")
PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
RESOURCES = {"networkpolicies", "pods", "namespaces"}
PODS = {"server": 2, "friend": 3, "stranger": 4}
NETWORKS = ("10.244.0.", "fd00::")
PORTS = (80, 81)
EVERYTHING = {(client, port) for client in ("friend", "stranger") for port in PORTS}

# A resource's version is the number of its events.
CURL = r"""for url; do :; done
path=${url%%\?*}; name=${path##*/}
echo "$name" >>requests
[ ! -e "$name.refused" ] || { echo '{"kind": "Status", "message": "not for you"}'; exit 22; }
case $url in *watch=true*) echo $$ >"$name.pid"; exec tail -f -n +$((${url##*=} + 1)) "$name.events"; esac
exec cat "$name.json"
"""
NODE = """mount -t tmpfs tmpfs /var/lib; mkdir -p /var/lib/kubelet/pki; touch /var/lib/kubelet/pki/kubelet-client-current.pem
echo 1 | tee /proc/sys/net/bridge/bridge-nf-call-iptables >/proc/sys/net/bridge/bridge-nf-call-ip6tables
ip link add cni0 up type bridge; nft list tables; echo ready; exec cat"""
LISTEN = f"""import socket
servers = [socket.create_server(("::", port), family=socket.AF_INET6, dualstack_ipv6=True, backlog=4096) for port in {PORTS}]
print("ready", flush=True); input()"""
# The kernels shake hands without either program, so a busy machine does not make an open path look closed.
CONNECT = "import socket, sys; socket.create_connection(sys.argv[1:], timeout=0.5)"


def inside(process):
    return ["nsenter", f"--target={process.pid}", "--user", "--mount", "--net", "--preserve-credentials"]


class Node:
    def __init__(self, folder):
        self.folder, self.started, self.pods = folder, [], {}
        self.objects = {resource: {} for resource in RESOURCES}
        for name, script in {"curl": CURL, "nft": f'echo nft >>requests; [ ! -e nft.refused ] && exec {shutil.which("nft", path=PATH)} "$@"'}.items():
            (folder / name).write_text(f"#!/bin/sh\ncd '{folder}'\n{script}")
            (folder / name).chmod(0o755)
        (folder / "node01.json").write_text(json.dumps({"spec": {"podCIDRs": ["10.244.0.0/24", "fd00::/64"]}}))
        for name in ("requests", *(f"{resource}.events" for resource in RESOURCES)):
            (folder / name).touch()
        for resource in RESOURCES:
            self.publish_list(resource)
        self.holder = self.start("unshare", "--map-root-user", "--mount", "--net", "sh", "-ec", NODE, stdout=subprocess.PIPE)

    def start(self, *command, path=PATH, **streams):
        self.started.append(subprocess.Popen(command, env={"PATH": path}, stdin=subprocess.PIPE, text=True, **streams))
        return self.started[-1]

    def run(self, script, pod=None):
        return subprocess.check_output([*inside(pod or self.holder), "sh", "-ec", script], env={"PATH": PATH}, text=True)

    def plug_in(self, name):
        pod = self.pods[name] = self.start(*inside(self.holder), "unshare", "--net", sys.executable, "-c", LISTEN, stdout=subprocess.PIPE)
        assert pod.stdout.readline() == "ready\n"
        self.run(f"ip link add {name} up master cni0 type veth peer name eth0 netns {pod.pid}")
        self.run(f"ip link set eth0 up; ip address add 10.244.0.{PODS[name]}/24 dev eth0; ip address add fd00::{PODS[name]}/64 dev eth0 nodad", pod)

    def start_enforcer(self):
        with (self.folder / "log").open("a") as log:
            return self.start(*inside(self.holder), PROGRAM, "node01", "https://[fd01::1]:6443", path=f"{self.folder}:{PATH}", stderr=log)

    def publish_list(self, resource):
        version = len(self.lines(f"{resource}.events"))
        (self.folder / "new").write_text(json.dumps({"metadata": {"resourceVersion": str(version)}, "items": list(self.objects[resource].values())}))
        (self.folder / "new").replace(self.folder / f"{resource}.json")

    def announce(self, resource, kind, item):
        item["metadata"]["resourceVersion"] = str(len(self.lines(f"{resource}.events")) + 1)
        with (self.folder / f"{resource}.events").open("a") as events:
            events.write(json.dumps({"type": kind, "object": item}) + "\n")
        self.publish_list(resource)

    def put(self, resource, name, **fields):
        item = self.objects[resource][name] = {"metadata": {"uid": name, "name": name, "namespace": "lab", "labels": {"app": name}}, **fields}
        self.announce(resource, "MODIFIED", item)

    def put_pod(self, name, with_address=True):
        self.put("pods", name, spec={"nodeName": "node01", "containers": [{"ports": [{"name": "web", "containerPort": 80, "protocol": "TCP"}]}]},
                 status={"podIPs": [{"ip": f"{network}{PODS[name]}"} for network in NETWORKS if with_address]})

    def put_policy(self, pod, direction, *rules):
        self.put("networkpolicies", pod, spec={**app(pod), "policyTypes": [direction], direction.lower(): rules})

    def remove_policy(self, pod):
        self.announce("networkpolicies", "DELETED", self.objects["networkpolicies"].pop(pod))

    def lines(self, name):
        return (self.folder / name).read_text().splitlines()

    def watched(self):
        return {file.stem for file in self.folder.glob("*.pid") if is_running(file.read_text().strip())}

    def has_table(self):
        return "table inet kci-network-policy" in self.run("nft list tables")

    def connects(self, client, network, port):
        command = [*inside(self.pods[client]), sys.executable, "-ISc", CONNECT, f"{network}{PODS['server']}", str(port)]
        return subprocess.run(command, stderr=subprocess.DEVNULL).returncode == 0

    def admits_only(self, expected):
        """Whether just these pairs of client and port reach the server, in both families."""
        attempts = [(client, network, port) for client, port in EVERYTHING for network in NETWORKS]
        with ThreadPoolExecutor(len(attempts)) as pool:
            return list(pool.map(self.connects, *zip(*attempts))) == [(client, port) in expected for client, _, port in attempts]

    def close(self):
        for process in reversed(self.started):
            process.kill()
            process.communicate()


def is_running(pid):
    try:
        return bool(pid and Path(f"/proc/{pid}/cmdline").read_text())
    except OSError:
        return False


def app(name):
    return {"podSelector": {"matchLabels": {"app": name}}}


@pytest.fixture
def node(tmp_path):
    if not PROGRAM.exists():
        pytest.skip(f"{PROGRAM} is not built")
    node = Node(tmp_path)
    try:
        if node.holder.stdout.readline() != "ready\n":
            pytest.skip("it needs nft, ip, user namespaces and br_netfilter")
        node.put("namespaces", "lab")
        for name in PODS:
            node.plug_in(name)
            node.put_pod(name)
        wait_until(lambda: node.admits_only(EVERYTHING))
        yield node
    finally:
        node.close()


def test_pods_are_watched_and_a_table_exists_only_while_a_policy_does(node):
    node.start_enforcer()
    wait_until(lambda: node.watched() and "nft" in node.lines("requests"))
    assert set(node.lines("requests")) == {"networkpolicies", "nft"} and not node.has_table()

    node.put_policy("server", "Ingress")
    wait_until(lambda: node.admits_only(set()) and node.watched() == RESOURCES)

    node.remove_policy("server")
    wait_until(lambda: not node.has_table() and node.watched() == {"networkpolicies"})
    assert node.admits_only(EVERYTHING) and node.lines("log") == []


def test_a_connection_must_pass_both_egress_and_ingress(node):
    node.start_enforcer()
    node.put_policy("server", "Ingress", {"from": [app("friend")]}, {"ports": [{"port": "web"}]})
    wait_until(lambda: node.admits_only(EVERYTHING - {("stranger", 81)}))
    # Neighbours must still find each other, and the server must still be able to answer.
    node.put_policy("server", "Ingress", {"from": [app("friend")]})
    node.put("networkpolicies", "mute", spec={"podSelector": {}, "policyTypes": ["Egress"], "egress": [{"ports": [{"port": 81, "endPort": 90}]}]})
    wait_until(lambda: node.admits_only({("friend", 81)}))
    for pod in node.pods.values():
        node.run("ip neighbour flush all", pod)
    wait_until(lambda: node.admits_only({("friend", 81)}))


def test_nft_takes_blocks_with_host_bits_and_overlapping_exceptions(node):
    blocks = [{"cidr": "10.244.0.9/16", "except": ["10.244.0.5/30", "10.244.0.4/32", "10.244.0.4/31"]},
              {"cidr": "::/0", "except": ["fd00::5/126", "fd00::4/128"]}]
    ports = [{"port": 80}, {"protocol": "SCTP", "port": 81}, {"protocol": "UDP"}]
    node.put_policy("server", "Ingress", {"from": [{"ipBlock": block} for block in blocks], "ports": ports})
    node.start_enforcer()
    wait_until(lambda: node.admits_only({("friend", 80)}))


def test_a_pod_is_isolated_before_its_address_is_published(node):
    node.put_pod("server", with_address=False)
    node.put_policy("server", "Ingress", {"from": [app("friend")]})
    node.start_enforcer()
    wait_until(lambda: node.admits_only(set()))
    node.put_pod("server")
    wait_until(lambda: node.admits_only({("friend", 80), ("friend", 81)}))


def test_nft_runs_again_after_a_failure_and_not_for_the_same_rules(node):
    (node.folder / "nft.refused").touch()
    node.put_policy("server", "Ingress")
    node.start_enforcer()
    wait_until(lambda: node.lines("log"))
    (node.folder / "nft.refused").unlink()
    wait_until(node.has_table)
    runs = node.lines("requests").count("nft")

    node.put_policy("absent", "Ingress")
    assert node.admits_only(set())
    node.put_policy("server", "Ingress", {})
    wait_until(lambda: node.admits_only(EVERYTHING))
    assert node.lines("requests").count("nft") == runs + 1


@pytest.mark.parametrize("refused", ["networkpolicies", "pods"])
def test_a_restart_keeps_the_rules_until_it_knows_better(node, refused):
    node.put_policy("server", "Ingress")
    first = node.start_enforcer()
    wait_until(lambda: node.has_table() and node.watched() == RESOURCES)
    first.kill()
    wait_until(lambda: not node.watched())

    (node.folder / f"{refused}.refused").touch()
    (node.folder / "requests").write_text("")
    second = node.start_enforcer()
    wait_until(lambda: node.lines("requests").count(refused) >= 2)
    assert node.admits_only(set())
    assert ["not for you" in line for line in node.lines("log")] == [True]

    second.kill()
    (node.folder / f"{refused}.refused").unlink()
    node.remove_policy("server")
    node.start_enforcer()
    wait_until(lambda: not node.has_table())


def test_nothing_is_started_until_the_certificate_exists(node):
    node.run("mv /var/lib/kubelet /var/lib/later")
    node.start_enforcer()
    wait_until(lambda: node.lines("log"))
    assert node.lines("requests") == []
    node.run("mv /var/lib/later /var/lib/kubelet")
    wait_until(node.watched)
