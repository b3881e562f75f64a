version: 1
title: Rook Ceph
enabledBy: [{KUBEVIRT_STORAGE: rook-ceph-default}, {--enable-ceph: true}]
requires:
  addons: [volume-snapshots]
  disks: [30G]
  modules: [rbd]
release: v1.20.6
baseUrl: https://raw.githubusercontent.com/rook/rook/${release}/deploy/examples
manifests:
  - {url: crds.yaml, sha256: 7fa7462d44b35d636703a03a88120030692a06a05ac91ec253200cb4ae8c37cf}
  - {url: common.yaml, sha256: 2d59b3093446dcf7dd69c73ebaef2d41e8cdfd14af564c2e885d49ab8d190457}
  - {url: csi-operator.yaml, sha256: de0bf9160c8370220353d7140a4b60ee6d4b8eda5e260f395fd00cbdc1059ffb}
  - {url: operator.yaml, sha256: c69bb7309b6dfc34a1eeab658a1f9c825c7d156fb26dc1a6a824f6a9735761a4}
  - {url: cluster-test.yaml, sha256: d09a558d0263ebc80208b70a67877bbc6e5f5fd97df0089fe61cd9054ea752f6}
  - {url: csi/rbd/storageclass-test.yaml, sha256: 14a2b3d0e8ba786db06737165033a22b228e7ef1b7b6bb68b45face9296af68c}
  - {url: csi/rbd/snapshotclass.yaml, sha256: 35e8cf7803cf4677581e225e81f8c1bf7362af5b2b26b4432182dccd9f39c9b4}
# That tag follows the newest release. This is the one that Rook lists for its own.
replaceImages:
  quay.io/ceph/ceph:v20: quay.io/ceph/ceph:v20.2.4
patches:
  # It would take the user's SCSI, USB and NVMe disks as well.
  - kind: CephCluster
    patch: {spec: {storage: {useAllDevices: false, devices: [{name: "${disk0}"}]}}}
  - {kind: Driver, name: rook-ceph.cephfs.csi.ceph.com, remove: true}
  - {kind: Driver, patch: {spec: {controllerPlugin: {replicas: 1}}}}
  - kind: StorageClass
    name: rook-ceph-block
    patch: {metadata: {annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}
images: ["quay.io/ceph/ceph:*", "quay.io/cephcsi/cephcsi:*", "registry.k8s.io/sig-storage/*"]
ready:
  - {apiVersion: ceph.rook.io/v1, kind: CephBlockPool, namespace: rook-ceph, name: replicapool, status: {phase: Ready}}
  - {apiVersion: storage.k8s.io/v1, kind: CSIDriver, name: rook-ceph.rbd.csi.ceph.com}
