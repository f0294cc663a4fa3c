// The operator table. One entry defines a tensor operator: its dtype, its shape and checks, its
// index map, its reference and its spelling. The entries and their parts are in `families/`.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "frontend/tensor/arithmetic.h"
#include "frontend/tensor/program.h"
#include "frontend/tensor/reference.h"
#include "frontend/tensor/shape_rules.h"
#include "frontend/tensor/spelling.h"

namespace shapesat::frontend {

/// How an element of the result comes from what it reads.
enum class Pattern : std::uint8_t {
  /// It reads no operand.
  Source,
  /// It is the first read whose `when` holds, converted to the result's dtype.
  Move,
  /// It is the operator applied to one read of each operand.
  Elementwise,
  /// It combines the reads at every inner index. `MatMul` sums the products of its two.
  Reduce,
  /// The second read gives a position `p`, and the run fails unless `-n <= p < n`, where `n` is
  /// the one inner extent. The element is the first read, with `p % n` as the inner index.
  Gather,
};

struct Typing {
  Element result;
  DType computes_in = DType::F32;
  /// Why the operands' dtypes are refused, if they are.
  std::string_view problem{};
};

struct Read {
  NodeId operand = kNoNode;
  /// In range wherever the result's index is, `when` holds, and no earlier `when` does.
  std::vector<TermId> index{};
  /// `kNoTerm` for always.
  TermId when = kNoTerm;
};

/// One element of a node whose rank is known, as are its operands'.
struct Site {
  const Program& program;
  const Node& node;
  /// One term for each of its axes.
  std::span<const TermId> index;
  /// One term for each of its `inner_extents`.
  std::span<const TermId> inner{};

  [[nodiscard]] const Extents& operand_shape(std::size_t i = 0) const {
    return shape_of(program.nodes[node.operands[i]]);
  }
};

using Elements = std::span<const Element>;
using Shapes = std::span<const Extents>;
using View = std::span<const TermId>;
using Reads = std::vector<Read>;

struct TensorOperator {
  TensorOp op = TensorOp::Input;
  std::string_view name;
  Pattern pattern = Pattern::Source;
  Typing (*typing)(const Node& node, Elements operands) = nullptr;
  /// Makes the checks, and gives the shape. Null if the node comes with one, or if even the rank
  /// depends on the extents.
  Extents (*shape)(Sizes& sizes, Node& node, Shapes operands) = nullptr;
  Reads (*reads)(Arithmetic& math, const Site& site) = nullptr;
  /// Each is null where the node is never computed, or never written out.
  backend::Tensor (*reference)(const reference::Call& call) = nullptr;
  rules::Printed (*text)(const Speller& speller) = nullptr;
};

[[nodiscard]] const TensorOperator& operator_of(TensorOp op);

[[nodiscard]] std::vector<TensorOperator> source_operators();
[[nodiscard]] std::vector<TensorOperator> indexing_operators();
[[nodiscard]] std::vector<TensorOperator> reshaping_operators();
[[nodiscard]] std::vector<TensorOperator> joining_operators();
[[nodiscard]] std::vector<TensorOperator> elementwise_operators();
[[nodiscard]] std::vector<TensorOperator> reduction_operators();

// Parts that several families share.

[[nodiscard]] inline Typing typed(DType dtype) { return {{dtype}, dtype}; }
[[nodiscard]] Typing like_first(const Node& node, Elements operands);
/// Promoted, once Python numbers are made arrays.
[[nodiscard]] Typing like_all(const Node& node, Elements operands);
/// Where `index`, in `to`, falls in a shape `from` that was broadcast to it.
[[nodiscard]] Extents stretch(Arithmetic& math, View index, View to, View from);
/// A call with the operands, the shape if it takes one, and the axes.
[[nodiscard]] Printed function_text(const Speller& speller);
/// The first operand alone, broadcast.
[[nodiscard]] Reads fill_reads(Arithmetic& math, const Site& site);

/// Whether the operator refuses a Python integer that its dtype cannot hold. Others wrap it.
[[nodiscard]] bool refuses_overflow(TensorOp op);

inline constexpr std::string_view kUnsignedSum =
    "NumPy sums u8 as uint64, which is no dtype here: write `x.sum(dtype=i64)`";

/// The extents that a `Reduce` or `Gather` node ranges over besides its own.
[[nodiscard]] Extents inner_extents(const Program& program, const Node& node);

/// The integer at `site` of an `Arange` or a `Scalar`, before it is converted to the node's dtype.
[[nodiscard]] TermId source_term(Arithmetic& math, const Site& site);

}  // namespace shapesat::frontend
