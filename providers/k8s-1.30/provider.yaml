version: 1
kubernetes: 1.30.3
kubeadmApi: v1beta3
verified: true
dra:
  api: v1alpha2
  onByDefault: false
  locked: false
  resourceHealthGate: false
sources:
  conda: {coredns: 1.8.4}
  official: {coredns: 1.11.1, crictl: 1.30.1}
runtimes: {cri-o: 1.30.14}
ran: {kubernetes: 1.30.3, from: conda-forge}
endOfLife: "2025-07-15"
