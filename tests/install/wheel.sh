#!/bin/bash
# wheel.sh PYTHON [wheel|sdist|git]: installs the package into clean environments outside the
# checkout, and tests it there. PYTHON has the `test` extra.
#
# The wheel is built from the sdist by the newest Python at hand, repaired, tested on that one and
# on the oldest, and then left in dist/. $PYTHONS may list more Pythons to choose from.
set -euo pipefail
python=$(realpath --no-symlinks "$(command -v "$1")")
root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

quietly() { "$@" >log 2>&1 || { cat log && exit 1; }; }
pip_of() { "$1/bin/pip" --quiet --disable-pip-version-check "${@:2}"; }

describe='import ensurepip, sys, sysconfig
if sys.version_info >= (3, 11) and not sysconfig.get_config_var("Py_GIL_DISABLED"):
    print(sys.hexversion, sys.executable)'
for each in "$python" ${PYTHONS:-} $(compgen -c python3. | grep -x 'python3\.[0-9]*') \
    "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.*/bin/python; do
    "$each" -c "$describe" 2>/dev/null || true
done | sort -n | cut -d ' ' -f 2- >pythons
"$(head -1 pythons)" -m venv oldest
"$(tail -1 pythons)" -m venv newest

case ${2:-wheel} in
wheel)
    quietly "$python" -m build --sdist --outdir sdist "$root"
    pip_of newest wheel --no-deps --wheel-dir plain sdist/*
    PATH=$(dirname "$python"):$PATH quietly "$python" -m auditwheel repair --wheel-dir repaired plain/*
    package=$(echo repaired/*-cp311-abi3-manylinux*.whl)
    ;;
sdist) quietly "$python" -m build --sdist --outdir sdist "$root" && package=$(echo sdist/*) ;;
git) package=git+file://$root ;;
*) echo "choose wheel, sdist or git" >&2 && exit 2 ;;
esac

for each in oldest newest; do
    pip_of $each install --no-compile "$package"
    env -i PATH="$work/$each/bin" HOME="$work" python "$root/tests/install/as_installed.py"
done

# The oldest neighbours: Colab's IPython and ipywidgets, and a pytest from before its stash.
pip_of oldest install --no-compile ipython==7.34.0 ipykernel==6.17.1 ipython-genutils pytest==6.2.5 pluggy==0.13.1
pip_of oldest install --no-compile --no-deps ipywidgets==7.7.1
command -v nvcc >/dev/null || pip_of oldest install --no-compile "pycumem[compiler]"
PYTHONPATH=$root/tests PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 quietly oldest/bin/pytest -q -p no:cacheprovider -k "not cuda" \
    "$root"/tests/{api,plugin,magic/test_cumem_magic.py,notebooks/test_controls.py}
echo "With IPython 7, ipywidgets 7 and pytest 6: $(tail -1 log)"

if [[ $package == *.whl ]]; then
    install -D --mode 644 --target-directory "$root/dist" "$package"
    echo "dist/$(basename "$package") is ready."
fi
