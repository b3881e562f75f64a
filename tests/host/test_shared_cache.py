"""`kci cache push` and KUBEVIRTCI_CACHE_FROM with a made-up node image. tests/cluster/test_warm.py has warm entries."""

import base64
import json
import random
import shutil
import subprocess
import time
from types import SimpleNamespace

import pytest

from local_registry import PASSWORD, USER, local_registry
from sandbox import wait_until

LAYER = "images/k8s-1.34-imported-1.34"
TAKEN = "Taking the node image from the shared cache"


def files_of(layer):
    return {file.name: file.read_bytes() for file in layer.iterdir() if file.name != "seal.json"}


@pytest.fixture
def pusher(kci_with_image):
    (kci_with_image.root / "bin/skopeo").symlink_to(shutil.which("skopeo"))
    return kci_with_image


@pytest.fixture(params=["folder", "registry"])
def shared(request, pusher, tmp_path):
    """An empty shared cache: its reference, and the folder that holds its bytes."""
    if request.param == "folder":
        yield SimpleNamespace(ref="shared cache,1", files=pusher.root / "shared cache,1")
        return
    with local_registry(tmp_path / "registry") as address:
        yield SimpleNamespace(ref=f"{address}/ci/kci", files=tmp_path / "registry/data")


def job(kci, ref, name="job", **more):
    return {"KUBEVIRTCI_CACHE_DIR": kci.root / name, "KUBEVIRTCI_CACHE_FROM": ref, **more}


def make_large(kci, seed):
    """Large enough that a kill can strike in the middle. The seal knows only the image's own files."""
    kci.write(f"cache/{LAYER}/ballast", random.Random(seed).randbytes(48 << 20))
    facts = json.loads((kci.root / f"cache/{LAYER}/image.json").read_text())
    kci.write(f"cache/{LAYER}/image.json", json.dumps(facts | {"id": f"build-{seed}"}))
    return files_of(kci.root / "cache" / LAYER)


def test_up_takes_the_image_once_and_needs_no_build_tool(pusher, shared):
    assert [entry["pushed"] for entry in pusher.report("cache", "push", shared.ref)] == [True]
    assert [entry["pushed"] for entry in pusher.report("cache", "push", shared.ref)] == [False]
    assert pusher.report("doctor", **job(pusher, shared.ref))["ok"]
    assert TAKEN in pusher.failed_up(**job(pusher, shared.ref))
    assert files_of(pusher.root / "job" / LAYER) == files_of(pusher.root / "cache" / LAYER)
    again = pusher.failed_up(**job(pusher, shared.ref))
    assert TAKEN not in again and "has no warm entry" in again


def test_the_entry_with_a_driver_is_never_pushed_but_is_pruned(pusher):
    entry = "cache/warm/k8s-1.34-0123456789abcdef-driver"
    pusher.write(f"{entry}/saved.json", "{}")
    assert "-driver" not in pusher.run("cache", "push", "--all", "shared").stderr
    pusher.run("image", "prune")
    assert not (pusher.root / entry).exists()


def test_a_miss_falls_back_to_building(pusher, shared):
    said = pusher.refusal("up", status=1, **job(pusher, shared.ref))
    assert "Building the node image, because the shared cache" in said and "mmdebstrap is not installed" in said


def test_an_unreachable_registry_falls_back_to_building(pusher):
    said = pusher.refusal("up", status=1, **job(pusher, "127.0.0.1:0/kci"))
    assert "Going on without the shared cache 127.0.0.1:0/kci" in said and "mmdebstrap is not installed" in said


def test_a_damaged_blob_is_not_used(pusher, shared):
    make_large(pusher, 1)
    pusher.run("cache", "push", shared.ref)
    with max((file for file in shared.files.rglob("*") if file.is_file()), key=lambda file: file.stat().st_size).open("r+b") as blob:
        blob.seek(1 << 20)
        blob.write(b"damage")
    said = pusher.refusal("up", status=1, **job(pusher, shared.ref))
    assert "Not using the node image of the shared cache" in said and "digest" in said.lower()
    assert list((pusher.root / "job/images").iterdir()) == []


def test_a_push_mends_a_damaged_folder_and_skips_a_damaged_image(pusher):
    pusher.run("cache", "push", "shared")
    assert (pusher.root / "shared").stat().st_mode & 0o077 == 0
    manifest = json.loads(next(pusher.root.glob("shared/*/manifest.json")).read_text())
    next(pusher.root.glob("shared/*/" + manifest["layers"][0]["digest"][7:])).write_text("damage")
    assert [entry["pushed"] for entry in pusher.report("cache", "push", "shared")] == [True]
    pusher.write(f"cache/{LAYER}/kubectl", "damage")
    assert "Leaving out" in pusher.run("cache", "push", "shared", status=1).stderr
    assert TAKEN in pusher.failed_up(**job(pusher, "shared"))


def test_a_push_that_replaces_another_build_warns_of_its_entries(pusher):
    assert "replaces another build" not in pusher.run("cache", "push", "shared").stderr
    make_large(pusher, 1)
    assert "replaces another build" in pusher.run("cache", "push", "shared").stderr


