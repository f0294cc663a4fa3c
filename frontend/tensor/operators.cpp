#include "frontend/tensor/operators.h"

#include <algorithm>
#include <array>

namespace shapesat::frontend {

const TensorOperator& operator_of(TensorOp op) {
  static const auto table = [] {
    std::array<TensorOperator, static_cast<std::size_t>(TensorOp::MatMul) + 1> all{};
    for (const auto& family :
         {source_operators(), indexing_operators(), reshaping_operators(), joining_operators(),
          elementwise_operators(), reduction_operators()}) {
      for (const TensorOperator& entry : family) all[static_cast<std::size_t>(entry.op)] = entry;
    }
    return all;
  }();
  return table[static_cast<std::size_t>(op)];
}

Typing like_first(const Node& /*node*/, Elements operands) { return typed(operands[0].dtype); }

Typing like_all(const Node& /*node*/, Elements operands) {
  std::vector<Element> strong;
  for (const Element& operand : operands) strong.push_back({operand.dtype});
  return typed(promote(strong).dtype);
}

Extents stretch(Arithmetic& math, View index, View to, View from) {
  Extents result;
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    const std::size_t outer = to.size() - from.size() + axis;
    const bool same = from[axis] == to[outer] && !math.literal(from[axis]);
    result.push_back(same ? index[outer]
                          : math.choose(math.compare(from[axis], rules::Op::Eq, 1), math.integer(0),
                                        index[outer]));
  }
  return result;
}

Printed function_text(const Speller& speller) {
  Words arguments = speller.operands();
  const TensorOp op = speller.node.op;
  const bool takes_shape = op == TensorOp::BroadcastTo || op == TensorOp::SpecifyShape;
  if (takes_shape) arguments.push_back(as_tuple(speller.sizes()));
  return call_text(speller.name, speller.with_axes(arguments));
}

Reads fill_reads(Arithmetic& math, const Site& site) {
  return {{site.node.operands[0],
           stretch(math, site.index, shape_of(site.node), site.operand_shape())}};
}

bool refuses_overflow(TensorOp op) {
  return op == TensorOp::Full || op == TensorOp::FullLike ||
         (op >= TensorOp::Add && op <= TensorOp::Minimum && op != TensorOp::TrueDiv);
}

Extents inner_extents(const Program& program, const Node& node) {
  const Pattern pattern = operator_of(node.op).pattern;
  if (pattern != Pattern::Reduce && pattern != Pattern::Gather) return {};
  const Extents& shape = shape_of(program.nodes[node.operands[0]]);
  if (node.op == TensorOp::MatMul) return {shape.back()};
  Axes axes = axes_of(node, shape.size());
  std::ranges::sort(axes);
  Extents extents;
  for (const std::size_t axis : axes) extents.push_back(shape[axis]);
  return extents;
}

}  // namespace shapesat::frontend
