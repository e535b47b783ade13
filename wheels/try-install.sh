#!/usr/bin/env bash
# Usage: try-install.sh [--suite] PYTHON REQUIREMENT...
# Install into a clean environment outside the checkout and run the main job there, then with
# --suite the tests. Paths among the requirements must be absolute.
set -euo pipefail
unset PYTHONPATH PYTHONDONTWRITEBYTECODE

suite=false
if [[ $1 == --suite ]]; then
    suite=true
    shift
fi
checkout=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$1" -m venv "$scratch/venv"
shift
cd "$scratch"
PATH=$scratch/venv/bin:$PATH

# Nothing else is installed yet, so this also shows that the declared dependencies are enough.
pip install -q --no-compile "$@"
python -c 'import numpy, platform; print("Python", platform.python_version(), "NumPy", numpy.__version__)'
python -m roipool_native check

pip install -q --no-compile pillow
python "$checkout/examples/coins.py" coins.png | tee coins.txt
grep -qw '24 coins' coins.txt

# The runs above have compiled the bytecode.
for _ in {1..5}; do
    python -X importtime -c 'import numpy, roipool_native' 2>&1
done | awk -F '|' '$3 == " roipool_native" { print $2 / 1000 }' | sort -n |
    sed -n '1s/.*/Importing adds & ms to NumPy (best of 5; the goal is under 20 ms)/p' | grep .

if $suite; then
    pip install -q --no-compile -r "$checkout/requirements/test.txt"
    python -m pytest -q -p no:cacheprovider -m 'not exhaustive' "$checkout/tests"
fi
