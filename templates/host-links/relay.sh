# shellcheck shell=bash
# Arguments: the cluster's name server, and then the address to listen on and the HOST:PORT of each service.
# The name is resolved for each connection, so the service may be made anew.
echo "nameserver $1" >/etc/kci/cluster-resolv.conf
shift
while [ $# -gt 0 ]; do
    unit=kci-forward-${1##*:}
    systemctl --quiet is-active "$unit.socket" ||
        systemd-run --quiet --unit "$unit" --socket-property "ListenStream=$1" \
            --property BindReadOnlyPaths=/etc/kci/cluster-resolv.conf:/etc/resolv.conf \
            /usr/lib/systemd/systemd-socket-proxyd --connections-max 4096 "$2" || exit
    shift 2
done
