#!/usr/bin/env bash
# Usage: try-install.sh [--suite] PYTHON REQUIREMENT...
# Install into a clean environment outside the checkout and run the main jobs there, then with
# --suite the tests. Paths among the requirements must be absolute.
set -euo pipefail
unset PYTHONPATH PYTHONDONTWRITEBYTECODE
export PIP_DISABLE_PIP_VERSION_CHECK=1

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
pip install -q --no-compile --prefer-binary "$@"
python -c 'import numpy, platform; print("Python", platform.python_version(), "NumPy", numpy.__version__)'
python -m roipool_native check
# A free-threaded Python warns if an import turns its GIL back on.
python -W error "$checkout/wheels/frame_to_objects.py"
python "$checkout/docs/write_api.py" --check

pip install -q --no-compile --prefer-binary pillow
python "$checkout/examples/coins.py" coins.png | tee coins.txt
grep -qw '24 coins' coins.txt

if $suite; then
    pip install -q --no-compile -r "$checkout/requirements/test.txt"
    python -m pytest -q -p no:cacheprovider -m 'not exhaustive' "$checkout/tests"
fi
