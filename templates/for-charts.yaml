# What charts expect of kind and minikube. It is not in manifests/, whose digest is a part of every warm entry's family.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: standard}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
reclaimPolicy: Delete
---
# For kci-load-balancer, a service on node01. Every node may read services already.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kci-load-balancer}
rules:
  - {apiGroups: [""], resources: [services/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kci-load-balancer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kci-load-balancer}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:node:node01"}]
