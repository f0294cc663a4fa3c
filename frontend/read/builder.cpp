#include "frontend/read/builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "frontend/limits.h"
#include "frontend/passes/clean_up.h"
#include "frontend/tensor/elements.h"
#include "frontend/tensor/numbers.h"
#include "frontend/tensor/operators.h"
#include "rules/text/printer.h"

namespace shapesat::frontend {
namespace {

using rules::Op;

/// Drops the `#12` that sets apart the variables of one name.
std::string without_serials(std::string text) {
  for (std::size_t at = text.find('#'); at != std::string::npos; at = text.find('#', at)) {
    text.erase(at, text.find_first_not_of("0123456789", at + 1) - at);
  }
  return text;
}

bool has_extent(const Node& node, TermId extent) {
  return node.type.shape && std::ranges::count(*node.type.shape, extent) > 0;
}

/// Says which tensor first had `extent`, following it back from one of `operands`.
std::string origin(const Program& program, std::vector<NodeId> operands, TermId extent) {
  const Node* source = nullptr;
  while (true) {
    const auto earlier = std::ranges::find_if(
        operands, [&](NodeId operand) { return has_extent(program.nodes[operand], extent); });
    if (earlier == operands.end()) break;
    source = &program.nodes[*earlier];
    operands = source->operands;
  }
  const std::string text = without_serials(to_line(program.terms, extent, kShownOperators));
  if (source == nullptr) return text + " arises here";
  const bool is_target = source->op == TensorOp::Input || source->op == TensorOp::Joined;
  return fmt::format("{} comes from `{}` at {}", text,
                     is_target ? source->name : operator_of(source->op).name,
                     to_string(source->place));
}

/// The body of `definition`, folded as it is copied. Most of a slice's arithmetic is in arms that a
/// literal step rules out, and those are never built.
TermId expand(Arithmetic& math, const rules::Definition& definition,
              std::span<const TermId> arguments) {
  std::vector<TermId> copies(definition.terms.count(), kNoTerm);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    copies[definition.terms.variables()[i].term] = math.fold(arguments[i]);
  }
  for (std::vector<TermId> pending{definition.body}; copies[definition.body] == kNoTerm;) {
    const TermId id = pending.back();
    const rules::Term& term = definition.terms[id];
    std::span<const TermId> needed = term.operands();
    if (term.op == Op::If && copies[needed[0]] != kNoTerm) {
      const std::optional<std::int64_t> known = math.literal(copies[needed[0]]);
      if (known) needed = needed.subspan(*known != 0 ? 1 : 2, 1);
    }
    const auto missing = std::ranges::find(needed, kNoTerm, [&](TermId i) { return copies[i]; });
    if (missing != needed.end()) {
      pending.push_back(*missing);
      continue;
    }
    pending.pop_back();
    const auto operand = [&](std::size_t i) {
      return i < needed.size() ? copies[needed[i]] : kNoTerm;
    };
    if (needed.empty()) {
      copies[id] = term.is_bool ? math.boolean(term.value != 0) : math.integer(term.value);
    } else {
      const bool is_chosen = needed.size() < arity(term.op);
      copies[id] = is_chosen ? operand(0) : math.apply(term.op, operand(0), operand(1), operand(2));
    }
  }
  return copies[definition.body];
}

}  // namespace

Builder::Builder(Program& program, const rules::Simplifier& simplifier,
                 const rules::RuleSet& definitions, std::string pytorch_spelling)
    : Sizes(program.terms, simplifier.options().explain ? &program.early_work : nullptr),
      program_(program),
      rules_(definitions),
      pytorch_spelling_(std::move(pytorch_spelling)),
      scope_(program, *this, simplifier) {}

void Builder::blame(rules::Place place, std::string_view name) {
  place_ = std::move(place);
  subject_ = name;
  operands_.clear();
}

void Builder::warn(const rules::Place& place, std::string_view message) {
  const auto is_same = [&](const rules::Error& warning) {
    return warning.place().source == place.source && warning.place().offset == place.offset;
  };
  std::vector<rules::Error>& warnings = program_.warnings;
  if (warnings.size() >= kMaxWarnings || std::ranges::any_of(warnings, is_same)) return;
  warnings.emplace_back(place, fmt::format("warning: {}", message));
}

void Builder::spend(std::size_t steps, const std::shared_ptr<const rules::Source>& source,
                    std::size_t offset) {
  spent_ += steps;
  if (spent_ + kStepsPerTerm * terms().count() + kStepsPerNode * program_.nodes.size() > allowed_) {
    throw rules::Error({source, offset},
                       fmt::format("with its loops, tuples and `def`s written out, the "
                                   "program grows beyond the limit of {} steps here",
                                   allowed_));
  }
}

