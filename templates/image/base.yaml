# The Debian system under every provider. Changing anything in this folder builds a new image.
suite: trixie
packages: [systemd, systemd-sysv, udev, dbus, kmod, procps, sudo, openssh-server, ca-certificates, curl, jq, less,
  iproute2, iputils-ping, iptables, nftables, conntrack, ethtool, socat, pciutils, e2fsprogs, xz-utils, lvm2, open-iscsi,
  nfs-kernel-server, "${RUNTIME_PACKAGES}", containernetworking-plugins, etcd-server, catatonit, busybox-static, docker-registry,
  linux-image-cloud-amd64, linux-image-amd64, tiny-initramfs]
