#include "frontend/program/numbers.h"

#include <algorithm>
#include <utility>

#include "frontend/program/operators.h"

namespace shapesat::frontend {
namespace {

class Search {
 public:
  explicit Search(const Program& program) : program_(program) {
    for (const Node& node : program.nodes) {
      numbers_.push_back(node.type.element && node.type.element->weak);
    }
  }

  std::vector<bool> run() && {
    do {
      visit(program_.body);
    } while (std::exchange(changed_, false));
    return std::move(numbers_);
  }

 private:
  void add(NodeId id) {
    if (numbers_[id]) return;
    numbers_[id] = true;
    changed_ = true;
  }

  /// Python's operators give a number for numbers, while NumPy's functions give an array.
  void visit(NodeId id) {
    const Node& node = program_.nodes[id];
    const Notation notation = operator_of(node.op).notation;
    const bool is_operator =
        notation == Notation::Infix || notation == Notation::Prefix || node.op == TensorOp::Abs;
    if (is_operator &&
        std::ranges::all_of(node.operands, [&](NodeId i) -> bool { return numbers_[i]; })) {
      add(id);
    }
  }

  void visit(const std::vector<Transfer>& transfers) {
    for (const auto& [target, first, second] : transfers) {
      if (target.tensor == kNoNode) continue;
      if (numbers_[first.tensor] || numbers_[second.tensor]) add(target.tensor);
    }
  }

  void visit(const Block& block) {
    for (const Step& step : block) {
      if (const auto* id = std::get_if<NodeId>(&step.action)) {
        visit(*id);
      } else if (const auto* branch = std::get_if<Branch>(&step.action)) {
        visit(branch->when_true);
        visit(branch->when_false);
        visit(branch->transfers);
      } else if (const auto* loop = std::get_if<Loop>(&step.action)) {
        visit(loop->transfers);
        visit(loop->body);
        visit(loop->transfers);
      }
    }
  }

  const Program& program_;
  std::vector<bool> numbers_;
  bool changed_ = false;
};

}  // namespace

std::vector<bool> possible_numbers(const Program& program) { return Search(program).run(); }

}  // namespace shapesat::frontend
