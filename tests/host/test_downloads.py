"""A node image's programs come from the source that was asked for, survive a bad network, and are fetched once."""

import base64
import shutil
import ssl
import subprocess

import pytest
from releases import CNI_PLUGINS, failure, fetched, kubernetes_programs, official_files, stalled_build, write_programs
from sandbox import export_parts, tar_of


def test_official_downloads_arrive_unpacked(kci, mirror):
    mirror.files = official_files("k8s-1.36")
    programs, said = fetched(kci, KUBEVIRT_PROVIDER="k8s-1.36")
    assert [programs[name] for name in ("kubelet", "coredns", "crictl", "etcd")] == [b"kubelet", b"coredns", b"crictl", b"etcd"]
    assert "from its official release" in said


@pytest.mark.parametrize("ending", ["/kubelet", "_linux_amd64.tgz"])
def test_a_wrong_checksum_drops_that_file_and_keeps_the_others(kci, mirror, ending):
    path = mirror.path_of(ending)
    good = mirror.files[path]
    mirror.files[path] += b"!"
    assert f"{path} has the wrong checksum" in failure(kci)
    assert {entry["kind"] for entry in kci.report("image", "list")} == {"download"}
    mirror.files[path] = good
    assert fetched(kci)[0]["kubelet"] == b"kubelet"
    paths = [asked for asked, _ in mirror.requests]
    assert {asked for asked in paths if paths.count(asked) > 1} == {path, f"{path}.sha256"}


def test_a_page_in_place_of_a_checksum_is_named(kci, mirror):
    mirror.files[mirror.path_of("/kubelet.sha256")] = b"<html>../../Please log in</html>"
    assert "kubelet.sha256 holds no SHA-256" in failure(kci)


def test_a_missing_download_is_named_with_a_remedy_and_not_asked_for_again(kci, mirror):
    mirror.files.clear()
    message = failure(kci)
    assert "404" in message and "KUBEVIRTCI_KUBERNETES_DIR" in message
    assert len(mirror.requests) == 1


@pytest.mark.parametrize("ending", ["/kubelet", "/kubelet.sha256"])
def test_a_busy_server_is_asked_again(kci, mirror, ending):
    mirror.mishaps[mirror.path_of(ending)] = [429, 503]
    programs, said = fetched(kci)
    assert programs["kubelet"] == b"kubelet"
    assert said.count("Trying again in 1 s") == 2, "Retry-After was not honoured"


def test_a_server_that_stays_broken_is_given_up(kci, mirror):
    mirror.mishaps[mirror.path_of("/kubelet")] = [500] * 9
    assert "HTTP status 500 (5 attempts)" in failure(kci)


def test_a_wait_of_hours_is_refused_at_once(kci, mirror):
    mirror.mishaps[mirror.path_of("/kubelet")], mirror.retry_after = [429], "7200"
    assert "asks to wait 7200 s" in failure(kci)


