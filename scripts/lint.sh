#!/bin/bash
# Usage: scripts/lint.sh [--format | format|shell|flake8|mypy|tidy ...]
# Runs the named checks, or all of them. `tidy` needs a configured build/, which `make lint` provides.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

own_files() {
    find . \( -name .git -o -path './build*' -o -name _ci-configs -o -name __pycache__ \) -prune -o -type f "$@" -print0
}

cpp_files() { own_files \( -name '*.cpp' -o -name '*.hpp' \); }

# The files whose #! line matches a pattern.
# shellcheck disable=SC2016 # $0 is awk's
run_by() { own_files | xargs -0 awk -v pattern="^#!.*$1" 'FNR == 1 && $0 ~ pattern { printf "%s%c", FILENAME, 0 } { nextfile }'; }

check_format() { cpp_files | xargs -0 clang-format --dry-run --Werror; }

# Guest scripts have no extension, and sourced files have no #! line.
shell_files() {
    {
        own_files \( -name '*.sh' -o -name '*.bash' \)
        run_by '[/ ](ba|da)?sh( |$)'
    } | sort -zu
}

check_shell() {
    shell_files | grep -zvE '^(\./)?(dropins|templates/addons)/' | xargs -0 shellcheck --external-sources --source-path=SCRIPTDIR
    # A drop-in's placeholders look like variables that were never assigned.
    shell_files | grep -zE '^(\./)?(dropins|templates/addons)/' | xargs -0 shellcheck --exclude=SC2154
}

# .flake8 and mypy.ini list the files that are exempt.
check_flake8() { { own_files -name '*.py' && run_by python; } | sort -zu | xargs -0 flake8; }

check_mypy() { mypy --no-error-summary; }

check_tidy() { cpp_files | xargs -0 python3 scripts/tidy.py build; }

if [[ ${1:-} == --format ]]; then
    cpp_files | xargs -0 clang-format -i
    exit
fi

(($# > 0)) || set -- format shell flake8 mypy tidy
failed=()
for check in "$@"; do
    if ! declare -F "check_$check" >/dev/null; then
        echo "lint.sh: there is no check \"$check\". Give format, shell, flake8, mypy or tidy." >&2
        exit 2
    fi
    "check_$check" || failed+=("$check")
done
if ((${#failed[@]} > 0)); then
    echo "Lint failed: ${failed[*]}" >&2
    exit 1
fi
