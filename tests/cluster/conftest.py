"""Fixtures of the real-cluster suites. Tests share a cluster where they can, and only one runs at a time."""

import os
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import two_nodes  # noqa: E402
from harness.cluster import BINARY, DRA, USER_CACHE, Cluster  # noqa: E402
from harness.features import Features  # noqa: E402
from harness.host import remove_tree  # noqa: E402
from harness.pool import Pool  # noqa: E402
from harness.whole_run import WholeRun  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--whole-run", action="store_true", help="leave out the suites that have passed with this build, and allow only declared skips")
    parser.addoption("--features", action="store_true", help="run only the tests that features.yaml names")


def pytest_configure(config):
    if config.getoption("--features"):
        config.pluginmanager.register(Features(Path(__file__).with_name("features.yaml")))
    if config.getoption("--whole-run"):
        config.pluginmanager.register(WholeRun(config.rootpath))


@pytest.fixture(scope="session")
def scratch():
    """A folder on the cache's file system, so that clusters link their images and need not copy them."""
    if not os.access(BINARY, os.X_OK):
        pytest.exit(f"{BINARY} is not built. Run make, or set KCI_TEST_BINARY.", returncode=2)
    USER_CACHE.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="tests.", dir=USER_CACHE))
    yield folder
    remove_tree(folder)


@pytest.fixture(scope="session")
def make_cluster(scratch, tmp_path_factory):
    artifacts = os.environ.get("ARTIFACTS") or tmp_path_factory.mktemp("artifacts")

    def make(settings=DRA, **more):
        # Every cluster's state and image lie under a path with a space and a comma.
        return Cluster(Path(tempfile.mkdtemp(prefix="my lab,v2.", dir=scratch)), {"ARTIFACTS": artifacts, **settings, **more})

    return make


@pytest.fixture(scope="session")
def pool(make_cluster):
    pool = Pool(make_cluster)
    yield pool
    pool.close()


@pytest.fixture(scope="session")
def new_cluster(make_cluster, pool):
    """Makes a Cluster that is not up yet. Leaving its `with` block brings it down."""
    def make(*settings, **more):
        pool.close()
        return make_cluster(*settings, **more)

    return make


@pytest.fixture(scope="session")
def two_node_settings(make_cluster, tmp_path_factory):
    return two_nodes.settings(tmp_path_factory.mktemp("two-nodes"), make_cluster())


@pytest.fixture(scope="class")
def settings():
    """The variables of the class's cluster. Classes override it."""
    return DRA


@pytest.fixture(scope="class")
def shared_cluster(pool, settings):
    yield pool.take(settings)
    pool.give_back()


@pytest.fixture
def cluster(shared_cluster):
    yield shared_cluster
    shared_cluster.tidy()


@pytest.fixture
def kube(cluster):
    return cluster.kube


@pytest.fixture
def make(cluster):
    return cluster.make
