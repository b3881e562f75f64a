"""Lanes as Jobs of a kci cluster, in the image of `kci lane image`. A script stands in for the lanes' own clusters."""

import json
import signal
import tarfile
import threading
import time
from xml.etree import ElementTree

import pytest

from harness.cluster import DRA
from harness.host import write_files

STAND_IN = '#!/bin/sh\ncase $1 in logs) mkdir "$2" && echo journal >"$2/journal" ;; status) exit 4 ;; esac\n'
LANES = """
settings: {KUBEVIRT_MEMORY_SIZE: 2G, KUBEVIRT_NUM_VCPU: 2}
files: [stand-in]
lanes:
  - {name: good, command: 'cat data/input >"$ARTIFACTS/said"'}
  - {name: bad, command: echo why; exit 7}
  - {name: parts, shards: 2, command: 'echo "$KCI_SHARD/$KCI_SHARDS" | tee "$ARTIFACTS/said"'}
  - {name: slow, command: 'echo began; until [ -e /tmp/go ]; do sleep 1; done; echo ended'}
"""


@pytest.fixture(scope="module")
def shared_cluster(pool):
    # With room for a lane's two CPUs beside its own pods.
    engine = pool.take(DRA | {"KUBEVIRT_NUM_VCPU": 3})
    write_files(engine.scratch, {"lanes.yaml": LANES, "stand-in": STAND_IN, "data/input": "input\n"})
    (engine.scratch / "stand-in").chmod(0o755)
    engine.kci("lane", "image", "runner.tar", "--image", "localhost/runner:1")
    engine.kci("image", "load", "runner.tar")
    engine.environment |= {"KUBECONFIG": str(engine.folder / "kubeconfig"), "PATH": f"{engine.folder}/image:{engine.environment['PATH']}"}
    engine.on = ["--on", f"kci-{engine.environment['KUBEVIRTCI_PREFIX']}", "--image", "localhost/runner:1"]
    engine.environment["KUBEVIRTCI_BINARY"] = "./stand-in"
    engine.kube.run("label", "namespace", "default", "pod-security.kubernetes.io/enforce=baseline")
    yield engine
    pool.give_back()


def outcome(folder):
    results = [(lane["name"], lane["result"], lane["status"]) for lane in json.loads((folder / "timings.json").read_text())]
    cases = {(case.get("classname"), case.get("name")): [problem.tag for problem in case]
             for case in ElementTree.parse(folder / "junit.lanes.xml").iter("testcase") if case.get("name").startswith("test")}
    files = [file for name in ("said", "journal", "test*.log") for file in folder.rglob(name)]
    return results, cases, {str(file.relative_to(folder)): file.read_text() for file in files}


def read_until(process, text):
    said = []
    for line in process.stdout:
        said.append(line)
        if text in line:
            return
    pytest.fail(f"kci ended without saying {text}:\n{''.join(said)}")


def running_pod(kube):
    [name] = [name for name, pod in kube.named("pods").items() if "deletionTimestamp" not in pod["metadata"]]
    return name


def test_a_passing_a_failing_and_a_sharded_lane_end_as_they_do_here(cluster, kube):
    for where, flags in (("here", []), ("there", cluster.on)):
        said = cluster.kci("lane", "run", "lanes.yaml", "good", "bad", "parts", "--artifacts", where, *flags, status=7).stderr
        assert "[parts 2] 2/2\n" in said
    there = outcome(cluster.scratch / "there")
    assert there == outcome(cluster.scratch / "here") and there[2]["good/said"] == "input\n"
    kube.until("the Jobs and their pods to go", lambda: not kube.named("jobs") and not kube.named("pods"))


def test_a_lane_outlasts_a_deleted_pod_and_a_lost_connection(cluster, kube):
    with cluster.in_background("lane", "run", "lanes.yaml", "slow", "--artifacts", "slow", *cluster.on) as runner:
        read_until(runner, "[slow] began")
        kube.delete("pod", running_pod(kube))
        read_until(runner, "the lane begins again")
        read_until(runner, "[slow] began")
        assert ":6443" in cluster.ssh("ss --kill --tcp --numeric dst 10.0.2.2 sport = 6443"), "no connection was cut"
        kube.exec(running_pod(kube), "touch /tmp/go", "lane")
        rest = runner.stdout.read()
        assert (runner.wait(), "began" in rest, rest.count("[slow] ended")) == (0, False, 1), rest
    assert (cluster.scratch / "slow/slow/test.log").read_text() == "began\nended\n"


def test_ctrl_c_removes_the_jobs(cluster, kube):
    with cluster.in_background("lane", "run", "lanes.yaml", "slow", *cluster.on) as runner:
        read_until(runner, "[slow] began")
        runner.send_signal(signal.SIGINT)
        assert runner.wait() == 130
    kube.until("the Job and its pod to go", lambda: not kube.named("jobs") and not kube.named("pods"))


def test_the_job_of_a_killed_runner_goes(cluster, kube):
    with cluster.in_background("lane", "run", "lanes.yaml", "slow", *cluster.on) as runner:
        read_until(runner, "[slow] began")
    kube.exec(running_pod(kube), "touch -d '-290 seconds' /scratch/heard", "lane")  # in place of most of the five minutes
    kube.until("the Job and its pod to go", lambda: not kube.named("jobs") and not kube.named("pods"), 300)


# The server is real, but no node could run so many pods. The test marks them as running, and this answers in their place.
COUNTING_KUBECTL = """#!/bin/sh
case " $* " in
*" serve-lane get "*) cat results.tar ;;
*" serve-lane "*) ;;
*) exec "$REAL_KUBECTL" --v=6 "$@" 2>>requests.log ;;
esac
echo "Response of an exec" >>requests.log
exit 11
"""


def test_the_requests_for_256_lanes_grow_linearly(cluster, kube):
    folder = write_files(cluster.scratch, {"bin/kubectl": COUNTING_KUBECTL,
                                           "parcel.json": json.dumps({"version": 1, "verdict": "passed", "status": 0, "stages": []})})
    (folder / "bin/kubectl").chmod(0o755)
    with tarfile.open(folder / "results.tar", "w") as results:
        results.add(folder / "parcel.json", "parcel.json")
    cluster.environment |= {"REAL_KUBECTL": f"{cluster.folder}/image/kubectl", "PATH": f"{folder}/bin:{cluster.environment['PATH']}"}

    def requests_for(count):
        lanes = {"ci": {"nodeSelector": {"pool": "none"}}, "command": "true", "lanes": [{"name": f"lane{number}"} for number in range(count)]}
        write_files(folder, {"many.yaml": json.dumps(lanes), "requests.log": ""})
        started = set()
        with cluster.in_background("lane", "run", "many.yaml", "--artifacts", "many", *cluster.on, limit=3600) as runner:
            threading.Thread(target=runner.stdout.read).start()
            while runner.poll() is None:
                for pod in kube.named("pods", "--field-selector=status.phase=Pending").keys() - started:
                    started.add(pod)
                    kube.run("patch", "pod", pod, "--subresource=status", '--patch={"status": {"phase": "Running"}}')
                time.sleep(1)
        assert [result for _, result, _ in outcome(folder / "many")[0]] == ["passed"] * count
        return (folder / "requests.log").read_text().count("Response")

    few, many = requests_for(16), requests_for(256)
    print(f"{few} requests for 16 lanes, and {many} for 256")
    assert 256 < many <= 16 * few
