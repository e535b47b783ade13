#!/bin/sh
# Copied to DIR/python, this runs the aarch64 Python in DIR/usr on the C library of DIR/../sysroot.
# -0 makes this script sys.executable, so that subprocesses work without binfmt_misc.
root=$(dirname "$(realpath "$0")")
export QEMU_CPU="${QEMU_CPU:-cortex-a72}"
exec qemu-aarch64 -L "$root/../sysroot" -0 "$root/python" -E PYTHONHOME="$root/usr" \
    "$root/usr/bin/python3" "$@"
