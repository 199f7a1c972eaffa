#!/usr/bin/env bash
# Gradescope runs this once, to build the image. Written by `grade ci gradescope`.
set -euo pipefail
root="${AUTOGRADER_ROOT:-/autograder}"

if ! python3 -c 'import ctypes, pip; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y python3-pip libseccomp2
fi

# The image's own Python may be too old. uv finds a newer one, or else downloads it.
# Python stays outside source/, which is closed to student code.
python3 -m pip install --quiet --target "$root/uv" 'uv>=0.8,<1'
export UV_PYTHON_INSTALL_DIR="$root/python" UV_NO_CACHE=1
cd "$root/source"
"$root/uv/bin/uv" venv --python 3.12 "$root/venv"
"$root/uv/bin/uv" pip install --python "$root/venv" --compile-bytecode -r requirements.txt
