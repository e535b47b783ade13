#!/usr/bin/env bash
# Usage: make-musl-python.sh DIR PYTHON_3_11
# Cross-build into DIR an aarch64 Python 3.11 on musl, with the modules that NumPy needs.
# It has no ctypes. zig-clang must be on PATH.
set -euo pipefail

root=$(realpath -m "$1") build_python=$(realpath "$2")
make_sysroot=$(dirname "$0")/make-sysroot.sh
SUITE=trixie "$make_sysroot" "$root" musl # Debian 12's lacks preadv2
SUITE=bookworm SOURCE_PACKAGES="python3.11 zlib" "$make_sysroot" "$root"

cd "$root/usr/src"
tar -xf python3.11_*.orig.tar.gz
tar -xf zlib_*.orig.tar.*z*
zlib=$(echo "$PWD"/zlib-*)
cc=(zig-clang -target aarch64-linux-musl -dynamic -w)

cd Python-3.11.*
./configure -q --host=aarch64-linux-musl --build="$(./config.guess)" --prefix=/usr \
    --with-build-python="$build_python" --with-pkg-config=no --without-ensurepip \
    --disable-ipv6 --disable-test-modules \
    CC="${cc[*]}" AR=ar READELF="$(command -v readelf)" \
    OPT="-O0 -DNDEBUG -g0 -fno-sanitize=undefined" \
    ac_cv_file__dev_ptmx=yes ac_cv_file__dev_ptc=no ac_cv_buggy_getaddrinfo=no
for module in _bisect _blake2 _contextvars _datetime _heapq _json _md5 _opcode _pickle \
    _posixsubprocess _queue _random _sha1 _sha256 _sha3 _sha512 _socket _struct array binascii \
    fcntl math mmap select unicodedata; do
    grep -m1 "^#$module " Modules/Setup | cut -c2-
done >Modules/Setup.local
unset MAKEFLAGS # ours turn off the built-in rules, which CPython needs
make -s Makefile
make -s python pybuilddir.txt

library=$root/usr/lib/python3.11
mkdir -p "$library/lib-dynload"
cp python "$root/usr/bin/python3"
cp -r Lib/* "$(cat pybuilddir.txt)"/_sysconfigdata*.py "$library"
"${cc[@]}" -O2 -shared -fPIC -DPy_BUILD_CORE_MODULE -I. -IInclude -IInclude/internal -I"$zlib" \
    Modules/zlibmodule.c "$zlib"/{adler32,crc32,deflate,inffast,inflate,inftrees,trees,zutil}.c \
    -o "$library/lib-dynload/zlib.so"
rm -rf "$root/usr/src"
