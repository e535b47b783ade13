#!/bin/sh
# Filled in and copied to DIR/python, this runs the Arm Python in DIR/usr.
# -0 makes this script sys.executable, so that subprocesses work without binfmt_misc.
root=$(dirname "$(realpath "$0")")
export QEMU_CPU="${QEMU_CPU:-@CPU@}"
exec "@QEMU@" -L "$root/@LIBC@" -0 "$root/python" -E PYTHONHOME="$root/usr" \
    "$root/usr/bin/python3" "$@"
