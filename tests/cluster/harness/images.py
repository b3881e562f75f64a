"""Container images for tests, made from those that a cluster brings along."""

import gzip
import hashlib
import io
import json
import re
import tarfile
from pathlib import Path

import pytest

from .host import require_program, run

MEDIA = "application/vnd.oci.image."


def _tar(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(str(name).lstrip("/"))
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def _layers_of(path):
    with tarfile.open(path) as archive:
        def blob(descriptor):
            return archive.extractfile("blobs/" + descriptor["digest"].replace(":", "/")).read()

        [manifest] = json.load(archive.extractfile("index.json"))["manifests"]
        return [blob(layer) for layer in json.loads(blob(manifest))["layers"]]


def write_oci_archive(path, name, bases, files, absent_platforms=(), layers=()):
    """An image with the layers of the `bases` archives, then `layers`, which may be compressed, and `files` on top.

    As from `docker save`, its index may also list platforms whose blobs are not in the archive.
    """
    blobs = {}

    def store(kind, content):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = hashlib.sha256(content).hexdigest()
        blobs[f"blobs/sha256/{digest}"] = content
        return {"mediaType": MEDIA + kind, "digest": f"sha256:{digest}", "size": len(content)}

    contents = [*(layer for base in bases for layer in _layers_of(base)), *layers, _tar(files)]
    plain = [gzip.decompress(layer) if layer.startswith(b"\x1f\x8b") else layer for layer in contents]
    layers = [store("layer.v1.tar" + ("" if layer == tar else "+gzip"), layer) for layer, tar in zip(contents, plain)]
    config = store("config.v1+json", {"architecture": "amd64", "os": "linux", "config": {"Env": ["PATH=/usr/bin:/bin"]},
                                      "rootfs": {"type": "layers", "diff_ids": ["sha256:" + hashlib.sha256(tar).hexdigest() for tar in plain]}})
    manifest = store("manifest.v1+json", {"schemaVersion": 2, "mediaType": MEDIA + "manifest.v1+json", "config": config, "layers": layers})
    if absent_platforms:
        listed = [{**manifest, "platform": {"os": "linux", "architecture": "amd64"}}]
        listed += [{**manifest, "digest": "sha256:" + hashlib.sha256(other.encode()).hexdigest(),
                    "platform": {"os": "unknown" if other == "unknown" else "linux", "architecture": other}} for other in absent_platforms]
        manifest = store("index.v1+json", {"schemaVersion": 2, "mediaType": MEDIA + "index.v1+json", "manifests": listed})
    index = {"schemaVersion": 2, "manifests": [{**manifest, "annotations": {"io.containerd.image.name": name}}]}
    path.write_bytes(_tar({"oci-layout": b'{"imageLayoutVersion": "1.0.0"}', "index.json": json.dumps(index).encode(), **blobs}))
    return path


def tools_with(cluster, name, files, **options):
    """An OCI archive of the tools image with more files."""
    return write_oci_archive(cluster.scratch / (re.sub(r"\W", "-", name) + ".tar"), name, [cluster.folder / "image/tools.tar"], files, **options)


def skopeo_copy(archive, destination):
    # Unpacked first: skopeo's own unpacking sets owners, which only root may do.
    layout = archive.with_suffix("")
    layout.mkdir()
    run("tar", "--no-same-owner", "-xf", archive, "-C", layout)
    run(require_program("skopeo"), "--insecure-policy", "copy", "--dest-tls-verify=false", f"oci:{layout}", destination)


def with_libraries(*programs):
    """The programs and their library closure, by their paths on this host."""
    paths = set(map(str, programs))
    for program in programs:
        paths.update(re.findall(r"(/\S+) \(0x", run("ldd", program).stdout))
    return {path: Path(path).read_bytes() for path in sorted(paths)}


def load_qemu(cluster):
    """Loads an image with this host's QEMU, and its firmware in /firmware. Returns the image's name."""
    files = with_libraries(require_program("qemu-system-x86_64"), *Path("/usr/lib").glob("*/qemu/accel-tcg-x86_64.so"))
    for firmware in (Path("/usr/share/seabios/bios-256k.bin"), Path("/usr/share/qemu/kvmvapic.bin")):
        if not firmware.exists():
            pytest.skip(f"it needs Debian's {firmware}")
        files[f"firmware/{firmware.name}"] = firmware.read_bytes()
    image = "localhost/test/qemu:v1"
    cluster.kci("image", "load", tools_with(cluster, image, files))
    return image
