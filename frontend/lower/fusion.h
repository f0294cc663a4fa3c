// Builds one kernel by following the index maps of its operators back to buffers.
#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "backend/module.h"
#include "frontend/tensor/operators.h"

namespace shapesat::frontend {

/// Each throws `NotCompilable` unless both the dtype and the rank are known.
[[nodiscard]] DType known_dtype(const Node& node);
[[nodiscard]] const Extents& known_shape(const Node& node);
/// What a reduction accumulates in.
[[nodiscard]] DType total_dtype(const Node& reduction);
/// The node that has the same elements in the same order, before any reshapes.
[[nodiscard]] NodeId before_reshapes(const Program& program, NodeId node);

struct StridedBuffer {
  backend::BufferId buffer = 0;
  std::vector<TermId> strides;
};

/// Where a kernel reads what it does not compute itself.
class Buffers {
 public:
  Buffers() = default;
  Buffers(const Buffers&) = delete;
  Buffers(Buffers&&) = delete;
  Buffers& operator=(const Buffers&) = delete;
  Buffers& operator=(Buffers&&) = delete;
  virtual ~Buffers() = default;

  /// The buffer with a node's elements in row-major order, if it has one or cannot be fused.
  [[nodiscard]] virtual std::optional<backend::BufferId> stored(NodeId id) = 0;
  /// Null unless the node is an input that is not dense.
  [[nodiscard]] virtual const StridedBuffer* strided(NodeId id) const = 0;
  /// The totals of a reduction, in `total_dtype`, before a mean divides them.
  [[nodiscard]] virtual backend::BufferId totals(NodeId id) = 0;
};

class Fusion {
 public:
  using Index = std::vector<TermId>;

  /// Starts a kernel with a point for each element of `shape`. What it does not compute itself
  /// comes from `buffers`, whose steps then precede it.
  Fusion(const Program& program, rules::Terms& terms, Buffers& buffers, const Extents& shape);

  [[nodiscard]] const Index& point() const { return point_; }
  [[nodiscard]] backend::Kernel& kernel() { return kernel_; }

  /// The element of `node` at `index`, which must be in range where `guard` is true.
  backend::ValueId element(NodeId node, const Index& index, TermId guard = kNoTerm);
  /// The total of `reduction` at `point`.
  backend::ValueId total(NodeId reduction);
  /// What read number `k` of `node` gives at `point`.
  backend::ValueId operand(const Node& node, std::size_t k);

  backend::ValueId cast(backend::ValueId value, DType dtype);
  backend::ValueId number(TermId term);
  /// The result has the dtype of the last operand, unless it compares.
  backend::ValueId apply(backend::Operation operation, std::vector<backend::ValueId> operands);

 private:
  backend::ValueId compute(NodeId id, const Index& index, TermId guard);
  backend::ValueId load(backend::BufferId buffer, DType dtype, const Index& index,
                        const Extents& shape, TermId guard);
  backend::ValueId source(const Node& node, const Index& index);
  backend::ValueId move(const Node& node, std::span<const Read> reads, TermId guard);
  backend::ValueId elementwise(const Node& node, const Index& index, TermId guard);
  backend::ValueId gather(const Node& node, const Index& index, TermId guard);
  backend::ValueId reduction(NodeId id, const Index& index, TermId guard);
  backend::ValueId reduce(const Node& node, const Index& index);
  [[nodiscard]] bool shares_row(const Node& node, const Index& index, TermId guard) const;
  std::vector<Read> reads(const Node& node, const Index& index, const Index& inner = {});
  /// The index over these extents: 0 where the extent is 1, and else the variable of a new loop.
  Index add_loops(const Extents& extents, std::vector<backend::Loop>& loops);

  const Program* program_;
  rules::Terms* terms_;
  Buffers* buffers_;
  Arithmetic math_;
  backend::Kernel kernel_;
  Index point_;
  /// The loops that pick a row. A reduction with one total for each row is computed in the kernel.
  Index row_;
  std::map<std::tuple<NodeId, Index, TermId>, backend::ValueId> elements_;
  /// The variable that a value sets as an index along an axis of some extent.
  std::map<std::pair<backend::ValueId, TermId>, TermId> lookups_;
};

}  // namespace shapesat::frontend
