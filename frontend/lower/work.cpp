#include "frontend/lower/work.h"

#include <algorithm>

#include "frontend/limits.h"
#include "frontend/tensor/operators.h"

namespace shapesat::frontend {
namespace {

std::vector<TermId> sizes_and_bounds(const Program& program) {
  std::vector<TermId> roots;
  for (const Node& node : program.nodes) {
    if (node.type.shape)
      roots.insert(roots.end(), node.type.shape->begin(), node.type.shape->end());
  }
  for_each_step(program.body, [&](const Step& step) {
    if (const auto* loop = std::get_if<Loop>(&step.action))
      roots.insert(roots.end(), {loop->start, loop->stop, loop->step});
  });
  std::erase(roots, kNoTerm);
  return roots;
}

class Estimate {
 public:
  Estimate(const Program& program, const rules::Point& point)
      : program_(program), evaluator_(program.terms, sizes_and_bounds(program)) {
    evaluator_.move_to(point);
  }

  [[nodiscard]] double elements(NodeId id) const {
    double count = 1;
    for (const TermId extent : program_.nodes[id].type.shape.value_or(Extents{}))
      count *= number(extent);
    return count;
  }

  [[nodiscard]] double operations(const Block& block) const {
    double count = 0;
    for (const Step& step : block) {
      if (const auto* id = std::get_if<NodeId>(&step.action)) {
        count += operations(*id);
      } else if (const auto* branch = std::get_if<Branch>(&step.action)) {
        count += std::max(operations(branch->when_true), operations(branch->when_false));
      } else if (const auto* loop = std::get_if<Loop>(&step.action)) {
        const double stride = number(loop->step);
        const double passes = stride == 0 ? 1 : (number(loop->stop) - number(loop->start)) / stride;
        count += std::max(passes, 0.0) * operations(loop->body);
      }
    }
    return count;
  }

 private:
  [[nodiscard]] double number(TermId id) const {
    const auto value = id == kNoTerm ? std::nullopt : evaluator_.value(id);
    return value && value->fits_int64() ? static_cast<double>(value->small) : 0;
  }

  [[nodiscard]] double operations(NodeId id) const {
    const Node& node = program_.nodes[id];
    if (node.op == TensorOp::MatMul) {
      const std::optional<Extents>& left = program_.nodes[node.operands[0]].type.shape;
      return left && !left->empty() ? elements(id) * number(left->back()) : 0;
    }
    const Pattern pattern = operator_of(node.op).pattern;
    if (pattern == Pattern::Reduce) return elements(node.operands[0]);
    return pattern == Pattern::Elementwise ? elements(id) : 0;
  }

  const Program& program_;
  rules::Evaluator evaluator_;
};

}  // namespace

bool repays_transfer(const Program& program, const Arguments& arguments,
                     const rules::Point& point) {
  const Estimate estimate(program, point);
  double bytes = 0;
  for (const auto& [name, tensor] : arguments) bytes += static_cast<double>(tensor.bytes());
  for (const Output& output : program.outputs) {
    if (output.value.tensor == kNoNode) continue;
    const Element element =
        program.nodes[output.value.tensor].type.element.value_or(Element{DType::F64});
    bytes += estimate.elements(output.value.tensor) * static_cast<double>(width(element.dtype));
  }
  return estimate.operations(program.body) >= std::max(kLeastWorkForGpu, kLeastWorkPerByte * bytes);
}

}  // namespace shapesat::frontend
