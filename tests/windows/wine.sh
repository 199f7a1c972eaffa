#!/usr/bin/env bash
# Run loop.py with a real Windows Python under Wine, on Debian or Ubuntu. Arguments go to pytest.
# What it sets up is kept in $WINE_WORK, so that a second run is quick.
set -euo pipefail
cd "$(dirname "$0")/../.."
work="${WINE_WORK:-${XDG_CACHE_HOME:-$HOME/.cache}/grader-wine}"
clone="$work/课程 clone"
mkdir -p "$clone" "$work/bin"

linker=x86_64-w64-mingw32-ld
if ! command -v wine >/dev/null || ! command -v $linker >/dev/null; then
    sudo=""
    [ "$(id -u)" = 0 ] || sudo=sudo
    $sudo apt-get update -qq
    $sudo apt-get install -y -qq --no-install-recommends wine wine64 binutils-mingw-w64-x86-64 >/dev/null
fi
if [ ! -e "$work/python/python.exe" ]; then
    command -v micromamba >/dev/null || { echo "Install micromamba: it fetches Windows Python."; exit 1; }
    rm -rf "$work/python"
    CONDA_OVERRIDE_WIN=10 micromamba create -q -y -p "$work/python" -c conda-forge \
        --platform win-64 python=3.11 # Later ones call functions that Wine 8 lacks.
fi
# Libraries written in Rust ask for random bytes by a name that Wine 8 lacks.
printf 'LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$work/random.def"
$linker --dll -e 0 -o "$work/python/bcryptprimitives.dll" "$work/random.def"

export WINEPREFIX="$work/prefix" WINEDEBUG=-all WINEDLLOVERRIDES="mscoree=;mshtml="
export WINEPATH="Z:$work/python;Z:$work/python/Library/bin;Z:$work/bin" LC_ALL=C.UTF-8
# Windows Python cannot start on the terminal or the files that Wine passes on, but can on pipes.
windows() { : | wine "$@" 2>&1 | cat; }
# In the registry, as a worker gets no variables. numpy needs conda's C runtime in place of Wine's,
# and a crash must end its process, not wait for a debugger.
windows reg add 'HKCU\Software\Wine\DllOverrides' /f /v ucrtbase /d native,builtin >/dev/null
windows reg add 'HKCU\Software\Wine\DllOverrides' /f /v winedbg.exe /d disabled >/dev/null

find "$clone" -mindepth 1 -maxdepth 1 ! -name my-work -exec rm -rf {} +
rm -rf "$clone"/my-work/ps*
git ls-files -z --cached --others --exclude-standard | tar -c --null -T - --ignore-failed-read |
    tar -x -m -C "$clone"
cd "$clone"
windows "$work/python/python.exe" learn.py --no-open
windows my-work/.venv/Scripts/python.exe tests/windows/git_bridge.py --install "Z:$work/bin"
# If a test ends a process just as that starts another, Wine leaves the new one holding the pipe.
: | (
    trap 'wineserver -k || true' EXIT
    wine my-work/.venv/Scripts/python.exe -P -m pytest -q -p no:cacheprovider \
        --basetemp "Z:$work/tmp" tests/windows/loop.py "$@"
) 2>&1 | cat
