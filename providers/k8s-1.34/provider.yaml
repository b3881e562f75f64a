version: 1
kubernetes: 1.34.9
kubeadmApi: v1beta4
verified: true
dra:
  api: v1
  onByDefault: true
  locked: false
  resourceHealthGate: true
sources:
  conda: {kubernetes: 1.34.3, coredns: 1.8.4}
  official: {coredns: 1.12.1, crictl: 1.34.0}
runtimes: {cri-o: 1.34.11}
ran: {kubernetes: 1.34.3, from: conda-forge}
endOfLife: "2026-10-27"
