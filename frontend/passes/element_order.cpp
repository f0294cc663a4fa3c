#include "frontend/passes/element_order.h"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace shapesat::frontend {
namespace {

constexpr std::size_t kLongestChain = 12;

/// A run of elements, and how far apart they lie in the last tensor of the chain.
struct Run {
  TermId extent;
  TermId stride;
};
/// Outermost first. An empty tensor has no order, so all extents can be taken to be positive.
using Runs = std::vector<Run>;

class Order {
 public:
  Order(Sizes& sizes, const Extents& shape) : sizes_(sizes) {
    TermId stride = sizes.integer(1);
    for (const TermId extent : std::views::reverse(shape)) {
      if (sizes.literal(extent) != 1) runs_.insert(runs_.begin(), {extent, stride});
      stride = sizes.mul(stride, extent);
    }
  }

  /// Goes from a transpose's result to its operand. False if an axis ends within a run.
  bool undo(const Node& transpose) {
    const Extents& shape = shape_of(transpose);
    std::vector<Runs> axes(shape.size());
    if (!share_out(shape, axes)) return false;
    Axes order = axes_of(transpose, shape.size());
    if (!transpose.axes) std::ranges::reverse(order);
    std::vector<Runs> before(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) before[order[axis]] = axes[axis];
    runs_.clear();
    for (const Run& run : before | std::views::join) runs_.push_back(run);
    return true;
  }

  [[nodiscard]] bool is_plain() {
    TermId stride = sizes_.integer(1);
    return std::ranges::all_of(std::views::reverse(runs_), [&](const Run& run) {
      return same(run.stride, std::exchange(stride, sizes_.mul(stride, run.extent)));
    });
  }

 private:
  bool same(TermId a, TermId b) { return sizes_.holds(sizes_.equal(a, b)); }

  /// How many of the last `factors` multiply to `whole`, or 0.
  template <class Factors>
  std::size_t count_factors(Factors&& factors, TermId whole) {
    TermId product = sizes_.integer(1);
    std::size_t count = 0;
    for (const TermId factor : std::views::reverse(std::forward<Factors>(factors))) {
      ++count;
      if (same(product = sizes_.mul(product, factor), whole)) return count;
    }
    return 0;
  }

  /// Gives each axis its runs, from the innermost. `open` is what each still lacks.
  bool share_out(Extents open, std::vector<Runs>& axes) {
    const auto give = [&](Run run) {
      axes[open.size() - 1].insert(axes[open.size() - 1].begin(), run);
    };
    while (!open.empty()) {
      const std::optional<std::int64_t> wanted = sizes_.literal(open.back());
      if (wanted == 1) {
        open.pop_back();
        continue;
      }
      if (runs_.empty()) return false;
      const std::optional<std::int64_t> length = sizes_.literal(runs_.back().extent);
      if (wanted > 0 && length > 0) {
        const std::int64_t common = std::gcd(wanted.value_or(1), length.value_or(1));
        if (common == 1 && !join_last_runs()) return false;
        if (common == 1) continue;
        const TermId part = sizes_.integer(common);
        give({part, runs_.back().stride});
        open.back() = sizes_.div(open.back(), part);
        runs_.back() = {sizes_.div(runs_.back().extent, part),
                        sizes_.mul(runs_.back().stride, part)};
        if (length == common) runs_.pop_back();
      } else if (std::size_t runs =
                     count_factors(std::views::transform(runs_, &Run::extent), open.back())) {
        for (; runs > 0; --runs, runs_.pop_back()) give(runs_.back());
        open.pop_back();
      } else if (std::size_t count = count_factors(open, runs_.back().extent)) {
        for (; count > 0; --count, open.pop_back()) {
          give({open.back(), runs_.back().stride});
          runs_.back().stride = sizes_.mul(runs_.back().stride, open.back());
        }
        runs_.pop_back();
      } else if (!join_last_runs()) {
        return false;
      }
    }
    return runs_.empty();
  }

  bool join_last_runs() {
    if (runs_.size() < 2) return false;
    const Run inner = runs_.back();
    runs_.pop_back();
    if (!same(runs_.back().stride, sizes_.mul(inner.stride, inner.extent))) return false;
    runs_.back() = {sizes_.mul(runs_.back().extent, inner.extent), inner.stride};
    return true;
  }

  Sizes& sizes_;
  Runs runs_;
};

bool rearranges(const Node& node) {
  return (node.op == TensorOp::Reshape || node.op == TensorOp::Transpose) && node.type.shape &&
         !node.may_fail;
}

}  // namespace

NodeId earliest_in_same_order(Sizes& sizes, const Program& program, const Node& node) {
  std::vector<const Node*> transposes;
  const Node* link = &node;
  for (std::size_t length = 0; length < kLongestChain && rearranges(*link); ++length) {
    if (link->op == TensorOp::Transpose) transposes.push_back(link);
    link = &program.nodes[link->operands[0]];
  }
  NodeId earliest = kNoNode;
  if (transposes.size() < 2) return earliest;
  Order order(sizes, shape_of(node));
  for (const Node* transpose : transposes) {
    if (!order.undo(*transpose)) break;
    if (order.is_plain()) earliest = transpose->operands[0];
  }
  return earliest;
}

}  // namespace shapesat::frontend
