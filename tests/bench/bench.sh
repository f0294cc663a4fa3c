# `./dev bench`: installs and builds the peers that it can, then runs side_by_side.py.
# shellcheck shell=bash disable=SC2154

# build_halide_peer NAME FLAGS...: the driver for one Halide, as build/peers/NAME.
build_halide_peer() {
  local driver=$root/build/peers/$1 source=$root/tests/bench/peers/halide_peer.cpp
  [[ $driver -nt $source ]] && return 0
  say "building the driver for $1"
  mkdir -p "$root/build/peers"
  g++ -std=c++17 -O2 "$source" "${@:2}" -o "$driver"
}

debian_halide() {
  local package version
  package=$(apt-cache search --names-only '^libhalide[0-9]+-.*dev$' | sort -V | sed -n '1s/ .*//p')
  [[ -n $package ]] || return 1
  version=${package#libhalide}
  version=${version%%-*}
  need_packages "$package" &&
    build_halide_peer halide "-I/usr/include/halide$version" "-lHalide$version"
}

pypi_halide() {
  local folder library
  optional_python_package halide || return 1
  folder=$("$python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/halide
  library=$(find "$folder" -name libHalide.so -print -quit)
  build_halide_peer halide-pypi "-I$folder/include" "$library" "-Wl,-rpath,${library%/*}"
}

# Fails where there is no wheel for this machine.
optional_python_package() {
  "$python" -m pip install -q --disable-pip-version-check --only-binary :all: "$1" </dev/null >&2
}

configure with-tests
need_packages time
need_python_packages z3-solver sympy matplotlib
build shapesat_program shapesat_bench
debian_halide || say "going on without Debian's Halide"
pypi_halide || say "going on without PyPI's Halide"
for package in egglog apache-tvm tinygrad; do
  optional_python_package "$package" || say "going on without $package"
done
exec "$python" "$root/tests/bench/side_by_side.py" "$@"
