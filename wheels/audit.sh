#!/usr/bin/env bash
# Usage: audit.sh DIR PYTHON_TAG ABI_TAG
# Tag the cross-built wheel in DIR, audit it, and move it to wheels/dist/ if it passes.
set -euo pipefail

dir=$1 python_tag=$2 abi_tag=$3
dist=$(dirname "$0")/dist
max_bytes=1000000
mkdir -p "$dist"
rm -f "$dist"/*-"$python_tag-$abi_tag"-*.whl

# meson-python tags a wheel for the Python that runs the build, not for the target.
wheel tags --remove --python-tag "$python_tag" --abi-tag "$abi_tag" --platform-tag linux_aarch64 \
    "$dir"/*.whl >/dev/null

# auditwheel's --plat knows only the host's architecture, so let it choose, and check its choice.
auditwheel repair -w "$dir/repaired" "$dir"/*.whl
wheel=$(echo "$dir"/repaired/*.whl)
if [[ $wheel != *manylinux_2_17_aarch64* ]]; then
    echo "$wheel needs a glibc newer than 2.17" >&2
    exit 1
fi
if (($(stat -c %s "$wheel") >= max_bytes)); then
    echo "$wheel is not under $max_bytes bytes" >&2
    exit 1
fi
if [[ $abi_tag == abi3 ]]; then
    abi3audit --strict --summary "$wheel"
fi
mv "$wheel" "$dist"
