version: 1
kubernetes: 1.36.3
kubeadmApi: v1beta4
verified: true
dra:
  api: v1
  onByDefault: true
  locked: true
  resourceHealthGate: true
sources:
  official: {coredns: 1.14.2, crictl: 1.36.0, etcd: 3.6.8}
runtimes: {containerd: 2.3.4, cri-o: 1.36.3}
ran: {kubernetes: 1.36.2, from: OpenShift's fork}
endOfLife: "2027-06-28"
