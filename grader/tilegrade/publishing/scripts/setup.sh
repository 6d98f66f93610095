#!/usr/bin/env bash
# Gradescope runs this once, as root, when it builds the image.
set -euo pipefail
root="${AUTOGRADER_ROOT:-/autograder}"
umask 022

# The system's Python is never replaced: Gradescope's own harness depends on it.
if ! python3 -c 'import ensurepip, ctypes; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y python3-venv libseccomp2
fi

# Students' code must be able to read this environment, so it holds nothing of the grader's.
mkdir -p "$root/environment"
chmod go+x "$root"

# Student code runs on the version that the handout states.
version=$(cat "$root/source/python-version.txt")
compares() {
    "$1" -c "import ensurepip, sys; sys.exit(not sys.version_info[:2] $2 (${version/./, }))" 2>/dev/null
}
download_python() {
    local tools="$root/source/.uv"
    python3 -m venv "$tools" &&
        "$tools/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check uv &&
        "$tools/bin/uv" python install --no-bin --install-dir "$root/environment/downloaded" "$version"
}
if compares python3 ==; then
    python=python3
elif compares "python$version" ==; then
    python="python$version"
elif download_python; then
    rm -rf "$root/source/.uv"
    chmod -R go=rX "$root/environment/downloaded"
    found=("$root"/environment/downloaded/cpython-"$version".*/bin/python3)
    python="${found[0]}"
elif compares python3 '>'; then
    echo "Python $version could not be downloaded. A newer one grades, and holds code to $version."
    python=python3
else
    echo "The assignment needs Python $version, which this image lacks and could not download." >&2
    echo "Upload the bundle again, choose a newer image, or change python in assignment.toml." >&2
    exit 1
fi

if ! "$python" -c 'import os, pwd
os.setgroups([]); os.setgid(65534); os.setuid(pwd.getpwnam("nobody").pw_uid)
os.listdir(os.path.dirname(os.__file__))' 2>/dev/null; then
    # A Python under /root, such as pyenv's, is closed to them. A copy of it opens nothing else.
    prefix=$("$python" -c 'import sys; print(sys.base_prefix)')
    program=$("$python" -c 'import sys; print("bin/python%d.%d" % sys.version_info[:2])')
    copy="$root/environment/python"
    mkdir -p "$copy"
    tar -C "$prefix" -c --exclude=site-packages --exclude=test --exclude='*.a' \
        --exclude='*.opt-?.pyc' "$program" lib | tar -C "$copy" -x --no-same-owner
    chmod -R go=rX "$copy"
    python="$copy/$program"
fi
"$python" -m venv "$root/environment"
"$root/environment/bin/python" -m pip install --no-cache-dir --disable-pip-version-check \
    --prefer-binary -r "$root/source/requirements.txt" -c "$root/source/constraints.txt"
chmod -R go-rwx "$root/source"

# A bundle that cannot grade should fail here, before any student meets it.
cd "$root/source"
"$root/environment/bin/python" -E -m tilegrade.workflows.gradescope rehearse "$root"
