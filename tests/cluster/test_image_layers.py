"""Layers that the host prepares, against the same layers as containerd itself unpacks them."""

import gzip
import io
import os
import tarfile

import pytest

from harness import images

LISTING = r"""cd /t; find . | sort | while read -r name; do
    stat -c '%N %F %a %u:%g %t:%T' "$name"; [ -d "$name" ] || [ -L "$name" ] || stat -c '%s %h %Y' "$name"; done
    stat -c '%a %u' /; cat kept/new opaque/new twin"""


def entry(name, kind=tarfile.REGTYPE, content=b"", **facts):
    info = tarfile.TarInfo(name)
    info.type, info.size, info.mtime, info.mode = kind, len(content), 1000, 0o755
    for fact, value in facts.items():
        setattr(info, fact, value)
    return info, io.BytesIO(content)


def layer(*entries):
    """With enough ballast for the host to prepare it, and to make it new to the node."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for one in (*entries, entry("ballast", content=os.urandom(4 << 20))):
            archive.addfile(*one)
    return packed.getvalue()


def usual_layers():
    folder = tarfile.DIRTYPE
    return [layer(entry("./", folder, mode=0o700, uid=5), entry("./t/", folder), entry("t/kept/", folder, mode=0o2775, uid=7, gid=8),
                  entry("t/kept/gone"), entry("t/opaque/old"), entry("t/tree/deep/file"), entry("t/was-folder/file"), entry("t/was-file"),
                  entry("t/Főtanúsítvány " + "long" * 40), entry("t/program", content=b"program\n", mode=0o4755, uid=9, uname="root"),
                  entry("t/twin", tarfile.LNKTYPE, linkname="t/program", mode=0o4755, uid=9),
                  entry("t/link", tarfile.SYMTYPE, linkname="/etc/passwd"),
                  entry("t/pipe", tarfile.FIFOTYPE), entry("t/null", tarfile.CHRTYPE, devmajor=1, devminor=3), entry("t/é/gone"),
                  entry("t/marked", pax_headers={"SCHILY.xattr.user.mark": "yes"})),
            gzip.compress(layer(entry("t/kept/new", content=b"new\n"), entry("t/kept/.wh.gone"), entry("t/opaque/.wh..wh..opq"),
                                entry("t/opaque/new", content=b"opaque\n"), entry("/t/.wh.tree"), entry("t/é/.wh.gone"), entry("t/was-folder"),
                                entry("t/was-file/", folder)), 1)]


def unusual_layers():
    link = entry("t/through", tarfile.SYMTYPE, linkname="/t/real")
    return [*usual_layers(), layer(entry("t/real/", tarfile.DIRTYPE), link, entry("t/through/file"))]


def snapshots(cluster):
    return set(cluster.ssh("ctr --namespace k8s.io snapshots list | awk '$NF == \"Committed\" { print $1 }'").split())


def image_names(cluster):
    return set(cluster.ssh("ctr --namespace k8s.io images list --quiet").split())


@pytest.mark.parametrize("layers, blobs", [(usual_layers, 0), (unusual_layers, 1)])
def test_a_pod_sees_the_files_that_containerd_would_unpack(cluster, kube, make, layers, blobs):
    def large_blobs():
        return int(cluster.ssh("find /var/lib/containerd/*content*/blobs -size +4000k -size -4200k | wc -l"))

    before, blobs_before, names_before = snapshots(cluster), large_blobs(), image_names(cluster)
    ours, theirs = (images.tools_with(cluster, f"localhost/{name}:v1", {"top": b""}, layers=layers()) for name in ("ours", "theirs"))
    assert cluster.kci("image", "load", ours).stderr.count("more slowly") == blobs
    assert large_blobs() - blobs_before == blobs
    cluster.kci("scp", theirs, "root@node01:/tmp/theirs.tar")
    cluster.ssh("ctr --namespace k8s.io images import /tmp/theirs.tar; systemctl restart containerd")
    seen = kube.complete(*(make.pod(name, LISTING, image=f"localhost/{name}:v1") for name in ("ours", "theirs")))
    assert seen[0] == seen[1] and "./kept directory 2775 7:8" in seen[0] and "gone" not in seen[0]
    cluster.tidy()
    cluster.ssh(f"ctr --namespace k8s.io images remove --sync {' '.join(image_names(cluster) - names_before)}")
    kube.until("the layers to go with their images", lambda: snapshots(cluster) <= before)


def test_a_damaged_layer_is_refused(cluster):
    archive = images.tools_with(cluster, "localhost/damaged:v1", {}, layers=[layer(entry("file", content=b"the right text"))])
    archive.write_bytes(archive.read_bytes().replace(b"the right text", b"the wrong text"))
    assert "could not import" in cluster.kci("image", "load", archive, status=1).stderr