def test_a_manifest_names_no_file_outside_its_folder(pusher):
    pusher.run("cache", "push", "shared")
    file = next(pusher.root.glob("shared/*/manifest.json"))
    file.write_text(file.read_text().replace('"kubectl"', '"../kubectl"'))
    assert 'lists the file "../kubectl"' in pusher.refusal("up", status=1, **job(pusher, "shared"))


def test_a_registry_with_a_password_uses_the_login(pusher, tmp_path):
    with local_registry(tmp_path / "registry", with_password=True) as address:
        ref = f"oci://{address}/kci:v1"
        assert "unauthorized" in pusher.run("cache", "push", ref, status=1).stderr.lower()
        login = pusher.write("auth.json", json.dumps({"auths": {address: {"auth": base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()}}}))
        pusher.run("cache", "push", ref, REGISTRY_AUTH_FILE=login)
        assert "Going on without the shared cache" in pusher.refusal("up", status=1, **job(pusher, ref))
        other_tag = job(pusher, f"{address}/kci:v2", REGISTRY_AUTH_FILE=login)
        assert "has none to use" in pusher.refusal("up", status=1, **other_tag)
        assert TAKEN in pusher.failed_up(**job(pusher, ref, REGISTRY_AUTH_FILE=login))


@pytest.mark.parametrize("ref", ["https://example.test/kci", "127.0.0.1:5000", "127.0.0.1:5000/Upper Case", "oci://", "image.tar"])
def test_a_bad_reference_is_refused(pusher, ref):
    assert f'KUBEVIRTCI_CACHE_FROM="{ref}" is not valid' in pusher.refusal("up", KUBEVIRTCI_CACHE_FROM=ref)
    assert f'REF="{ref}" is not valid' in pusher.refusal("cache", "push", ref)


def test_an_empty_cache_is_not_pushed(kci):
    assert "holds no node image" in kci.refusal("cache", "push", "shared", status=1)
    assert not (kci.root / "shared").exists()


@pytest.mark.parametrize("folder, command", [("shared", ["cache", "push", "shared"]), ("job/images", ["image", "build"])])
def test_a_full_disk_is_named(pusher, folder, command):
    namespace = [shutil.which("unshare"), "--user", "--map-root-user", "--mount"]
    if subprocess.run([*namespace, "true"], check=False).returncode != 0:
        pytest.skip("a tiny file system needs user namespaces")
    make_large(pusher, 1)
    pusher.run("cache", "push", "shared")
    (pusher.root / folder).mkdir(parents=True, exist_ok=True)
    script = f'{shutil.which("mount")} -t tmpfs -o size=8m tmpfs {folder} && ! "$@" && {shutil.which("find")} {folder} -type f'
    variables = job(pusher, "shared") if command[0] == "image" else {}
    done = pusher.run(*command, wrapper=[*namespace, "/bin/sh", "-c", script, "sh"], **variables)
    assert f"cannot write {pusher.root / folder}/" in done.stderr and "No space left on device. Free some space" in done.stderr
    assert done.stdout == ""


def kill_at_a_seeded_moment(kci, seed, seconds, *arguments, **variables):
    command = kci.start(*arguments, **variables)
    time.sleep(random.Random(seed).uniform(0, seconds))
    command.kill()
    command.communicate()
    wait_until(lambda: not kci.processes())


def test_killed_pushes_and_pulls_lose_nothing(pusher, shared):
    before = make_large(pusher, 0)
    start = time.monotonic()
    pusher.run("cache", "push", shared.ref)
    seconds = time.monotonic() - start
    for seed in range(1, 7):
        rebuilt = make_large(pusher, seed)
        kill_at_a_seeded_moment(pusher, seed, seconds, "cache", "push", shared.ref)
        assert files_of(pusher.root / "cache" / LAYER) == rebuilt
        variables = job(pusher, shared.ref, f"job-{seed}")
        kill_at_a_seeded_moment(pusher, -seed, seconds / 2, "image", "build", **variables)
        pusher.run("image", "build", **variables)
        assert files_of(pusher.root / f"job-{seed}" / LAYER) in (before, rebuilt)
        assert list(pusher.root.glob(f"job-{seed}/*/*.partial")) == []
        pusher.run("cache", "push", shared.ref)
        before = rebuilt
    assert list(shared.files.rglob("*.partial")) == []


def test_a_first_push_goes_on_though_the_listing_is_refused(pusher):
    """As by Quay, for a repository that does not exist yet."""
    (pusher.root / "bin/skopeo").unlink()
    refusal = 'level=fatal msg="Error listing repository tags: fetching tags list: unauthorized: access to the requested resource is not authorized"'
    pusher.stand_in("skopeo", f"[ $2 != list-tags ] || {{ echo '{refusal}' >&2; exit 1; }}")
    assert [entry["pushed"] for entry in pusher.report("cache", "push", "quay.example/ci/kci")] == [True]
    assert "Run `skopeo login quay.example`" in pusher.refusal("up", status=1, **job(pusher, "quay.example/ci/kci"))
