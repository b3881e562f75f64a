# What each node's enforcer reads. It has only the kubelet's certificate, and acts as this account, so that the nodes' own rights stay as they are.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kci-network-policy}
rules:
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [namespaces, nodes, pods], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kci-network-policy}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kci-network-policy}
subjects: [{kind: ServiceAccount, name: kci-network-policy, namespace: kube-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: kci-network-policy, namespace: kube-system}
rules:
  - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [kci-network-policy], verbs: [impersonate]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: kci-network-policy, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kci-network-policy}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:nodes"}]
