"""Claims on any kind of device, and what device-probe says of them."""

import json

from .manifests import DRIVER, core

HOLD = "device-probe --hold"


def probed(output):
    """Maps the name of each device to the fields of its line."""
    lines = (line.split() for line in output.splitlines() if " address=" in line)
    return {name: dict(field.split("=", 1) for field in fields if "=" in field) for name, *fields in lines}


def request(kind, name=None, device_class=None, selector=None, **attributes):
    """For one device of a kind that has these attributes."""
    tests = [f'device.attributes["{DRIVER}"].{key} == {json.dumps(value)}' for key, value in attributes.items()] + [selector or "true"]
    exactly = {"deviceClassName": device_class or f"{'pci' if kind == 'nvme' else kind}.kubevirt.io",
               "selectors": [{"cel": {"expression": " && ".join(tests)}}]}
    return {"name": name or kind, "exactly": exactly}


def claim(name, *requests, nic=None, **more):
    """`nic` holds the fields of a NicConfig."""
    config = [{"opaque": {"driver": DRIVER, "parameters": {"kind": "NicConfig", **nic}}}] if nic else []
    return {**core("ResourceClaim", name, spec={"devices": {"requests": requests, "config": config, **more}}), "apiVersion": "resource.k8s.io/v1"}


def claiming(cluster, name, script, *requests, node=None, pod=None, **more):
    """A claim and a pod of one name."""
    return claim(name, *requests, **more), cluster.make.pod(name, script, claims=[name], node=node, **pod or {})


def example(cluster, name):
    return cluster.report("examples", name)["items"]


def await_probe(kube, pod):
    """For a pod that holds its one device."""
    return kube.until(f"{pod} to report", lambda: probed(kube.logs(pod)))


def mediated_devices(cluster, node="node01"):
    return cluster.ssh("ls /sys/bus/mdev/devices", node).split()
