#include "frontend/interpret/bind.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "frontend/limits.h"
#include "frontend/tensor/elements.h"
#include "rules/term/evaluate.h"
#include "rules/term/interval.h"
#include "rules/text/printer.h"
#include "rules/text/term_builder.h"

namespace shapesat::frontend {
namespace {

using backend::Tensor;
using rules::Error;
using rules::Op;
using rules::Point;

std::size_t index_of(const rules::Terms& terms, TermId variable) {
  return static_cast<std::size_t>(terms[variable].value);
}

/// The input tensors and the terms that a run uses.
struct Uses {
  std::unordered_set<NodeId> tensors;
  std::unordered_set<TermId> terms;
};

Uses find_uses(const Program& program) {
  Uses uses;
  std::vector<TermId> roots;
  const auto note = [&](const Slot& slot) {
    if (slot.scalar != kNoTerm) roots.push_back(slot.scalar);
    if (slot.tensor == kNoNode || !uses.tensors.insert(slot.tensor).second) return;
    for_each_argument(program.nodes[slot.tensor], [&](TermId term) { roots.push_back(term); });
  };
  const auto note_all = [&](const std::vector<Transfer>& transfers) {
    for (const Transfer& transfer : transfers) {
      note(transfer.first);
      note(transfer.second);
    }
  };
  for (const rules::Check& check : program.checks) note({check.term});
  for (const Output& output : program.outputs) note(output.value);
  for_each_step(program.body, [&](const Step& step) {
    if (const auto* id = std::get_if<NodeId>(&step.action)) {
      note({.tensor = *id});
      for (const NodeId operand : program.nodes[*id].operands) note({.tensor = operand});
    } else if (const auto* check = std::get_if<rules::Check>(&step.action)) {
      note({check->term});
    } else if (const auto* branch = std::get_if<Branch>(&step.action)) {
      note({branch->condition});
      note_all(branch->transfers);
    } else if (const auto* loop = std::get_if<Loop>(&step.action)) {
      for (const TermId term : {loop->start, loop->stop, loop->step, loop->condition}) note({term});
      note_all(loop->transfers);
    }
  });
  for (const TermId id : program.terms.reached(roots)) uses.terms.insert(id);
  for (const Probe& probe : program.probes) {
    if (uses.terms.contains(probe.variable)) uses.tensors.insert(probe.node);
  }
  return uses;
}

class Binder {
 public:
  Binder(const Program& program, const Arguments& arguments, std::optional<int> gpu)
      : program_(program),
        terms_(program.terms),
        arguments_(arguments),
        gpu_(gpu),
        point_(terms_.variables().size()),
        known_(terms_.variables().size()) {}

  Point bind() && {
    refuse_strangers();
    const Uses uses = find_uses(program_);
    for (const Input& input : program_.inputs) {
      const auto given = arguments_.find(input.name);
      if (given != arguments_.end() && input.value.tensor != kNoNode) {
        bind_tensor(input, given->second);
      } else if (given != arguments_.end()) {
        bind_scalar(input, given->second);
      } else if (uses.tensors.contains(input.value.tensor) || input.least_rank > 0) {
        throw Error(
            input.place,
            fmt::format("`{0}` needs a value: an array, or {0}=FILE.npy on the command line",
                        input.name));
      }
    }
    while (std::erase_if(axes_, [&](const Axis& axis) { return match(axis); }) > 0) {
    }
    for (const Input& input : program_.inputs) {
      const TermId variable = input.value.scalar;
      if (variable == kNoTerm || known_[index_of(terms_, variable)]) continue;
      const auto is_open = [&](const Axis& axis) {
        return std::ranges::count(unknowns(axis.extent), variable) > 0;
      };
      if (uses.terms.contains(variable) || std::ranges::any_of(axes_, is_open)) {
        throw Error(
            input.place,
            fmt::format("`{0}` needs a value that no shape settles: pass {0}=N", input.name));
      }
    }
    if (!axes_.empty()) throw Error(axes_[0].input->place, "this shape needs another tensor's");
    std::vector<rules::Check> assumptions = program_.checks;
    std::erase_if(assumptions,
                  [](const auto& check) { return check.kind != rules::Check::Kind::Assume; });
    enforce(program_, assumptions, point_);
    return std::move(point_);
  }

