#!/usr/bin/env bash
# Usage: release.sh DIR PYTHON_TAG ABI_TAG manylinux|musllinux
# Tag the cross-built wheel in DIR, audit it, and copy it to wheels/dist/ if it passes.
set -euo pipefail

dir=$1 python_tag=$2 abi_tag=$3 family=$4
here=$(dirname "$0")
mkdir -p "$here/dist"
rm -f "$here"/dist/*-"$python_tag-$abi_tag-$family"*.whl

# meson-python tags a wheel for the Python that runs the build, not for the target.
tag() {
    wheel tags --remove --python-tag "$python_tag" --abi-tag "$abi_tag" --platform-tag "$1" \
        "$dir"/*.whl >/dev/null
}
if [[ $family == musllinux ]]; then
    tag musllinux_1_2_aarch64 # auditwheel needs a musl on the host to choose one
else
    # auditwheel's --plat knows only the host's architecture, so audit.sh checks its choice.
    tag linux_aarch64
    auditwheel repair -w "$dir/repaired" "$dir"/*.whl
    rm "$dir"/*.whl
    mv "$dir"/repaired/*.whl "$dir"
fi
"$here/audit.sh" "$dir"/*.whl
if [[ $abi_tag == abi3 ]]; then
    abi3audit --strict --summary "$dir"/*.whl
fi
cp "$dir"/*.whl "$here/dist"
