# Sourced by the other scripts: go to the checkout, and install phreg into .venv.
cd "$(dirname "${BASH_SOURCE[0]}")/.."

use_venv() {
    [ -x .venv/bin/python ] || "${PYTHON:-python3}" -m venv .venv
    .venv/bin/python -m pip install --quiet --editable ".$1"
    PATH="$PWD/.venv/bin:$PATH"
}
