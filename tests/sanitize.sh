# ./dev sanitize
cd "$root"
export SHAPESAT_SANITIZED=1 SHAPESAT_CASES=${SHAPESAT_CASES:-1000}
# A finding must not pass for the exit code of wrong input. An allocation that is too large fails
# as it does in other builds, and the program reports it.
export ASAN_OPTIONS=exitcode=66:allocator_may_return_null=1:malloc_context_size=8
export LSAN_OPTIONS=suppressions=$root/tests/leaks.supp:print_suppressions=0
export UBSAN_OPTIONS=exitcode=66:print_stacktrace=1

run_pytest() {
  SHAPESAT=$root/build-sanitize/shapesat "$python" -m pytest -q -n "$jobs" -m 'not unsanitized' "$@"
}

build_instrumented sanitize
# The tensor campaign emits code with the default build.
build
ctest --preset sanitize -j "$jobs"
run_pytest tests/e2e
# Python is not instrumented, so it has to be given the runtime; and it frees little at exit.
runtime=$("clang++-$llvm" -print-file-name="libclang_rt.asan-$(uname -m).so")
LD_PRELOAD="$runtime libstdc++.so.6" ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 \
  run_pytest tests/python
