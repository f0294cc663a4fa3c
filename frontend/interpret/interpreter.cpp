#include "frontend/interpret/interpreter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "frontend/interpret/lifetimes.h"
#include "frontend/tensor/elements.h"
#include "frontend/tensor/numbers.h"
#include "frontend/tensor/operators.h"
#include "frontend/tensor/reference.h"
#include "rules/term/evaluate.h"
#include "rules/term/interval.h"

namespace shapesat::frontend {
namespace {

using backend::Tensor;
using reference::expect;
using rules::Error;

struct Datum {
  Tensor tensor;
  /// It is a Python number.
  bool weak = false;
};

template <class Number>
Tensor number(Number value, DType dtype) {
  Tensor tensor(dtype, {});
  store(tensor, 0, value);
  return tensor;
}

class Interpreter {
 public:
  Interpreter(const Program& program, const Arguments& arguments, const Observer& observer,
              const std::atomic<bool>* interrupt, std::int64_t most_passes)
      : program_(program),
        observer_(observer),
        interrupt_(interrupt),
        passes_left_(most_passes),
        point_(bind_inputs(program, arguments)),
        data_(program.nodes.size()),
        last_uses_(find_last_uses(program)) {
    for (const Probe& probe : program.probes) probes_.emplace(probe.node, &probe);
    for (const Input& input : program.inputs) {
      const auto given = arguments.find(input.name);
      if (input.value.tensor == kNoNode || given == arguments.end()) continue;
      if (given->second.gpu()) {
        throw Error({}, fmt::format("`{}` lies on a GPU, but the interpreter needs host memory",
                                    input.name));
      }
      data_[input.value.tensor] = {given->second.dense()};
    }
  }

  std::vector<Tensor> run() {
    enforce(program_, program_.checks, point_);
    run(program_.body);
    place_ = &program_.returns_at;
    std::vector<Tensor> outputs;
    for (const Output& output : program_.outputs) {
      if (!output.text.empty()) throw Error(*place_, "a run gives only numbers and tensors");
      outputs.push_back(fetch(output.value).tensor);
    }
    return outputs;
  }

 private:
  /// With `saturate`, a value beyond int64 becomes the nearest that is not, as a slice allows.
  std::int64_t evaluate(TermId term, bool saturate = false) {
    const rules::Term& leaf = program_.terms[term];
    if (leaf.op == rules::Op::Var) return point_[static_cast<std::size_t>(leaf.value)];
    if (arity(leaf.op) == 0) return leaf.value;
    rules::Evaluator evaluator(program_.terms, {&term, 1});
    evaluator.move_to(point_);
    if (const TermId failed = evaluator.failed_operator(term); failed != kNoTerm)
      throw Error(*place_, std::string(failure_of(program_.terms[failed].op)));
    const std::optional<rules::Value> value = evaluator.value(term);
    if (value && value->fits_int64()) return value->small;
    if (!value || !saturate) throw Error(*place_, "a value here does not fit int64");
    return value->digits[0] == '-' ? rules::kInt64Min : rules::kInt64Max;
  }

  Datum fetch(const Slot& slot) {
    if (slot.scalar != kNoTerm) {
      const bool is_bool = program_.terms[slot.scalar].is_bool;
      return {number(evaluate(slot.scalar), is_bool ? DType::Bool : DType::I64), true};
    }
    const Node& node = program_.nodes[slot.tensor];
    if (node.op == TensorOp::Scalar) {
      return {fetch({node.sizes[0]}).tensor, may_be_number(node.type)};
    }
    return node.op == TensorOp::Real ? Datum{number(node.real, DType::F64), true}
                                     : data_[slot.tensor];
  }

  std::int64_t& variable(TermId id) {
    return point_[static_cast<std::size_t>(program_.terms[id].value)];
  }

  void set(const Slot& target, Datum value) {
    if (target.scalar != kNoTerm) {
      variable(target.scalar) = integer_at(value.tensor, 0);
      return;
    }
    for (auto [probe, end] = probes_.equal_range(target.tensor); probe != end; ++probe) {
      variable(probe->second->variable) = measure(*probe->second, value.tensor);
    }
    if (observer_) observer_(target.tensor, value.tensor, point_);
    data_[target.tensor] = std::move(value);
  }

  void transfer(const std::vector<Transfer>& transfers, Slot Transfer::* side) {
    std::vector<Datum> values;
    values.reserve(transfers.size());
    for (const Transfer& each : transfers) values.push_back(fetch(each.*side));
    for (std::size_t i = 0; i < values.size(); ++i) set(transfers[i].target, std::move(values[i]));
  }

  void stop_if_interrupted() const { expect(interrupt_ == nullptr || !*interrupt_, "interrupted"); }

  void run(const Block& block) {
    for (const Step& step : block) {
      stop_if_interrupted();
      place_ = &step.place;
      std::visit([&](const auto& action) { run(action); }, step.action);
      if (const auto dead = last_uses_.find(&step); dead != last_uses_.end()) {
        for (const NodeId id : dead->second) data_[id] = {};
      }
    }
  }

  void run(const rules::Check& check) { enforce(program_, {&check, 1}, point_); }

