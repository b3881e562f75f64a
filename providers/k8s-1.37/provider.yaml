version: 1
kubernetes: 1.37.4
kubeadmApi: v1beta4
verified: false
dra:
  api: v1
  onByDefault: true
  locked: true
  resourceHealthGate: true
sources:
  official: {coredns: 1.14.6, crictl: 1.37.0, etcd: 3.7.0}
runtimes: {containerd: 2.3.4, cri-o: 1.37.0}
endOfLife: "2027-10-28"
