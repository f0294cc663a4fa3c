# ./dev gpu-bundle [VERSION]: build/gpu-bundle, which can be copied to a machine with a GPU, NumPy,
# PyTorch and that version of Python, where `python3 measure.py` checks and times the examples.
# ./dev sources this file.

version=${1:-3.12}
bundle=$root/build/gpu-bundle
"$root/dev" wheel "$version"
rm -rf "$bundle"
mkdir -p "$bundle/examples"
# It stays packed, as that is under half the size to copy.
wheels=("$root"/dist/shapesat-*-cp"${version/./}"-*manylinux*.whl)
cp "${wheels[-1]}" "$bundle"
cp "$root"/docs/examples/*.shape "$bundle/examples"
cp "$root/tests/gpu/measure.py" "$bundle"
say "$bundle holds $(du -sm "$bundle" | cut -f1) MiB"
