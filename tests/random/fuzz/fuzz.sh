# ./dev fuzz READER [SECONDS [LIBFUZZER_FLAGS]]. The inputs that it learns from, and any finding,
# stay in build-fuzz/runs/READER/.
reader=${1:-}
if [[ ! -f $root/tests/random/fuzz/$reader.cpp ]]; then
  say "name a reader: program, rules or npy"
  exit 2
fi
build_instrumented fuzz "fuzz_$reader"
folder=$root/build-fuzz/runs/$reader
mkdir -p "$folder"
"$python" "$root/tests/random/fuzz/seeds.py" "$reader" "$folder/corpus" >"$folder/dictionary"
exec "$root/build-fuzz/fuzz_$reader" "$folder/corpus" -dict="$folder/dictionary" \
  -artifact_prefix="$folder/" -max_total_time="${2:-600}" -max_len=2000 -timeout=60 \
  -mutate_depth=2 -len_control=50 -rss_limit_mb=3000 -print_final_stats=1 "${@:3}"
