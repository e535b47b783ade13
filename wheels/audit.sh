#!/usr/bin/env bash
# Usage: audit.sh WHEEL...
# Check what docs/wheels.md promises of each wheel: its C library, its size and its page alignment.
set -euo pipefail
shopt -s globstar failglob

max_bytes=1000000
page=0x10000
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    echo "$wheel: $1" >&2
    exit 1
}

for wheel in "$@"; do
    case $wheel in
    *manylinux_2_17_*) libc='lib(c|m)\.so\.6|lib(pthread|dl)\.so\.[0-9]|ld-linux-.*' ;;
    *musllinux_1_2_*) libc='libc\.so|libc\.musl-.*' ;;
    *) fail "is for neither glibc 2.17 nor musl 1.2" ;;
    esac
    (($(stat -c %s "$wheel") < max_bytes)) || fail "is not under $max_bytes bytes"

    rm -rf "$scratch/wheel"
    python3 -m zipfile -e "$wheel" "$scratch/wheel"
    for module in "$scratch"/wheel/**/*.so; do
        headers=$(readelf --wide --segments --dynamic "$module")
        while read -r library; do
            [[ $library =~ ^($libc)$ ]] || fail "${module##*/} needs $library"
        done < <(sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' <<<"$headers")

        # A Raspberry Pi 5 has 16 KB pages, and some servers have 64 KB.
        [[ $wheel == *aarch64* ]] || continue
        alignment=$(awk '$1 == "LOAD" { print $NF }' <<<"$headers" | sort -u)
        [[ $alignment == "$page" ]] || fail "${module##*/} is aligned to $alignment, not $page"
    done
done
