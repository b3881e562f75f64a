# shellcheck shell=bash
# Arguments: the server's address and port, and then the path on the server, the folder and `ro` or `rw` of each mount.
server=$1 port=$2
shift 2
mapfile -t sources < <(grep -oP "^$server:/\w*(?= )" /proc/mounts)
for source in "${sources[@]}"; do
    [[ " $* " == *" ${source#*:} "* ]] || { sync && umount --internal-only --lazy "$source"; }
done
while [ $# -gt 0 ]; do
    if grep -q "^$server:$1 " /proc/mounts; then
        stat --file-system "$2" >/dev/null # so that a restored node claims its locks again at once
    else
        # Names and sizes are not cached: a web server that asks for a size before it opens the file would cut off what the host just wrote.
        mkdir -p "$2" && mount --internal-only -t nfs "$server:$1" "$2" -o "$3,nosuid,nodev,vers=4.1,sec=sys" \
            -o "acregmin=0,acregmax=0,acdirmin=1,acdirmax=1,lookupcache=none,proto=tcp,addr=$server,port=$port,clientaddr=0.0.0.0" || failed=1
    fi
    shift 3
done
[ -z "${failed:-}" ]
