# ./dev test-torch
cd "$root"
newest=2.16.0 oldest=2.12.1
# PyTorch takes gigabytes, so it stays out of .venv, where the other tests skip without it.
folder=$root/build-torch

configure with-tests
build
if [[ ! -e $folder/has-$newest-$oldest ]]; then
  say "installing PyTorch $newest and $oldest into build-torch"
  rm -rf "$folder"
  "$python" -m venv "$folder"
  pip_install() { "$folder/bin/pip" install -q --disable-pip-version-check --no-compile "$@" >&2; }
  pip_install --no-deps --target "$folder/oldest" "torch==$oldest" &
  pip_install "torch==$newest" numpy pytest z3-solver
  wait $!
  # The two releases share their dependencies. Each looks for CUDA's libraries beside itself.
  ln -s "$folder"/lib/python*/site-packages/nvidia "$folder/oldest/nvidia"
  touch "$folder/has-$newest-$oldest"
fi

# run_pytest FOLDER ARGS. FOLDER comes first on Python's path.
run_pytest() {
  PYTHONPATH=$1 "$folder/bin/python" -c 'import torch; print("PyTorch", torch.__version__)'
  PYTHONPATH=$1 OMP_NUM_THREADS=1 "$folder/bin/python" -m pytest -q -p no:cacheprovider \
    tests/python/test_torch.py tests/python/test_torch_tensors.py "${@:2}"
}

run_pytest "$folder/oldest" "$@" >"$folder/oldest.log" 2>&1 &
status=0
run_pytest "" "$@" || status=$?
wait $! || status=$?
cat "$folder/oldest.log"
exit "$status"
