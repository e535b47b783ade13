#!/usr/bin/env bash
# Usage: apt-install.sh PACKAGE...
# Install Debian packages, unless they are all there already.
set -euo pipefail

# Parallel make jobs take turns, since apt refuses to run twice at once.
exec 9<"$0"
flock 9

if [[ $(dpkg-query -Wf '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed) -ge $# ]]; then
    exit
fi
echo "Installing Debian packages: $*"
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
((EUID == 0)) || apt=(sudo "${apt[@]}")
"${apt[@]}" update
# qemu-user recommends binfmt handlers, which would change how the whole machine runs programs.
"${apt[@]}" install -y --no-install-recommends "$@" 9<&-
