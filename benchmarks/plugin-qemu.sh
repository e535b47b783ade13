#!/usr/bin/env bash
# Usage: plugin-qemu.sh DIR
# Write DIR/qemu-aarch64: Debian 12's QEMU 7.2, which can load flow.c. Debian 13's qemu-user is
# linked statically and loads no plugin, so there the older package is unpacked into DIR.
set -euo pipefail

root=$(realpath -m "${1:?usage: plugin-qemu.sh DIR}")
rm -rf "$root"
mkdir -p "$root"
if [[ $(qemu-aarch64 --version) == *"version 7.2."* ]]; then
    ln -s "$(command -v qemu-aarch64)" "$root/qemu-aarch64"
    exit
fi

ARCH=$(dpkg --print-architecture) SUITE=bookworm wheels/make-sysroot.sh "$root" qemu-user
libraries=$root/usr/lib/$(uname -m)-linux-gnu
loader=$(echo "$libraries"/ld-linux-*)
cat >"$root/qemu-aarch64" <<END
#!/bin/sh
exec "$loader" --library-path "$libraries" "$root/usr/bin/qemu-aarch64" "\$@"
END
chmod +x "$root/qemu-aarch64"
