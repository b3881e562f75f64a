#!/bin/bash
# Usage: scripts/fuzz.sh [SECONDS [TARGET...]]
# Runs libFuzzer on each target of tests/fuzz/targets.cpp for SECONDS (default 60). Corpora and findings stay in $FUZZ_DIR.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

seconds=${1:-60}
targets=("${@:2}")
((${#targets[@]})) || targets=(settings dropins lane_file topology manifests image_name shell_words gate_metrics)
out=${FUZZ_DIR:-build/fuzz}

has_libfuzzer() { command -v clang++ >/dev/null && compgen -G "$(clang++ --print-runtime-dir)/libclang_rt.fuzzer*" >/dev/null; }

install_clang() {
    local sudo=()
    ((EUID == 0)) || sudo=(sudo)
    echo "Installing clang and libclang-rt-dev" >&2
    "${sudo[@]}" apt-get update
    "${sudo[@]}" apt-get install --yes clang libclang-rt-dev
}

has_libfuzzer || install_clang
scripts/build.sh "$out" -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_FLAGS=-fsanitize=fuzzer-no-link -DKCI_SANITIZE=ON \
    -DKCI_DRIVER=OFF -- kci-fuzz

for target in "${targets[@]}"; do
    mkdir -p "$out/corpus/$target"
    FUZZ_TARGET=$target "$out/kci-fuzz" -max_total_time="$seconds" -max_len=2048 -dict=tests/fuzz/words.dict \
        -artifact_prefix="$out/$target-" "$out/corpus/$target"
done
