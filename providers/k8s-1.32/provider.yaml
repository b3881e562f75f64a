version: 1
kubernetes: 1.32.3
kubeadmApi: v1beta4
verified: true
dra:
  api: v1beta1
  onByDefault: false
  locked: false
  resourceHealthGate: true
sources:
  conda: {coredns: 1.8.4}
  official: {coredns: 1.11.3, crictl: 1.32.0}
runtimes: {cri-o: 1.32.13}
ran: {kubernetes: 1.32.3, from: conda-forge}
endOfLife: "2026-02-28"
