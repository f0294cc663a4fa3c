// The kernel form: a nest of loops whose body computes one element of each result.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "backend/expr.h"
#include "backend/tensor.h"

namespace shapesat::backend {

/// An index into `Module::buffers`.
using BufferId = std::uint32_t;
/// An index into `Kernel::values`. Operands come before their users.
using ValueId = std::uint32_t;
inline constexpr ValueId kNoValue = ~ValueId{0};

/// `index` is a variable that runs from 0 to just below `extent`.
struct Loop {
  TermId index = kNoTerm;
  TermId extent = kNoTerm;

  friend auto operator<=>(const Loop&, const Loop&) = default;
};

/// NumPy's operations on elements. Operands have the dtype of the result, except those of `Cast`,
/// of the comparisons, and the condition that `Select` takes first. Integers wrap.
enum class Operation : std::uint8_t {
  /// `integer` or `real`, by the dtype.
  Constant,
  /// The value of `term`, as an `i64` or a `bool`.
  Term,
  /// `buffer[term]` where `guard` is true, and 0 elsewhere without touching memory.
  Load,
  /// Sets the variable of `loops[0]` to its `i64` operand, counted from the end if negative, and
  /// clamped to the loop's range. This is how an index comes from data.
  Lookup,
  /// Its operand over all of `loops`, folded with `combine`. Never a short float. A `Reduce` inside
  /// that operand does not depend on these loops.
  Reduce,
  /// Calls formula number `integer` on its `i64` operands and gives the failure that it met, or 0.
  Call,
  /// Output number `integer` of the `Call` that is its operand.
  Result,
  // clang-format off
  Cast, Select,
  Neg, Abs, Invert, Exp, Log, Sqrt, Tanh,
  Add, Sub, Mul, Div, FloorDiv, Mod, Pow, Min, Max, And, Or, Xor,
  Lt, Le, Gt, Ge, Eq, Ne,
  // clang-format on
};

struct Value {
  Operation operation = Operation::Constant;
  DType dtype = DType::F32;
  std::vector<ValueId> operands{};
  TermId term = kNoTerm;
  TermId guard = kNoTerm;
  BufferId buffer = 0;
  std::int64_t integer = 0;
  double real = 0;
  /// `Add`, `Min` or `Max`.
  Operation combine = Operation::Add;
  std::vector<Loop> loops{};
};

/// The buffer gets one element for each point of the loops, in row-major order.
struct Store {
  BufferId buffer = 0;
  ValueId value = kNoValue;
};

/// The points are independent, and no buffer is both loaded and stored. Values are evaluated
/// eagerly, so only a load's guard protects it.
struct Kernel {
  /// Outermost first. No extent depends on another loop.
  std::vector<Loop> loops;
  std::vector<Value> values;
  std::vector<Store> stores;
  /// An `i32`: the `FailureId` that a point has met, or 0. `kNoValue` if none can.
  ValueId failure = kNoValue;

  ValueId add(Value value);
  /// Adds a `Load`. As in NumPy, any byte but 0 is a true `Bool`.
  ValueId load(BufferId buffer, DType dtype, TermId offset, TermId guard);

  /// The stored values and `failure`.
  [[nodiscard]] std::vector<ValueId> results() const;
  /// The offsets, guards and other terms of the values, without the loops' extents.
  [[nodiscard]] std::vector<TermId> index_terms() const;
  /// Replaces each of `index_terms`, in that order.
  void map_terms(const std::function<TermId(TermId)>& change);
  [[nodiscard]] std::vector<ValueId> find_all(Operation operation) const;
  /// Keeps one of each set of equal values, and numbers the values anew. `are_equal` is asked about
  /// the terms of two loads from one buffer, if they are not the same.
  void merge_equal_values(const std::function<bool(TermId, TermId)>& are_equal = {});
};

[[nodiscard]] std::vector<TermId> extents(std::span<const Loop> loops);
[[nodiscard]] std::vector<TermId> indices(std::span<const Loop> loops);

/// The position of `index` among the points of `shape`, in row-major order.
[[nodiscard]] Expr flatten(Terms& terms, std::span<const TermId> index,
                           std::span<const TermId> shape);
/// The inverse of `flatten`.
[[nodiscard]] std::vector<TermId> unflatten(Terms& terms, TermId position,
                                            std::span<const TermId> shape);

}  // namespace shapesat::backend
