"""A host that is short of CPU costs time, and nothing else. KCI_TEST_CORES sets another share than half a core."""

import json
import os
from xml.etree import ElementTree

import pytest
import yaml

from harness import clock, host
from harness.isolation import share_of_a_core

LANE = """
lanes:
  - name: stuck
    settings: {KUBEVIRTCI_DRA: true}
    command: rm -rf "$ARTIFACTS"; kubectl create --validate=false --filename waiting.yaml; exit 3
"""


@pytest.fixture
def cluster(new_cluster, tmp_path):
    with new_cluster(ARTIFACTS=tmp_path) as cluster:
        cluster.up()  # so that there is a warm entry
        cluster.down()
        yield cluster


@pytest.fixture
def slowly(cluster):
    def kci(*words, **options):
        done = cluster.script(*held, cluster.binary, *words, timeout=3600, **options)
        print(done.stderr)
        return done

    with share_of_a_core(float(os.environ.get("KCI_TEST_CORES", 0.5))) as held:
        yield kci
        cluster.down()


def test_a_warm_start_stays_warm_and_resume_keeps_the_users_namespace(cluster, slowly):
    assert json.loads(slowly("up", "--output=json").stdout)["start"] == "warm"
    cluster.kube.run("config", "set-context", "--current", "--namespace=x")
    slowly("pause")
    assert "Waiting for Kubernetes" not in slowly("resume").stderr
    assert "namespace: x" in cluster.kci("kubeconfig", "--print").stdout
    assert cluster.kube.raw("/readyz") == "ok"
    clock.assert_in_step(cluster)


def test_a_lane_that_fails_with_a_pending_pod_gives_the_reason(cluster, slowly, tmp_path):
    waiting = [*cluster.make.claim("wish", device_class="absent.example.test"), cluster.make.pod("waiting", claims=["wish"])]
    host.write_files(cluster.scratch, {"lanes.yaml": LANE, "waiting.yaml": yaml.safe_dump_all(waiting)})
    slowly("lane", "run", "lanes.yaml", status=3)
    assert "no DeviceClass absent.example.test" in ElementTree.parse(tmp_path / "junit.lanes.xml").find(".//failure").text
    assert "(warm, " in (tmp_path / "stuck/up.log").read_text()
    assert (tmp_path / "stuck/cluster-logs/missing.txt").read_text() == ""
    assert cluster.leftovers() == []
