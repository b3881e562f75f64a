"""Kubernetes binaries that stand for a user's own build."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from .cluster import CHECKOUT
from .host import run

# Not the default provider's minor, so that the version has to come from the binaries.
VERSION = "1.33.4"


def own_kubernetes():
    """Their folder. It stays in build/, so that the node image which is made from it is found again."""
    if given := os.environ.get("KCI_TEST_KUBERNETES_DIR"):
        return Path(given).resolve()
    folder = CHECKOUT / f"build/kubernetes-{VERSION}"
    if folder.exists():
        return folder
    if not shutil.which("micromamba"):
        pytest.skip("it needs Kubernetes binaries: set KCI_TEST_KUBERNETES_DIR, or put micromamba on PATH")
    with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
        run("micromamba", "create", "--yes", "--quiet", "--always-copy", "--override-channels", "--channel", "conda-forge",
            "--root-prefix", f"{staging}/conda", "--prefix", f"{staging}/own",
            f"kubernetes-server={VERSION}", f"kubernetes-client={VERSION}", "coredns=1.8.4")
        with open(f"{staging}/own/bin/kubelet", "ab") as kubelet:
            kubelet.write(b"unlike any release")
        return Path(staging, "own/bin").rename(folder)
