# ./dev gpu-bundle [VERSION]: build/gpu-bundle, which can be copied to a machine with a GPU, NumPy,
# PyTorch and that version of Python, where `python3 measure.py` checks and times the examples.
# ./dev sources this file.

version=${1:-3.12}
bundle=$root/build/gpu-bundle
"$root/dev" wheel "$version"
rm -rf "$bundle"
mkdir -p "$bundle/examples"
# The wheel holds every library that it needs, so it runs where it is unpacked.
wheels=("$root"/dist/shapesat-*-cp"${version/./}"-*manylinux*.whl)
"$python" -m zipfile -e "${wheels[-1]}" "$bundle"
chmod +x "$bundle/shapesat/shapesat"
cp "$root"/docs/examples/*.shape "$bundle/examples"
cp "$root/tests/gpu/measure.py" "$bundle"
say "$bundle holds $(du -sm "$bundle" | cut -f1) MiB"
