# shellcheck shell=bash
# The argument is the ADDRESS:PORT that serves the NFS export in place of this node's own server. Without it, that one does.
if [ $# = 0 ]; then
    [ -e /run/kci-export ] || exit 0
    rm /run/kci-export && systemctl stop kci-export.socket kci-export.service && systemctl start nfs-server
elif [ ! -e /run/kci-export ]; then
    # The add-on starts the server at each boot.
    printf '[Unit]\nConditionPathExists=!/run/kci-export\n' | install -Dm 644 /dev/stdin /etc/systemd/system/nfs-server.service.d/kci-export.conf &&
        systemctl stop nfs-server &&
        systemd-run --quiet --unit kci-export --socket-property ListenStream=2049 /usr/lib/systemd/systemd-socket-proxyd "$1" &&
        touch /run/kci-export
fi
