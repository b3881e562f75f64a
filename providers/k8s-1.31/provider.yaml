version: 1
kubernetes: 1.31.4
kubeadmApi: v1beta4
verified: true
dra:
  api: v1alpha3
  onByDefault: false
  locked: false
  resourceHealthGate: true
sources:
  conda: {coredns: 1.8.4}
  official: {coredns: 1.11.3, crictl: 1.31.1}
runtimes: {cri-o: 1.31.13}
ran: {kubernetes: 1.31.4, from: conda-forge}
endOfLife: "2025-11-11"
