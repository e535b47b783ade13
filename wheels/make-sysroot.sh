#!/usr/bin/env bash
# Usage: [ARCH=arm64] [SUITE=trixie] [MIRROR=url] [SOURCE_PACKAGES=names] make-sysroot.sh DIR PACKAGE...
# Unpack Debian's arm64 packages and their dependencies into DIR, for `qemu-aarch64 -L DIR`.
# Source packages are downloaded into DIR/usr/src.
# Needs no root and leaves the machine's apt state alone. The result cannot be moved.
set -euo pipefail
shopt -s nullglob

root=$(realpath -m "${1:?usage: make-sysroot.sh DIR PACKAGE...}")
shift
arch=${ARCH:-arm64}
suite=${SUITE:-$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)}
# shellcheck disable=SC2016  # $(REPO_URI) is apt's syntax
mirror=${MIRROR:-$(apt-get indextargets --no-release-info --format '$(REPO_URI)' |
    sed -n '\|/debian/$|p' | sed -n 1p)}
: "${mirror:?apt has no Debian mirror here: set MIRROR and SUITE}"

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state"/{lists/partial,cache/archives/partial,empty}
touch "$state/status"
read -ra sources <<<"${SOURCE_PACKAGES:-}"
for kind in deb ${sources:+deb-src}; do
    echo "$kind [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
done >"$state/sources.list"
cat >"$state/apt.conf" <<END
#clear APT::Architectures;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
APT::Architecture "$arch";
APT::Architectures { "$arch"; };
APT::Sandbox::User "root";
Acquire::Languages "none";
Acquire::Retries "3";
Dir::Cache "$state/cache";
Dir::Etc::SourceList "$state/sources.list";
Dir::Etc::SourceParts "$state/empty";
Dir::State::Lists "$state/lists";
Dir::State::status "$state/status";
END
apt-get -c "$state/apt.conf" -qq update --error-on=any
apt-get -c "$state/apt.conf" -qq install -y --download-only --no-install-recommends "$@"

# Debian 13 ships the loader under /usr/lib alone.
mkdir -p "$root"/{etc,proc,usr/{bin,lib,sbin,src}}
ln -sf -t "$root" usr/{bin,lib,sbin}
for deb in "$state"/cache/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$deb" |
        tar -x --keep-directory-symlink -C "$root" --exclude=./usr/share/{doc,info,locale,man}
done

for source in "${sources[@]}"; do
    (cd "$root/usr/src" && apt-get -c "$state/apt.conf" -qq source --download-only "$source")
done

# The links that update-alternatives would make, for Debian's NumPy.
for library in "$root"/usr/lib/*/{blas/libblas,lapack/liblapack}.so.3; do
    ln -sfr "$library" "$(dirname "$library")/.."
done

# Absolute links, the loader's cache and Python's include path would all lead to the host's files.
find "$root" -type l -lname '/*' -printf '%p\0%l\0' |
    while IFS= read -rd '' link && IFS= read -rd '' target; do
        ln -sfnr "$root$target" "$link"
    done
: >"$root/etc/ld.so.cache"
for config in "$root"/usr/lib/python3.*/_sysconfigdata_*.py; do
    sed -i --follow-symlinks "s#'/usr/include/python#'$root/usr/include/python#" "$config"
done

# QEMU shows this file to the guest. onnxruntime crashes on import if it reads an x86 one.
for ((cpu = 0; cpu < $(nproc --all); cpu++)); do
    printf 'processor\t: %d\nFeatures\t: fp asimd evtstrm crc32 cpuid\n' "$cpu"
    printf 'CPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: 0x0\n'
    printf 'CPU part\t: 0xd08\nCPU revision\t: 3\n\n'
done >"$root/proc/cpuinfo"
