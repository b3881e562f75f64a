#!/bin/bash
# Usage: scripts/setup.sh [build|test|lint|package]... | sriov | registry | helm
# Installs the Debian packages that these groups lack; build, test and lint if none is named.
# sriov replaces the QEMU of Debian 12, which has no SR-IOV card, with that of its backports.
# registry unpacks Debian's docker-registry into build/, since installing it would start a server on port 5000.
# helm puts Helm, which Debian lacks, in build/tools/ unless it is on PATH.
set -euo pipefail
exec >&2

# The first keyring of Debian 12 that holds the keys of Debian 13, which the nodes run.
readonly oldest_keyring=2023.3+deb12u2
readonly helm_version=4.2.0

catch2_package() {
    case $release in
    "debian 12" | "ubuntu 24.04") echo catch2 ;;
    *) echo libcatch2-dev ;;
    esac
}

packages_of() {
    case $1 in
    build)
        echo g++ make cmake ninja-build pkg-config libssh-dev libyaml-cpp-dev libboost-dev libboost-filesystem-dev \
            libcxxopts-dev libgrpc++-dev protobuf-compiler-grpc libprotobuf-dev protobuf-compiler \
            libcurl4-openssl-dev libarchive-dev libssl-dev nlohmann-json3-dev libfmt-dev libzstd-dev \
            libutfcpp-dev libvalijson-dev libxxhash-dev libre2-dev libslirp-dev libglib2.0-dev libprotozero-dev \
            qemu-system-x86 qemu-utils mmdebstrap gpg uidmap fakeroot e2fsprogs ca-certificates debian-archive-keyring \
            skopeo
        ;;
    test)
        echo "$(catch2_package)" python3-pytest python3-yaml faketime openssh-client openssl dpkg-dev file zsh \
            git bzip2 xz-utils zstd time iproute2 nftables curl
        ;;
    lint) echo clang-format clang-tidy shellcheck python3 flake8 mypy ;;
    package) echo dpkg-dev file ;;
    *)
        echo "setup.sh: there is no group \"$1\". Give build, test, lint or package." >&2
        return 2
        ;;
    esac
}

install_as_root() {
    local as_root=()
    if (($(id -u) != 0)); then
        as_root=(sudo)
        # Without a terminal, sudo cannot ask for a password.
        [[ -t 0 ]] || as_root+=(--non-interactive)
        if ! "${as_root[@]}" true 2>/dev/null; then
            printf 'Packages are missing, and you cannot use sudo. Run this as root, then try again:\n  %s\n' "$2"
            exit 1
        fi
    fi
    echo "Installing $1"
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive sh -c "$2"
}

install_backported_qemu() {
    local source="" version
    version=$(dpkg-query --show --showformat '${Version}' qemu-system-x86 2>/dev/null) || true
    if [[ $release != "debian 12" || -n ${KUBEVIRTCI_QEMU:-} ]] || dpkg --compare-versions "${version:-0}" ge 1:8; then return; fi
    if ! grep -rqsE '^[^#]*bookworm-backports' /etc/apt/sources.list /etc/apt/sources.list.d; then
        source="echo deb http://deb.debian.org/debian bookworm-backports main >/etc/apt/sources.list.d/bookworm-backports.list && "
    fi
    install_as_root "QEMU from bookworm-backports" \
        "${source}apt-get update && apt-get install --yes --no-install-recommends -t bookworm-backports qemu-system-x86"
}

unpack_registry() {
    local build=${BASH_SOURCE[0]%/*}/../build folder
    [[ ! -x $build/docker-registry ]] || return 0
    mkdir -p "$build"
    folder=$(mktemp -d "$build/registry.XXXXXX")
    if ! (cd "$folder" && apt-get download --quiet docker-registry); then
        install_as_root "the lists of packages" "apt-get update"
        (cd "$folder" && apt-get download --quiet docker-registry)
    fi
    dpkg-deb --extract "$folder"/*.deb "$folder"
    mv "$folder/usr/bin/docker-registry" "$build/"
    rm -r "$folder"
}

fetch_helm() {
    local tools=${BASH_SOURCE[0]%/*}/../build/tools archive=helm-v$helm_version-linux-amd64.tar.gz folder
    if command -v helm >/dev/null || [[ -x $tools/helm ]]; then return; fi
    mkdir -p "$tools"
    folder=$(realpath "$(mktemp -d "$tools/helm.XXXXXX")")
    if command -v micromamba >/dev/null; then
        micromamba create --yes --quiet --always-copy --override-channels --channel conda-forge --root-prefix "$folder/root" \
            --prefix "$folder/helm" "kubernetes-helm=$helm_version"
        mv "$folder/helm/bin/helm" "$tools/"
    else
        (cd "$folder" && curl -fsSL --remote-name-all "https://get.helm.sh/$archive"{,.sha256sum} &&
            sha256sum --check "$archive.sha256sum" && tar -xzf "$archive")
        mv "$folder/linux-amd64/helm" "$tools/"
    fi
    rm -rf "$folder"
}

if [[ $* == helm ]]; then
    fetch_helm
    exit
fi

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so no package was checked. docs/troubleshooting.md lists what kci needs."
    exit 0
fi

# Older releases have too old a QEMU, CMake or keyring, and no package cures that.
# shellcheck source=/dev/null
release=$(source "${KCI_OS_RELEASE:-/etc/os-release}" && echo "$ID ${VERSION_ID:-}")
case $release in
"ubuntu 1"* | "ubuntu 2"[0-3].* | "debian 9" | "debian 1"[01])
    echo "kci cannot be built on ${release^}. Use Debian 12 or 13, or Ubuntu 24.04 or later."
    exit 1
    ;;
esac

if [[ $* == sriov ]]; then
    install_backported_qemu
    exit
fi

if [[ $* == registry ]]; then
    unpack_registry
    exit
fi

(($# > 0)) || set -- build test lint
wanted=()
for group in "$@"; do
    packages=$(packages_of "$group")
    read -ra names <<<"$packages"
    wanted+=("${names[@]}")
done

declare -A installed
while read -r status package version; do
    if [[ $status == installed ]]; then installed[$package]=$version; fi
done < <(dpkg-query --show --showformat '${db:Status-Status} ${Package} ${Version}\n' "${wanted[@]}" 2>/dev/null)
if dpkg --compare-versions "${installed[debian-archive-keyring]:-0}" lt "$oldest_keyring"; then
    unset 'installed[debian-archive-keyring]'
fi

missing=()
for package in "${wanted[@]}"; do
    [[ -v installed[$package] || " ${missing[*]} " == *" $package "* ]] || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

install_as_root "${missing[*]}" "apt-get update && apt-get install --yes --no-install-recommends ${missing[*]}"