 private:
  /// A declared extent, and what the given tensor has there.
  struct Axis {
    const Input* input = nullptr;
    std::size_t axis = 0;
    TermId extent = kNoTerm;
    std::int64_t found = 0;
  };

  void refuse_strangers() const {
    std::vector<std::string_view> names;
    for (const Input& input : program_.inputs) names.emplace_back(input.name);
    for (const auto& [name, value] : arguments_) {
      if (std::ranges::count(names, name) > 0) continue;
      throw Error(
          {}, fmt::format("the program has no input `{}`{}", name, rules::suggestion(name, names)));
    }
  }

  void set(TermId variable, std::int64_t value) {
    point_[index_of(terms_, variable)] = value;
    known_[index_of(terms_, variable)] = true;
  }

  void bind_scalar(const Input& input, const Tensor& given) {
    if (given.rank() != 0 || is_float(given.dtype()) || given.gpu()) {
      throw Error(input.place, fmt::format("`{}` takes an integer, but is given {}{}", input.name,
                                           backend::describe(given.dtype(), given.shape()),
                                           given.gpu() ? " on a GPU" : ""));
    }
    const std::int64_t value = integer_at(given, 0);
    const rules::Sort sort = terms_.variable_of(input.value.scalar).sort;
    if ((sort != rules::Sort::Int && value < 0) || (sort == rules::Sort::Bool && value > 1)) {
      throw Error(input.place, fmt::format("`{}` is a {}, so it cannot be {}", input.name,
                                           sort == rules::Sort::Dim ? "dim" : "bool", value));
    }
    set(input.value.scalar, value);
  }

  [[noreturn]] void refuse(const Input& input, std::string_view detail = {}) const {
    const Tensor& given = arguments_.at(input.name);
    throw Error(input.place, fmt::format("`{}` is declared {}, but is given {}{}", input.name,
                                         to_string(program_.nodes[input.value.tensor].type, terms_),
                                         backend::describe(given.dtype(), given.shape()), detail));
  }

  void bind_tensor(const Input& input, const Tensor& given) {
    const TensorType& type = program_.nodes[input.value.tensor].type;
    if ((type.element && type.element->dtype != given.dtype()) ||
        (type.shape && type.shape->size() != given.rank())) {
      refuse(input);
    }
    const Device device{gpu_ ? Device::Kind::Cuda : Device::Kind::Cpu, gpu_};
    if (!meet(type.device, device)) refuse(input, " @ " + to_string(device));
    if (given.rank() < input.least_rank) {
      refuse(input, fmt::format(", and the program needs a rank of at least {}", input.least_rank));
    }
    for (const Probe& probe : program_.probes) {
      if (probe.node == input.value.tensor) set(probe.variable, measure(probe, given, gpu_));
    }
    for (std::size_t axis = 0; type.shape && axis < given.rank(); ++axis) {
      axes_.push_back({&input, axis, (*type.shape)[axis], given.shape()[axis]});
    }
  }

  [[nodiscard]] std::vector<TermId> unknowns(TermId extent) const {
    std::vector<TermId> found = terms_.reached({&extent, 1});
    std::erase_if(
        found, [&](TermId id) { return terms_[id].op != Op::Var || known_[index_of(terms_, id)]; });
    return found;
  }

  /// Checks the axis or solves for its one unknown. False if it has to wait for others.
  bool match(const Axis& axis) {
    const std::vector<TermId> open = unknowns(axis.extent);
    if (open.size() > 1 || (open.size() == 1 && !solve(axis, open[0]))) return false;
    if (rules::evaluate(terms_, axis.extent, point_) == rules::Value{axis.found}) return true;
    const std::string values =
        open.empty() ? rules::describe(terms_, {&axis.extent, 1}, point_) : "";
    refuse(*axis.input, fmt::format(": axis {} cannot be {}{}{}", axis.axis, axis.found,
                                    values.empty() ? "" : " with ", values));
  }

