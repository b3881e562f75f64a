version: 1
kubernetes: 1.35.7
kubeadmApi: v1beta4
verified: true
dra:
  api: v1
  onByDefault: true
  locked: true
  resourceHealthGate: true
sources:
  official: {coredns: 1.13.1, crictl: 1.35.0, etcd: 3.6.6}
runtimes: {containerd: 2.3.4, cri-o: 1.35.6}
ran: {kubernetes: 1.35.3, from: OpenShift's fork}
endOfLife: "2027-02-28"
