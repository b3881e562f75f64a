"""The released builds of kci, built from this repository's history."""

import os
import tempfile
from pathlib import Path

import pytest

from .cluster import CHECKOUT
from .host import run

COMMITS = ["a7959a6", "3de7953"]
PROGRAMS = ["kci", "kci-dra-driver", "nvme-probe"]


def unpack_source(commit, source):
    found = run("git", "-C", CHECKOUT, "cat-file", "-e", f"{commit}^{{commit}}", status=None)
    if found.returncode != 0:
        pytest.fail(f"The history of {CHECKOUT} lacks the released commit {commit}: {found.stderr.strip()}\n"
                    f"Run `git fetch --unshallow`, or set KCI_RELEASED_BUILD to a folder whose {commit}/ has {', '.join(PROGRAMS)}.")
    source.parent.mkdir(parents=True, exist_ok=True)
    # The folder appears only when it is whole.
    with tempfile.TemporaryDirectory(dir=source.parent) as staging:
        run("git", "-C", CHECKOUT, "archive", "--prefix=source/", f"--output={staging}/source.tar", commit)
        run("tar", "--no-same-owner", "-xf", "source.tar", cwd=staging)
        Path(staging, "source").rename(source)


def released_kci(commit):
    """Its path. The driver and nvme-probe of the same commit lie beside it."""
    if given := os.environ.get("KCI_RELEASED_BUILD"):
        folder = Path(given, commit).resolve()
        if missing := [name for name in PROGRAMS if not os.access(folder / name, os.X_OK)]:
            pytest.fail(f"{folder} lacks {', '.join(missing)}.")
        return folder / "kci"
    source = CHECKOUT / "build/released" / commit
    if not source.exists():
        unpack_source(commit, source)
    run(source / "scripts/build.sh", "build", "-DCMAKE_CXX_FLAGS=-O1", "--", *PROGRAMS, timeout=3600)
    return source / "build/kci"
