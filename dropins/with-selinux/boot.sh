#!/bin/sh
set -e
# The initrd has written kci's files before there was a policy.
restorecon -R /etc /usr/local /var/lib/kci
chcon --type container_file_t /var/provision/kubevirt.io/tests
config=/etc/containerd/config.toml
if [ -e $config ] && ! grep -q enable_selinux $config; then
    sed -i '/^\[plugins."io.containerd.grpc.v1.cri"\]/a enable_selinux = true' $config
fi
