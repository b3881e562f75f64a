"""One cluster for all suites that need two nodes and hardware of their own, so that it starts cold only once."""

from .addons import node_parts
from .cache import use_private_cache
from .cluster import CHECKOUT, DRA
from .host import write_files

NODES = ["node01", "node02"]
# Taints would evict the pods that are to see their devices fail. test_variables.py has them.
GATES = "DRAConsumableCapacity=true,DRADeviceBindingConditions=true,DRAExtendedResource=true"


def settings(folder, helper):
    """Its warm entries go in a cache of the helper's, or they would push the user's out."""
    return {**DRA, "KUBEVIRTCI_TOPOLOGY": CHECKOUT / "tests/cluster/topology.yaml", "K8S_FEATURE_GATES": GATES,
            "KUBEVIRT_NUM_SECONDARY_NICS": 1, "KUBEVIRT_PROVIDER_EXTRA_ARGS": "--shared-block-device 16M",
            "KUBEVIRTCI_ADDONS": node_parts(folder / "addons"), "TARGET": "windows2016",
            "WINDOWS_NFS_DIR": write_files(folder / "nfs", {"my disks/disk.img": b"\0" * (1 << 20) + b"windows"}),
            "KUBEVIRTCI_CACHE_DIR": use_private_cache(helper)}
