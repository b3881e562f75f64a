# The projects' official releases. `checksums` holds the SHA-256 alone, or lines that pair one with a file name.
kubernetes:
  url: https://dl.k8s.io/release/v${version}/bin/linux/amd64/${program}
  checksums: https://dl.k8s.io/release/v${version}/bin/linux/amd64/${program}.sha256
coredns:
  url: https://github.com/coredns/coredns/releases/download/v${version}/coredns_${version}_linux_amd64.tgz
  checksums: https://github.com/coredns/coredns/releases/download/v${version}/coredns_${version}_linux_amd64.tgz.sha256
crictl:
  url: https://github.com/kubernetes-sigs/cri-tools/releases/download/v${version}/crictl-v${version}-linux-amd64.tar.gz
  checksums: https://github.com/kubernetes-sigs/cri-tools/releases/download/v${version}/crictl-v${version}-linux-amd64.tar.gz.sha256
etcd:
  url: https://github.com/etcd-io/etcd/releases/download/v${version}/etcd-v${version}-linux-amd64.tar.gz
  checksums: https://github.com/etcd-io/etcd/releases/download/v${version}/SHA256SUMS
containerd:
  url: https://github.com/containerd/containerd/releases/download/v${version}/containerd-static-${version}-linux-amd64.tar.gz
  checksums: https://github.com/containerd/containerd/releases/download/v${version}/containerd-static-${version}-linux-amd64.tar.gz.sha256sum
cri-o:
  url: https://storage.googleapis.com/cri-o/artifacts/cri-o.amd64.v${version}.tar.gz
  checksums: https://storage.googleapis.com/cri-o/artifacts/cri-o.amd64.v${version}.tar.gz.sha256sum
cni-plugins:
  url: https://github.com/containernetworking/plugins/releases/download/v${version}/cni-plugins-linux-amd64-v${version}.tgz
  checksums: https://github.com/containernetworking/plugins/releases/download/v${version}/cni-plugins-linux-amd64-v${version}.tgz.sha256
helm:
  url: https://get.helm.sh/helm-v${version}-linux-amd64.tar.gz
  checksums: https://get.helm.sh/helm-v${version}-linux-amd64.tar.gz.sha256sum
