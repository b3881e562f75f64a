"""Add-on folders for tests."""

import json
import shutil

import yaml

from .cluster import CHECKOUT
from .host import write_files

BUILT_IN = {file.parent.name: yaml.safe_load(file.read_text()) for file in sorted(CHECKOUT.glob("templates/addons/*/addon.yaml"))}


def write_addon(folder, *objects, **keys):
    files = {f"object-{number}.yaml": json.dumps(item) for number, item in enumerate(objects)}
    return write_files(folder, {"addon.yaml": json.dumps({"version": 1, **keys}), **files})


def node_parts(folder):
    """For KUBEVIRTCI_ADDONS: each built-in add-on that requires or is required, with its needs and nothing to install."""
    required = {name for addon in BUILT_IN.values() for name in addon.get("requires", {}).get("addons", [])}
    names = [name for name, addon in BUILT_IN.items() if "requires" in addon or name in required]
    for name in names:
        write_addon(folder / name, requires=BUILT_IN[name].get("requires", {}))
        if (node := CHECKOUT / "templates/addons" / name / "node").exists():
            shutil.copytree(node, folder / name / "node")
    return ",".join(str(folder / name) for name in names)


def without_network_plugins(folder):
    """For KUBEVIRTCI_ADDONS: empty add-ons in the place of those whose images an offline cluster lacks."""
    return ",".join(str(write_addon(folder / name)) for name in ("multus", "sriov-cni"))
