"""A cache of a test's own, made of hard links, so that the test can spoil it and leave the user's intact."""

import os
import shutil

from .cluster import USER_CACHE


def link_tree(source, target):
    shutil.copytree(source, target, copy_function=os.link, symlinks=True, ignore=shutil.ignore_patterns(".*", "*.partial", "*-driver"))
    return target


def use_private_cache(cluster, warm=False):
    """It has the user's node images, and with `warm` their warm entries too."""
    cluster.kci("image", "build", timeout=3600)
    cache = cluster.scratch / "cache"
    link_tree(USER_CACHE / "images", cache / "images")
    if warm and (USER_CACHE / "warm").exists():
        link_tree(USER_CACHE / "warm", cache / "warm")
    cluster.environment["KUBEVIRTCI_CACHE_DIR"] = str(cache)
    return cache
