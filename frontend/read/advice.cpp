#include "frontend/read/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace shapesat::frontend {
namespace {

/// Names, each between spaces, and what to write for them.
constexpr auto kMissing = std::to_array<std::pair<std::string_view, std::string_view>>({
    {" ceil ceil_div cdiv ", "`ceildiv(a, b)`, as no float computes a size"},
    {" floor trunc floor_divide floordiv ", "`a // b`, as no float computes a size"},
    {" round rint ", "`(2 * a + b) // (2 * b)` to round `a / b` half up; floats cannot be rounded"},
    {" print ", "`return a, b`, as a program shows what it returns"},
    {" isinstance type ", "a declaration, such as `n: dim`, or ask for `x.dtype`"},
    {" slice ", "the slice in brackets, as in `x[1:]`"},
    {" sorted ", "`min` and `max`"},
    {" add ", "`x + y`"},
    {" subtract sub ", "`x - y`"},
    {" multiply mul ", "`x * y`"},
    {" divide true_divide div ", "`x / y`, or `a // b` for sizes"},
    {" mod remainder ", "`x % y`"},
    {" pow power square ", "`x ** 2`"},
    {" negative neg ", "`-x`"},
    {" sign ", "`where(x > 0, 1, where(x < 0, -1, 0))`"},
    {" equal not_equal less less_equal greater greater_equal eq ne lt le gt ge ",
     "a comparison, such as `x < y`"},
    {" logical_and logical_or logical_not logical_xor ", "`&`, `|`, `~` or `^` on bool tensors"},
    {" dot mm bmm inner vdot tensordot einsum linear ", "`x @ y`, with `transpose` and `reshape`"},
    {" outer ", "`x[:, None] * y`"},
    {" t ", "`x.T`"},
    {" hstack vstack dstack column_stack append ", "`concatenate([x, y], axis=...)` or `stack`"},
    {" array_split chunk hsplit vsplit unbind unstack ", "`split(x, parts, axis=...)`"},
    {" flipud fliplr ", "`flip(x, axis)`"},
    {" expand expand_as broadcast_arrays ", "`broadcast_to(x, shape)`"},
    {" broadcast_shapes ", "`(x + y).shape`"},
    {" view_as reshape_as unflatten ", "`x.reshape(shape)`"},
    {" repeat repeat_interleave ",
     "`tile(x, reps)`, or for each item `take(x, arange(n * k) // k, axis)`"},
    {" narrow select ", "a slice, such as `x[:, a:b]`"},
    {" gather index_select embedding ", "`take(x, indices, axis)`"},
    {" masked_fill ", "`where(mask, value, x)`"},
    {" empty empty_like new_zeros ", "`zeros` or `zeros_like`"},
    {" rand randn randint ", "a declaration, such as `x: f32[n, 3]`, which makes an input"},
    {" Size ", "a tuple"},
    {" tensor as_tensor ", "`array`"},
    {" eye identity ", "`(arange(n)[:, None] == arange(n)).astype(f64)`"},
    {" tril triu ", "`where(arange(n)[:, None] >= arange(m), x, 0)`, or with `<=`"},
    {" linspace ", "`start + arange(n) * step`"},
    {" relu ", "`maximum(x, 0)`"},
    {" sigmoid ", "`1 / (1 + exp(-x))`"},
    {" rsqrt ", "`1 / sqrt(x)`"},
    {" softmax ", "`e = exp(x - x.max(-1, keepdims=True))`, then `e / e.sum(-1, keepdims=True)`"},
    {" var std norm ", "it out, as in `sqrt(((x - x.mean()) ** 2).mean())`"},
    {" cpu numpy tolist ", "the tensor itself"},
});

/// These are no slips, so a close name would mislead.
constexpr std::string_view kUnsupported =
    " sin cos tan sinh cosh erf log2 log10 log1p exp2 expm1 gcd lcm isqrt argmax argmin argsort "
    "sort cumsum cumprod nonzero unique diag trace median isnan ";

constexpr auto kOtherLibraries = std::to_array<std::string_view>({"torch", "jnp", "jax"});

}  // namespace

bool is_among(std::string_view name, std::string_view words) {
  return !name.empty() && words.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

std::string advice_for_function(std::string_view name) {
  for (const auto& [names, advice] : kMissing) {
    if (is_among(name, names)) return fmt::format("; write {}", advice);
  }
  return is_among(name, kUnsupported) ? "; it is not supported, so make its result an input" : "";
}

bool is_other_library(std::string_view name) {
  return std::ranges::count(kOtherLibraries, name) > 0;
}

}  // namespace shapesat::frontend
