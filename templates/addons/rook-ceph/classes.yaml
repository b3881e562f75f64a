apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: local
  annotations: {storageclass.kubernetes.io/is-default-class: "false"}
---
# The release's class rook-ceph-block once more, for claims that wait for their first pod.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: rook-ceph-block-wffc}
volumeBindingMode: WaitForFirstConsumer
allowVolumeExpansion: true
provisioner: rook-ceph.rbd.csi.ceph.com
parameters:
  clusterID: &rook rook-ceph
  pool: replicapool
  imageFeatures: layering
  csi.storage.k8s.io/fstype: ext4
  csi.storage.k8s.io/controller-expand-secret-name: &provisioner rook-csi-rbd-provisioner
  csi.storage.k8s.io/controller-expand-secret-namespace: *rook
  csi.storage.k8s.io/controller-publish-secret-name: *provisioner
  csi.storage.k8s.io/controller-publish-secret-namespace: *rook
  csi.storage.k8s.io/node-stage-secret-name: rook-csi-rbd-node
  csi.storage.k8s.io/node-stage-secret-namespace: *rook
  csi.storage.k8s.io/provisioner-secret-name: *provisioner
  csi.storage.k8s.io/provisioner-secret-namespace: *rook
