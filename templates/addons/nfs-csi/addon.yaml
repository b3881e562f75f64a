version: 1
title: NFS CSI driver
enabledBy: [{KUBEVIRT_DEPLOY_NFS_CSI: true}]
requires:
  addons: [nfs]
  modules: [nfsv4]
release: v4.13.4
baseUrl: https://raw.githubusercontent.com/kubernetes-csi/csi-driver-nfs/${release}/deploy/v4.13.4
manifests:
  - {url: rbac-csi-nfs.yaml, sha256: 312de689d07627330d8280e50d7b51357e0b5f5ca0d8aa75794aec460ee4cff0}
  - {url: csi-nfs-driverinfo.yaml, sha256: fa2bba4674821b3317d1e016f3c9d54abe04fcdc6fed3fce9e58994c8311c4a0}
  - {url: csi-nfs-controller.yaml, sha256: dcc1aa5188c93bea3a3239175ce4e9ac577702818c4fb9fa611a0039aa5ab255}
  - {url: csi-nfs-node.yaml, sha256: b66104b44d4569c926e11af5c6c3858fbc38fd16099b206fc4a0dc0f7fcd94d2}
namespace: nfs-csi
