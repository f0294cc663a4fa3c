# ./dev wheel [VERSION]: a manylinux wheel in dist/, for that version of Python. ./dev sources this
# file. All versions share one build folder, so another compiles only the binding again.

version=${1:-3.11}
recipe=$root/frontend/python/manylinux
work=$root/build-wheel
tools=$work/tools
interpreter=$work/python-$version
# The makers' build of the Z3 that the tests run on. Budgets count its steps, so results depend on it.
z3_version=4.8.12.0

if [[ ! $version =~ ^3\.[0-9]+$ ]]; then
  say "expected a version of Python, such as 3.13, but got $version"
  exit 2
fi
if ! command -v micromamba >/dev/null; then
  say "the wheel's compiler and libraries come from conda-forge: install micromamba, then try again"
  exit 1
fi

# create FOLDER ARGS: an environment of conda-forge's packages.
create() {
  say "installing ${1#"$root"/} from conda-forge"
  rm -rf "$1"
  micromamba create -q -y --override-channels -c conda-forge -p "$@" </dev/null >&2
}

# copy_licenses PACKAGES. An environment leaves them behind in micromamba's cache.
copy_licenses() {
  local package unpacked
  mkdir "$tools/licenses"
  cp -r "$tools/share/licenses/libstdc++" "$tools/licenses"
  for package; do
    unpacked=$("$python" -c 'import json, sys; print(json.load(sys.stdin)["extracted_package_dir"])' \
      <"$tools/conda-meta/$package"-[0-9]*.json)
    cp -r "$unpacked/info/licenses" "$tools/licenses/$package"
  done
}

need_packages python3-venv
need_python_packages auditwheel
if ! cmp -s "$recipe/environment.yml" "$tools/environment.yml"; then
  create "$tools" -f "$recipe/environment.yml"
  copy_licenses boost-cpp cli11 fmt icu libedit ncurses nlohmann_json
  cp "$recipe/environment.yml" "$tools"
fi
[[ -x $interpreter/bin/pip ]] || create "$interpreter" "python=$version" pip
z3=$work/z3-$z3_version
[[ -d $z3 ]] || "$python" -m pip install -q --disable-pip-version-check --only-binary :all: \
  --target "$z3" "z3-solver==$z3_version" </dev/null >&2

export PATH=$tools/bin:$PATH
rm -rf "$work/linked"
CXX=x86_64-conda-linux-gnu-g++ CMAKE_BUILD_PARALLEL_LEVEL=$jobs \
  "$interpreter/bin/python" -m pip wheel -v --no-deps -w "$work/linked" "$root" \
  -C build-dir="$work/cmake" -C cmake.define.CMAKE_PREFIX_PATH="$tools;$z3/z3" \
  -C cmake.define.SHAPESAT_INSTALL=OFF -C cmake.define.SHAPESAT_MANYLINUX=ON \
  -C cmake.define.SHAPESAT_WHEEL_LICENSES="$tools/licenses" </dev/null >&2
"$python" -m auditwheel repair --strip --plat manylinux_2_28_x86_64 \
  --ldpaths "$z3/z3/lib:$tools/lib" -w "$root/dist" "$work"/linked/*.whl