std::string Builder::describe(const Problem& problem) const {
  std::string text = subject_.empty() ? "" : fmt::format("`{}`", subject_);
  for (std::size_t i = 0; i < std::min(operands_.size(), kShownOperands); ++i) {
    const char* const separator = i + 1 == operands_.size() ? " and " : ", ";
    text += (i == 0 ? " on " : separator) + to_string((*this)[operands_[i]].type, terms());
  }
  if (operands_.size() > kShownOperands) text += ", ...";
  return fmt::format("{}{}{}", without_serials(text), text.empty() ? "" : ": ", problem.text);
}

void Builder::refuse(const Problem& problem) {
  std::string text = describe(problem);
  if (problem.first != kNoTerm) text += "; " + origin(program_, operands_, problem.first);
  if (problem.second != kNoTerm) {
    text += ", and " + origin(program_, {operands_.rbegin(), operands_.rend()}, problem.second);
  }
  spend(text.size() / kMessageBytesPerStep);
  throw CertainFailure(place_, text);
}

void Builder::require(TermId claim, const Problem& problem) {
  claim = fold(claim);
  const std::optional<bool> verdict = scope_.decide(claim);
  if (verdict == false) refuse(problem);
  if (verdict) return;
  std::string message = describe(problem);
  spend(message.size() / kMessageBytesPerStep);
  scope_.check({rules::Check::Kind::Require, claim, place_, std::move(message)});
}

TermId Builder::call(std::string_view name, std::initializer_list<TermId> arguments) {
  const rules::Definition* definition = rules_.find_definition(name);
  if (definition == nullptr || definition->terms.variables().size() != arguments.size()) {
    throw rules::Error(place_, fmt::format("this needs the `def {}` of slices.rules", name));
  }
  return expand(*this, *definition, arguments);
}

/// An unknown dtype is tried as each that it could be.
void Builder::infer_element(Node& node) {
  using enum DType;
  // clang-format off
  static constexpr auto kGuesses = std::to_array<Element>(
      {{Bool, true}, {I64, true}, {F64, true}, {Bool}, {U8}, {I32}, {I64}, {F16}, {BF16},
       {F32}, {F64}});
  // clang-format on
  std::optional<Typing> agreed;
  bool agree = true;
  bool may_be_weak = false;
  std::string_view problem;
  for (const Element& guess : kGuesses) {
    std::vector<Element> elements;
    bool guessed = false;
    for (const NodeId operand : node.operands) {
      const TensorType& type = (*this)[operand].type;
      guessed |= !type.element;
      elements.push_back(
          type.element.value_or(Element{guess.dtype, guess.weak && may_be_number(type)}));
    }
    const Typing typing = operator_of(node.op).typing(node, elements);
    if (!typing.problem.empty()) problem = typing.problem;
    if (typing.problem.empty()) {
      agree &= !agreed || agreed->result == typing.result;
      may_be_weak |= typing.result.weak;
      agreed = typing;
    }
    if (!guessed) break;
  }
  if (!agreed) refuse({problem});
  node.may_fail |= !problem.empty();
  node.computes_in = agreed->computes_in;
  node.type.element = agree ? std::optional(agreed->result) : std::nullopt;
  node.type.is_number_on_some_path = !agree && may_be_weak;
}

void Builder::check_promotion(TensorOp op, std::span<const NodeId> operands, DType found) {
  const bool joins = op == TensorOp::Concatenate || op == TensorOp::Stack;
  const bool computes = op >= TensorOp::Exp && op <= TensorOp::Minimum;
  if (!is_pytorch() || (!joins && !computes && op != TensorOp::Where)) return;
  std::vector<Element> with_axes;
  std::vector<Element> without_axes;
  bool has_tensor = false;
  for (const NodeId id : operands.subspan(op == TensorOp::Where ? 1 : 0)) {
    const TensorType& type = (*this)[id].type;
    if (!type.element || !type.shape) return;
    has_tensor |= !type.element->weak;
    (type.shape->empty() ? without_axes : with_axes).push_back(*type.element);
  }
  DType theirs = promote_as_pytorch(with_axes, without_axes);
  if (is_float(found) && !is_float(theirs)) theirs = DType::F32;
  if (!has_tensor || theirs == found) return;
  throw rules::Error(
      place_,
      describe({fmt::format("PyTorch gives {0} and NumPy {1}, and {2} is PyTorch's; convert "
                            "the operands first, with `.to({0})` or `.to({1})`",
                            name(theirs), name(found), pytorch_spelling_)}));
}