  void run(const Branch& branch) {
    const bool taken = evaluate(branch.condition) != 0;
    run(taken ? branch.when_true : branch.when_false);
    transfer(branch.transfers, taken ? &Transfer::first : &Transfer::second);
  }

  void run(const Loop& loop) {
    const auto pass = [&] {
      stop_if_interrupted();
      expect(passes_left_-- > 0, "its loops make too many passes");
      run(loop.body);
      transfer(loop.transfers, &Transfer::second);
    };
    transfer(loop.transfers, &Transfer::first);
    if (loop.counter == kNoTerm) {
      while (evaluate(loop.condition) != 0) pass();
      return;
    }
    const std::int64_t stop = evaluate(loop.stop);
    const std::int64_t step = evaluate(loop.step);
    for (rules::Wide i = evaluate(loop.start); step > 0 ? i < stop : i > stop; i += step) {
      variable(loop.counter) = static_cast<std::int64_t>(i);
      pass();
    }
  }

  void run(NodeId id) {
    const Node& node = program_.nodes[id];
    std::vector<Tensor> operands;
    std::vector<Element> elements;
    for (const NodeId operand : node.operands) {
      Datum datum = fetch({.tensor = operand});
      elements.push_back({datum.tensor.dtype(), datum.weak});
      operands.push_back(std::move(datum.tensor));
    }
    const Typing typing = operator_of(node.op).typing(node, elements);
    Tensor result;
    try {
      expect(typing.problem.empty(), typing.problem);
      result = compute({node, typing.result.dtype, elements,
                        converted(node, operands, elements, typing.computes_in)});
      if (typing.result.weak) check_python_number(node, operands, result);
    } catch (const Error& error) {
      if (error.place().source) throw;
      if (typing.result.weak) throw Error(node.place, error.message());
      std::string text = fmt::format("`{}`", operator_of(node.op).name);
      for (const Tensor& operand : operands) {
        text += &operand == operands.data() ? " on " : " and ";
        text += backend::describe(operand.dtype(), operand.shape());
      }
      throw Error(node.place, text + ": " + error.message());
    }
    set({.tensor = id}, {std::move(result), typing.result.weak});
  }

  static void check_python_number(const Node& node, const std::vector<Tensor>& operands,
                                  const Tensor& result) {
    const double a = real_at(operands.front(), 0);
    const double b = real_at(operands.back(), 0);
    expect(!fails_in_python(node, a, b, real_at(result, 0)), python_failure(node));
    const bool is_exact =
        needs_exact_integers(node.op, operands.front().dtype(), operands.back().dtype());
    for (const Tensor& operand : operands) {
      if (!is_exact || is_float(operand.dtype())) continue;
      const std::int64_t value = integer_at(operand, 0);
      expect(value >= -kLargestExactInteger && value <= kLargestExactInteger, kInexactInteger);
    }
    const bool may_wrap = node.op == TensorOp::Neg || node.op == TensorOp::Abs ||
                          (node.op >= TensorOp::Add && node.op <= TensorOp::Pow);
    if (!may_wrap || result.dtype() != DType::I64) return;
    expect(node.op == TensorOp::Mod || std::abs(reference::compute(node.op, a, b)) < 0x1p63,
           "a value here does not fit int64");
  }

  /// Conditions, indices, and what gives only a shape keep their dtypes.
  static std::vector<Tensor> converted(const Node& node, std::vector<Tensor> operands,
                                       std::span<const Element> elements, DType dtype) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (node.op == TensorOp::Where && i == 0) continue;
      if ((node.op == TensorOp::Take || node.op == TensorOp::FullLike) && i == 1) continue;
      const Tensor original = std::exchange(operands[i], convert(operands[i], dtype));
      if (elements[i] == Element{DType::I64, true} && refuses_overflow(node.op) &&
          (dtype == DType::U8 || dtype == DType::I32)) {
        expect(integer_at(original, 0) == integer_at(operands[i], 0),
               "the number must fit the dtype");
      }
    }
    return operands;
  }

  Tensor compute(reference::Call call) {
    const auto bound = [&](TermId term) {
      return term == kNoTerm ? std::nullopt : std::optional(evaluate(term, true));
    };
    for (const TermId id : call.node.sizes) call.sizes.push_back(id == kNoTerm ? 0 : evaluate(id));
    for (const Subscript& item : call.node.subscripts) {
      call.items.push_back({item.kind, bound(item.start), bound(item.stop), bound(item.step)});
    }
    return operator_of(call.node.op).reference(call);
  }

  const Program& program_;
  const Observer& observer_;
  const std::atomic<bool>* interrupt_;
  std::int64_t passes_left_;
  rules::Point point_;
  std::vector<Datum> data_;
  LastUses last_uses_;
  std::unordered_multimap<NodeId, const Probe*> probes_;
  const rules::Place* place_ = &program_.returns_at;
};

}  // namespace

std::vector<Tensor> interpret(const Program& program, const Arguments& arguments,
                              const Observer& observer, const std::atomic<bool>* interrupt,
                              std::int64_t most_passes) {
  return Interpreter(program, arguments, observer, interrupt, most_passes).run();
}

}  // namespace shapesat::frontend
