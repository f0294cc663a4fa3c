# ./dev gpu-bundle [FOLDER]: a folder that can be copied to a machine with a GPU, NumPy and PyTorch,
# where `python3 measure.py` checks and times the examples. ./dev sources this file.

bundle=${1:-$root/build/gpu-bundle}
if [[ -e $bundle && ! -f $bundle/measure.py ]]; then
  say "$bundle exists and is not a bundle"
  exit 1
fi
configure with-tests
build shapesat_program shapesat_time

mkdir -p "$bundle"/{bin,lib,examples,share/shapesat/rules}
cp "$root"/rules/standard/*.rules "$bundle/share/shapesat/rules"
cp "$root"/docs/examples/*.shape "$bundle/examples"
cp "$root/tests/gpu/measure.py" "$bundle"
for program in shapesat shapesat_time; do
  strip -o "$bundle/bin/$program" "$root/build/$program"
  # The C library and the C++ runtime stay the other machine's, since its CUDA libraries use them.
  ldd "$root/build/$program" |
    awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so/ { print $3 }' |
    xargs -r cp -L -t "$bundle/lib"
done
say "$bundle holds $(du -sm "$bundle" | cut -f1) MiB"
