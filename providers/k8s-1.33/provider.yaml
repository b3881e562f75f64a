version: 1
kubernetes: 1.33.4
kubeadmApi: v1beta4
verified: true
dra:
  api: v1beta1
  onByDefault: false
  locked: false
  resourceHealthGate: true
sources:
  conda: {coredns: 1.8.4}
  official: {coredns: 1.12.0, crictl: 1.33.0}
runtimes: {cri-o: 1.33.13}
ran: {kubernetes: 1.33.4, from: conda-forge}
endOfLife: "2026-06-28"
