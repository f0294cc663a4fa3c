// Exact arithmetic on sizes. The failure numbers are those of `backend/module.h`.

//: Checked outcome
// An exact int64, or why there is none: 1 for overflow, 2 for division by zero, 3 for a shift's
// count. A failure travels with the value, so one on a path that is not chosen has no effect.
struct Checked {
  i64 value;
  i32 failure;
  ANYWHERE Checked(i64 number, i32 why = 0) : value(number), failure(why) {}
};
ANYWHERE Checked outcome(Checked a, Checked b, i64 value, i32 failure = 0) {
  return {value, a.failure != 0 ? a.failure : b.failure != 0 ? b.failure : failure};
}

//: checked_add
ANYWHERE Checked checked_add(Checked a, Checked b) {
  const i64 sum = plus(a.value, b.value);
  return outcome(a, b, sum, ((a.value ^ sum) & (b.value ^ sum)) < 0);
}

//: checked_sub
ANYWHERE Checked checked_sub(Checked a, Checked b) {
  const i64 rest = minus(a.value, b.value);
  return outcome(a, b, rest, ((a.value ^ b.value) & (a.value ^ rest)) < 0);
}

//: checked_mul
ANYWHERE Checked checked_mul(Checked a, Checked b) {
  i64 low = times(a.value, b.value);
#ifdef __CUDA_ARCH__
  const bool overflows = __mul64hi(a.value, b.value) != low >> 63;
#else
  const bool overflows = __builtin_mul_overflow(a.value, b.value, &low);
#endif
  return outcome(a, b, low, overflows);
}

//: checked_div
ANYWHERE Checked checked_div(Checked a, Checked b) {
  const i64 whole = floor_div(a.value, b.value);
  return outcome(a, b, whole, b.value == 0 ? 2 : (a.value & b.value & whole) < 0);
}

//: checked_mod
ANYWHERE Checked checked_mod(Checked a, Checked b) {
  return outcome(a, b, floor_mod(a.value, b.value), b.value == 0 ? 2 : 0);
}

//: checked_trunc_div
ANYWHERE Checked checked_trunc_div(Checked a, Checked b) {
  const i64 whole = trunc_div(a.value, b.value);
  return outcome(a, b, whole, b.value == 0 ? 2 : (a.value & b.value & whole) < 0);
}

//: checked_trunc_mod
ANYWHERE Checked checked_trunc_mod(Checked a, Checked b) {
  return outcome(a, b, trunc_mod(a.value, b.value), b.value == 0 ? 2 : 0);
}

//: checked_shift_left
ANYWHERE Checked checked_shift_left(Checked a, Checked count) {
  const i64 low = shift_left(a.value, count.value);
  return outcome(a, count, low, u64(count.value) > 63 ? 3 : shift_right(low, count.value) != a.value);
}

//: checked_shift_right
ANYWHERE Checked checked_shift_right(Checked a, Checked count) {
  return outcome(a, count, shift_right(a.value, count.value), u64(count.value) > 63 ? 3 : 0);
}

//: checked_if
ANYWHERE Checked checked_if(Checked condition, Checked a, Checked b) {
  return condition.failure != 0 ? condition : condition.value != 0 ? a : b;
}