@pytest.mark.parametrize("takes_ranges", [True, False])
@pytest.mark.parametrize("ending", ["/kubelet", "/kubelet.sha256"])
def test_a_broken_transfer_goes_on_where_it_ended(kci, mirror, ending, takes_ranges):
    path = mirror.path_of(ending)
    mirror.mishaps[path], mirror.takes_ranges = ["cut"], takes_ranges
    assert fetched(kci)[0]["kubelet"] == b"kubelet"
    assert mirror.offsets_asked(path) == [0, len(mirror.files[path]) // 2]


@pytest.mark.parametrize("left, offsets", [(b"kub", [3]), (b"kubelet", [7]), (b"bad", [3, 0]), (b"far too long", [12, 0])])
def test_a_later_command_resumes_what_an_earlier_one_left(kci, mirror, left, offsets):
    path = mirror.path_of("/kubelet")
    mirror.mishaps[path] = ["cut", 403]
    assert "cannot download kubelet 1.34.9" in failure(kci)
    (partial,) = kci.root.glob("cache/downloads/kubelet-*/*")
    assert partial.read_bytes() == b"kub"
    partial.write_bytes(left)
    mirror.requests.clear()
    assert fetched(kci)[0]["kubelet"] == b"kubelet"
    assert mirror.offsets_asked(path) == offsets


def test_a_second_build_fetches_only_what_was_damaged(kci, mirror):
    first = fetched(kci)[0]
    next(kci.root.glob("cache/downloads/kubelet-*/*")).write_text("damaged")
    mirror.requests.clear()
    assert fetched(kci)[0] == first
    assert [path for path, _ in mirror.requests] == [mirror.path_of("/kubelet.sha256"), mirror.path_of("/kubelet")]
    notes = kci.write("cache/downloads/notes/mine", "not a download")
    kci.run("image", "prune")
    assert list(kci.root.glob("cache/downloads/*/*")) == [notes]


@pytest.mark.parametrize("variable", ["CURL_CA_BUNDLE", "SSL_CERT_FILE"])
def test_the_users_certificate_authority_is_trusted(kci, mirror, variable):
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out ca -subj /CN=mirror "
                   "-addext subjectAltName=IP:127.0.0.1".split(), cwd=kci.root, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(kci.root / "ca", kci.root / "key")
    mirror.socket = context.wrap_socket(mirror.socket, server_side=True)
    kci.environment["KUBEVIRTCI_MIRROR"] = f"https://127.0.0.1:{mirror.server_port}"
    assert "certificate" in failure(kci)
    assert fetched(kci, **{variable: kci.root / "ca"})[0]["kubelet"] == b"kubelet"


def test_an_own_build_gets_the_etcd_that_its_minor_needs(kci, mirror):
    mirror.files = official_files("k8s-1.36")
    own = write_programs(kci, "own", kubernetes_programs("1.36.1") | {"coredns": b"mine"})
    programs = fetched(kci, KUBEVIRTCI_KUBERNETES_DIR=own)[0]
    assert (programs["coredns"], programs["etcd"]) == (b"mine", b"etcd")
    assert {path.split("/")[2] for path, _ in mirror.requests} == {"etcd-io", "containerd"}


def test_micromamba_on_the_path_does_not_cost_the_nodes_crictl(kci, mirror, conda):
    assert kci.report("plan")["binarySource"] == "official"
    assert fetched(kci)[0]["crictl"] == b"crictl"
    assert conda.read_text() == ""


def test_conda_serves_where_the_releases_cannot_be_reached(kci, mirror, conda):
    mirror.files.clear()
    assert "404" in failure(kci, KUBEVIRTCI_BINARY_SOURCE="official")
    programs, said = fetched(kci)
    assert programs["kubelet"] == b"from conda" and "Changing to KUBEVIRTCI_BINARY_SOURCE=conda" in said


@pytest.mark.parametrize("variables", [{"KUBEVIRTCI_BINARY_SOURCE": "conda"}, {"KUBEVIRTCI_MIRROR": ""}], ids=["chosen", "offline"])
def test_conda_is_asked_alone_and_once(kci, mirror, conda, variables):
    assert kci.report("plan", **variables)["binarySource"] == "conda"
    assert [fetched(kci, **variables)[0]["kubelet"] for _ in range(2)] == [b"from conda"] * 2
    assert ([run.split()[-1] for run in conda.read_text().splitlines()], mirror.requests) == (["kubernetes-client=1.34.3", "cni-plugins=1.3.0"], [])


def test_the_plan_has_the_patch_that_the_nodes_get(kci, mirror, conda):
    assert [kci.report("plan", KUBEVIRTCI_BINARY_SOURCE=source)["kubernetes"] for source in ("official", "conda")] == ["1.34.9", "1.34.3"]
    assert "unverified" not in kci.run("plan", KUBEVIRTCI_BINARY_SOURCE="conda").stderr
    kci.import_image()
    assert kci.report("plan")["kubernetes"] == "1.34.3"
    assert "holds Kubernetes v1.34.3, not 1.34.9" in kci.run("plan").stderr


def test_conda_is_refused_for_a_minor_that_it_lacks(kci):
    message = kci.refusal("up", KUBEVIRTCI_BINARY_SOURCE="conda", KUBEVIRT_PROVIDER="k8s-1.36")
    assert "KUBEVIRTCI_BINARY_SOURCE=conda" in message and "Give official" in message


def test_conda_is_refused_without_micromamba(kci, mirror):
    assert "needs micromamba on PATH" in kci.refusal("up", KUBEVIRTCI_BINARY_SOURCE="conda")


def test_an_image_serves_only_its_own_source_and_up_warns_of_nothing(kci, mirror, conda):
    build = stalled_build(kci, KUBEVIRTCI_BINARY_SOURCE="conda")
    (unfinished,) = kci.root.glob("cache/images/k8s-*")
    build.terminate()
    kci.finish(build, 143)
    parts = export_parts()
    parts["image.json"] = parts["image.json"].replace(b"{", b'{"source": "conda", "crictl": false, ', 1)
    parts["tools.tar"] = tar_of({"kci-network-policy": b"the enforcer"})
    write_programs(kci, f"cache/images/{unfinished.name.removesuffix('.partial')}", parts)
    assert not kci.report("plan", KUBEVIRTCI_BINARY_SOURCE="official")["imageCached"]
    assert [kci.report("plan")[key] for key in ("imageCached", "binarySource")] == [True, "conda"]
    assert "warning" not in kci.failed_up()


def test_up_warns_of_an_imported_image_without_the_enforcer(kci_with_image):
    assert "too old to enforce NetworkPolicies" in kci_with_image.failed_up()


def test_mmdebstrap_works_on_disk(kci, mirror):
    kci.stand_in("mmdebstrap", 'echo "works in $TMPDIR"; exit 1')
    assert "works in /var/tmp" in failure(kci)


def test_apt_logs_in_to_the_debian_mirror_though_no_command_line_has_the_password(kci, mirror):
    if not (real := shutil.which("mmdebstrap")):
        pytest.skip("mmdebstrap is not installed")
    kci.stand_in("mmdebstrap", f"""echo "$@" >'{kci.root}/arguments'; PATH=/usr/sbin:/usr/bin exec {real} "$@" """)
    said = failure(kci, KUBEVIRTCI_DEBIAN_MIRROR=f"http://me:sesame%40%25x@127.0.0.1:{mirror.server_port}/debian")
    assert "Basic " + base64.b64encode(b"me:sesame@%x").decode() in mirror.logins, said
    assert "sesame" not in said + (kci.root / "arguments").read_text()
    assert "has a blank" in kci.refusal("image", "build", KUBEVIRTCI_DEBIAN_MIRROR=f"http://me:a%20b@127.0.0.1:{mirror.server_port}")


def test_the_cni_plugins_come_from_their_release(kci, mirror):
    build = stalled_build(kci)
    assert {file.name: file.read_bytes() for file in kci.root.glob("cache/images/k8s-*/bin/cni/*")} == dict.fromkeys(CNI_PLUGINS, b"official")
    build.terminate()