/// Makes the checks that Python numbers among the operands call for.
void Builder::check_numbers(Node& node) {
  check_python_arithmetic(*this, program_, node);
  if (is_pytorch() && node.type.element && !node.type.element->weak) {
    check_promotion(node.op, node.operands, node.type.element->dtype);
    const bool floors = node.op == TensorOp::FloorDiv || node.op == TensorOp::Mod;
    if (floors && !is_float(node.computes_in) && (*this)[node.operands[1]].op == TensorOp::Scalar) {
      require(terms().as_condition((*this)[node.operands[1]].sizes[0]), {"division by zero"});
    }
  }
  if (!refuses_overflow(node.op)) return;
  const bool known = node.type.element.has_value();
  const DType dtype = known ? node.computes_in : DType::U8;
  for (const NodeId id : node.operands) {
    const Node& operand = (*this)[id];
    if (dtype != DType::U8 && dtype != DType::I32) break;
    if (operand.op != TensorOp::Scalar || !may_be_number(operand.type)) {
      // It may turn out to be a Python integer.
      node.may_fail |= operand.type.is_number_on_some_path;
      continue;
    }
    const TermId value = operand.sizes[0];
    const auto [low, high] = integer_range(dtype);
    const TermId fits = both(compare(value, Op::Ge, low), compare(value, Op::Le, high));
    if (known) require(fits, {"the number must fit the dtype"});
    if (!known) node.may_fail |= !holds(fits);
  }
}

NodeId Builder::build(Node node) {
  const TensorOperator& entry = operator_of(node.op);
  if (subject_.empty()) subject_ = entry.name;
  operands_ = node.operands;
  std::vector<Extents> shapes;
  for (const NodeId operand : node.operands) {
    const TensorType& type = (*this)[operand].type;
    const std::optional<Device> device = meet(node.type.device, type.device);
    if (!device) refuse({"the operands must be on one device"});
    node.type.device = *device;
    if (type.shape) shapes.push_back(*type.shape);
  }
  infer_element(node);
  check_numbers(node);
  std::optional<OpenShape> open;
  if (shapes.size() < node.operands.size()) {
    open = infer_open_shape(node);
  } else if (entry.shape != nullptr) {
    node.type.shape = entry.shape(*this, node, shapes);
  }
  if (node.type.shape && node.type.shape->size() > backend::kMaxRank) {
    refuse({fmt::format("the result has more than the limit of {} axes", backend::kMaxRank)});
  }
  if (const NodeId same = scope_.folds() ? clean_up(*this, program_, node) : kNoNode;
      same != kNoNode) {
    return same;
  }
  const NodeId id = push(std::move(node), scope_.tick());
  if (open) open_shapes_.emplace(id, std::move(*open));
  scope_.emit({id, place_});
  return id;
}

NodeId Builder::push(Node node, Moment moment) {
  spend(node.operands.size() + node.sizes.size());
  const auto id = static_cast<NodeId>(program_.nodes.size());
  node.place = place_;
  std::optional<Extents>& shape = program_.nodes.emplace_back(std::move(node)).type.shape;
  moments_.push_back(moment);
  for (std::size_t axis = 0; shape && axis < shape->size(); ++axis) {
    if ((*shape)[axis] != kNoTerm) continue;
    (*shape)[axis] = variable_for({.node = id, .argument = static_cast<std::int64_t>(axis)});
  }
  return id;
}

NodeId Builder::add_target(TensorOp op, TensorType type, std::string name) {
  return push({.op = op, .name = std::move(name), .type = std::move(type)},
              op == TensorOp::Input ? 0 : scope_.tick());
}

NodeId Builder::add_scalar(TermId value, bool is_numpys) {
  const DType dtype = terms()[value].is_bool ? DType::Bool : DType::I64;
  return push({.op = TensorOp::Scalar,
               .sizes = {value},
               .type = {.element = Element{dtype, !is_numpys}, .shape = Extents{}},
               .computes_in = dtype},
              scope_.moment_of(value));
}

NodeId Builder::add_real(double value) {
  return push({.op = TensorOp::Real,
               .real = value,
               .type = {.element = Element{DType::F64, true}, .shape = Extents{}},
               .computes_in = DType::F64},
              0);
}

}  // namespace shapesat::frontend
