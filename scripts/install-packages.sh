#!/bin/bash
# Installs the missing Debian or Ubuntu packages of the groups named.
#
#   install-packages.sh GROUP...
set -euo pipefail

declare -A groups=(
    [build]="gcc libc6-dev make cmake libjansson-dev libelf-dev libpfm4-dev libzstd-dev zlib1g-dev
             libyajl-dev libdw-dev libiberty-dev libzydis-dev libcapstone-dev liblzma-dev valgrind
             libdebuginfod-dev libisal-dev"
    [test]="libcmocka-dev python3-pytest python3-pytest-xdist clang lld llvm dwz xz-utils g++
            binutils-aarch64-linux-gnu libc6-arm64-cross python3-pyte cmark-gfm
            openmpi-bin mpich time strace gdb golang-go rustc dpkg-dev
            python3-pytest-rerunfailures"
    [browser]="chromium chromium-sandbox chromium-driver python3-selenium fonts-dejavu-core"
    [format]="git clang-format black"
    [lint]="clang-tidy shellcheck flake8 mypy"
    [bench]="hyperfine jq time python3 gzip bzip2 xz-utils zstd sqlite3 perl mawk grep g++ redis-tools golang-go
             clang rustc openssl python3-numpy libopenblas0-serial"
    [fuzz]="libclang-rt-14-dev"
    [package]="dpkg-dev"
    [cross]="make cmake gcc-aarch64-linux-gnu libc6-dev-arm64-cross"
    [arm]="python3-pytest qemu-system-arm cpio"
    [install]="python3-pytest git clang g++ pkg-config groff-base bash-completion zsh fish"
)

say() {
    echo "$*" >&2
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        say "That needs root, and there is no sudo. As root, run: $*"
        return 1
    fi
}

installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

updated=false
install() {
    say "Installing missing packages: $*"
    if ! $updated; then
        # One broken source fails the update, but need not stop the installation.
        as_root apt-get update -qq || true
        updated=true
    fi
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

needed=()
wants_perf=false
for group; do
    # Ubuntu has Chromium only as a snap.
    if [[ $group == browser ]] && grep -qsiE '^ID(_LIKE)?=.*ubuntu' /etc/os-release; then
        say "Install Chromium, its driver and Selenium yourself, or what needs them is skipped."
        continue
    fi
    read -rd '' -a packages <<<"${groups[$group]:?no such group of packages}" || true
    needed+=("${packages[@]}")
    [[ $group != test && $group != bench ]] || wants_perf=true
    # A Node.js from elsewhere brings its own npm, and conflicts with the distribution's.
    [[ $group != format ]] || command -v npm >/dev/null || needed+=(npm)
done

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    say "This is not Debian or Ubuntu, so nothing is installed for you."
    say "If the next step fails, install your distribution's equivalents of: ${needed[*]}"
    exit 0
fi

missing=()
for package in "${needed[@]}"; do
    installed "$package" || missing+=("$package")
done
((${#missing[@]} == 0)) || install "${missing[@]}"

# Ubuntu packages perf for each kernel, and has none for a container's or a custom one.
if $wants_perf && ! perf --version >/dev/null 2>&1; then
    perf=linux-perf
    ! grep -qiE '^ID(_LIKE)?=.*ubuntu' /etc/os-release || perf=linux-tools-$(uname -r)
    install "$perf" || say "Going on without perf; the tests that need it will be skipped."
fi