  /// Bisects, as extents grow or shrink with their dims. False if several values fit, as in
  /// `b * c` where `b` is 0. What it finds is checked afterwards.
  bool solve(const Axis& axis, TermId variable) {
    const std::vector<TermId> parts = terms_.reached({&axis.extent, 1});
    if (std::ranges::any_of(parts, [&](TermId id) { return terms_[id].op >= Op::Mod; }))
      return false;
    rules::Evaluator evaluator(terms_, {&axis.extent, 1});
    const auto excess = [&](rules::Wide guess) {
      point_[index_of(terms_, variable)] = static_cast<std::int64_t>(guess);
      evaluator.move_to(point_);
      const rules::Value value = evaluator.value(axis.extent).value_or(rules::Value{0, "+"});
      if (!value.fits_int64()) return value.digits[0] == '-' ? -rules::kInfinity : rules::kInfinity;
      return rules::Wide{value.small} - axis.found;
    };
    const bool is_signed = terms_.variable_of(variable).sort == rules::Sort::Int;
    rules::Wide low = is_signed ? rules::kInt64Min : 0;
    rules::Wide high = rules::kInt64Max - 1;
    const int direction = excess(low) <= excess(high) ? 1 : -1;
    while (low < high) {
      const rules::Wide middle = low + (high - low) / 2;
      if (direction * excess(middle) < 0) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    if (excess(low) == 0 && excess(low + 1) == 0) return false;
    set(variable, static_cast<std::int64_t>(low));
    return true;
  }

  const Program& program_;
  const rules::Terms& terms_;
  const Arguments& arguments_;
  std::optional<int> gpu_;
  Point point_;
  std::vector<bool> known_;
  std::vector<Axis> axes_;
};

/// `n=3 (axis 0 of x)`, for each variable of `term`.
std::string describe_values(const Program& program, TermId term, const Point& point) {
  std::string text;
  std::size_t shown = 0;
  for (const TermId id : program.terms.reached({&term, 1})) {
    if (program.terms[id].op != Op::Var || ++shown > kShownVariables) continue;
    text += (text.empty() ? ", with " : ", ") + rules::describe(program.terms, {&id, 1}, point);
    for (const Input& input : program.inputs) {
      if (input.value.tensor == kNoNode) continue;
      const Extents shape = program.nodes[input.value.tensor].type.shape.value_or(Extents{});
      const auto axis = std::ranges::find(shape, id);
      if (axis == shape.end()) continue;
      text += fmt::format(" (axis {} of `{}`)", axis - shape.begin(), input.name);
      break;
    }
  }
  return text;
}

}  // namespace

Point bind_inputs(const Program& program, const Arguments& arguments, std::optional<int> gpu) {
  return Binder(program, arguments, gpu).bind();
}

void enforce(const Program& program, std::span<const rules::Check> checks, const Point& point) {
  if (checks.empty()) return;
  std::vector<TermId> roots;
  for (const rules::Check& check : checks) roots.push_back(check.term);
  rules::Evaluator evaluator(program.terms, roots);
  evaluator.move_to(point);
  for (const rules::Check& check : checks) {
    std::string problem = check.message;
    if (const TermId failed = evaluator.failed_operator(check.term); failed != kNoTerm) {
      problem = failure_of(program.terms[failed].op);
    } else if (check.kind == rules::Check::Kind::Evaluate || evaluator.is_true(check.term)) {
      continue;
    } else if (problem.empty()) {
      const bool assumed = check.kind == rules::Check::Kind::Assume;
      problem = fmt::format("the {} `{}` does not hold", assumed ? "assumption" : "requirement",
                            to_line(program.terms, check.term));
    }
    throw Error(check.place, problem + describe_values(program, check.term, point));
  }
}

std::int64_t measure(const Probe& probe, const Tensor& tensor, std::optional<int> gpu) {
  const auto rank = static_cast<std::int64_t>(tensor.rank());
  switch (probe.kind) {
    case Probe::Kind::Extent: {
      const std::int64_t axis = probe.argument + (probe.argument < 0 ? rank : 0);
      return axis >= 0 && axis < rank ? tensor.shape()[static_cast<std::size_t>(axis)] : 0;
    }
    case Probe::Kind::Rank:
      return rank;
    case Probe::Kind::Size:
      return static_cast<std::int64_t>(tensor.size());
    case Probe::Kind::HasDType:
      return tensor.dtype() == static_cast<DType>(probe.argument) ? 1 : 0;
    case Probe::Kind::OnGpu:
      return gpu && (probe.argument < 0 || probe.argument == *gpu) ? 1 : 0;
    case Probe::Kind::Item:
      break;
  }
  return tensor.size() == 1 ? integer_at(tensor, 0) : 0;
}

}  // namespace shapesat::frontend
