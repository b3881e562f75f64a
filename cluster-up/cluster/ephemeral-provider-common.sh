# shellcheck shell=bash disable=SC2034
# The functions of every provider, over kci.
set -e

# shellcheck source=../hack/common.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/../hack/common.sh"

_kci_binary() {
    local built=${_kci_scripts%/*}/build/kci
    if [[ -n ${KUBEVIRTCI_BINARY:-} ]]; then
        type -P -- "$KUBEVIRTCI_BINARY" && return
        echo "KUBEVIRTCI_BINARY=$KUBEVIRTCI_BINARY is not a program. Name the kci binary, or unset it." >&2
    else
        type -P -- "$built" || type -P kci && return
        echo "kci is neither at $built nor on PATH. Build or install it, or set KUBEVIRTCI_BINARY." >&2
    fi
    return 1
}

# Runs kci on this cluster, with the settings that the caller has not exported. The subshell leaves the caller's
# variables and options as they were.
_kci() (
    { set +x; } 2>/dev/null
    binary=$(_kci_binary) || exit 1
    for name in "${!KUBEVIRT@}" "${!KUBVIRT_@}" "${!K8S_@}" GLOBAL_KUBECONFIG ARTIFACTS TARGET \
        WINDOWS_NFS_DIR WINDOWS_SYSPREP_NFS_DIR RHEL_NFS_DIR; do
        if [[ -n ${!name:-} && ${!name} != "${_kci_defaults[$name]:-}" ]]; then export "${name?}"; fi
    done
    exec "$binary" --prefix "$provider_prefix" "$@"
)

_cli=_kci
_cri_bin=${KUBEVIRTCI_RUNTIME:-$(type -P podman || echo docker)}

up() { _kci up; }
down() { _kci down; }
_port() { _kci ports "$@"; }
_main_ip() { echo 127.0.0.1; }
_registry_volume() { echo "${job_prefix}_registry"; }

# kci reads the settings itself, so none has to be repeated as a flag.
_add_common_params() { echo "--background --random-ports $KUBEVIRT_PROVIDER"; }

# `start` leaves running nodes alone, and writes the files under KUBEVIRTCI_CONFIG_PATH again.
prepare_config() { _kci start; }

_kubectl() {
    export KUBECONFIG=$_kci_config/.kubeconfig
    if [[ -x $_kci_config/.kubectl ]]; then
        "$_kci_config/.kubectl" "$@"
    else
        _kci kubectl "$@"
    fi
}
