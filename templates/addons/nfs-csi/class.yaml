apiVersion: v1
kind: Namespace
metadata: {name: nfs-csi}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: nfs-csi}
provisioner: nfs.csi.k8s.io
parameters: {server: nfs, share: /}
mountOptions: [nfsvers=4.1]
