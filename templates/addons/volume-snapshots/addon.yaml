version: 1
title: Volume snapshot controller
release: v8.6.0
baseUrl: https://raw.githubusercontent.com/kubernetes-csi/external-snapshotter/${release}
manifests:
  - {url: client/config/crd/snapshot.storage.k8s.io_volumesnapshotclasses.yaml, sha256: 75e6565aac2c0f2949ed13ea884bbaa388cb7be576b558b709cf1168e011828d}
  - {url: client/config/crd/snapshot.storage.k8s.io_volumesnapshotcontents.yaml, sha256: 895a3c1e73b60f06a0deb566dd123d01bdf1b2efc5d5ff5231ff8bbcf42dafc7}
  - {url: client/config/crd/snapshot.storage.k8s.io_volumesnapshots.yaml, sha256: b032116e987fb1d7d93cec7d942833adeb9d95c9bdc7e00c10b280c2fe4a6c33}
  - {url: deploy/kubernetes/snapshot-controller/rbac-snapshot-controller.yaml, sha256: 99c4ac480b6c9563be0d85599e29cc7b68b25a82d250b0e789726727551e8d38}
  - {url: deploy/kubernetes/snapshot-controller/setup-snapshot-controller.yaml, sha256: 920166ff9001203e9def2504903eb196cd1da55d520f022807cc6ac82ef8eeba}
patches:
  # The delay gives definitions time to arrive, and kci applies those first.
  - {kind: Deployment, patch: {spec: {replicas: 1, minReadySeconds: 0}}}
