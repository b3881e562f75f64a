# `kci ports prometheus` leads here.
apiVersion: v1
kind: Service
metadata: {name: prometheus-nodeport, namespace: monitoring}
spec:
  type: NodePort
  ports: [{port: 9090, nodePort: 30007}]
  selector: {app.kubernetes.io/name: prometheus, app.kubernetes.io/instance: k8s}
---
# The release lets Prometheus find targets in three namespaces only, and KubeVirt's is none of them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kci-prometheus-discovery}
rules:
  - {apiGroups: [""], resources: [endpoints, pods, services], verbs: [get, list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kci-prometheus-discovery}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kci-prometheus-discovery}
subjects: [{kind: ServiceAccount, name: prometheus-k8s, namespace: monitoring}]
