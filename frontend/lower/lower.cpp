#include "frontend/lower/lower.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <utility>

#include "frontend/limits.h"
#include "frontend/lower/fusion.h"
#include "frontend/lower/storage.h"
#include "frontend/tensor/numbers.h"

namespace shapesat::frontend {
namespace {

using backend::Expr;
using backend::Operation;
using backend::ValueId;

class Lowering {
 public:
  Lowering(const Program& program, std::optional<int> gpu, const Layouts& layouts)
      : program_(program), gpu_(gpu), layouts_(layouts) {
    module_.terms = program.terms;
    for (const Probe& probe : program.probes) probes_.emplace(probe.node, probe);
  }

  backend::Module run() {
    storage_.open_block();
    for (const Input& input : program_.inputs) declare(input);
    for (const Input& input : program_.inputs) measure(input.value.tensor);
    for (const backend::Require& check : lower_checks(module_, program_)) storage_.emit(check);
    for (const Step& step : program_.body) lower(step);
    for (const Output& output : program_.outputs) module_.outputs.push_back(lower(output));
    module_.steps = storage_.close_block();
    return std::move(module_);
  }

 private:
  [[nodiscard]] const Node& node(NodeId id) const { return program_.nodes[id]; }
  Expr expr(TermId id) { return {module_.terms, id}; }

  void declare(const Input& input) {
    if (input.value.tensor == kNoNode) {
      module_.parameters.push_back({input.name, input.value.scalar});
      return;
    }
    const NodeId id = input.value.tensor;

    if (const TensorType& type = node(id).type; type.element && type.shape) {
      backend::Input lent{input.name, 0, type.shape->size()};
      if (const auto layout = layouts_.find(input.name); layout != layouts_.end())
        lent.strides = stride_terms(module_.terms, layout->second);
      lent.buffer = storage_.receive(id, lent.strides);
      module_.inputs.push_back(std::move(lent));
    }
    for (const Probe& probe : probes_of(id)) {
      if (!is_given(probe)) continue;
      module_.parameters.push_back(
          {module_.terms.variable_of(probe.variable).name, probe.variable});
    }
  }

  // Probes.

  [[nodiscard]] std::vector<Probe> probes_of(NodeId id) const {
    std::vector<Probe> found;
    for (auto [at, end] = probes_.equal_range(id); at != end; ++at) found.push_back(at->second);
    return found;
  }

  /// Whether its value comes from outside: from the caller, or with a transfer.
  [[nodiscard]] bool is_given(const Probe& probe) const {
    const TensorOp op = node(probe.node).op;
    return probe.known == kNoTerm && probe.kind < Probe::Kind::OnGpu &&
           (op == TensorOp::Input || op == TensorOp::Joined);
  }

  /// What `probe` would say of `tensor`.
  TermId value_of(const Probe& probe, const Node& tensor) {
    rules::Terms& terms = module_.terms;
    if (probe.kind == Probe::Kind::OnGpu)
      return terms.boolean(gpu_ && (probe.argument < 0 || probe.argument == gpu_));
    const DType dtype = known_dtype(tensor);
    const Extents& shape = known_shape(tensor);
    if (probe.kind == Probe::Kind::HasDType)
      return terms.boolean(static_cast<DType>(probe.argument) == dtype);
    if (probe.kind == Probe::Kind::Rank) return terms.integer(std::ssize(shape));
    if (probe.kind == Probe::Kind::Size) return backend::product(terms, shape).id();
    const std::int64_t axis = probe.argument + (probe.argument < 0 ? std::ssize(shape) : 0);
    return axis >= 0 && axis < std::ssize(shape) ? shape[static_cast<std::size_t>(axis)]
                                                 : terms.integer(0);
  }

  /// Sets the variables that describe a tensor which has just got its value.
  void measure(NodeId id) {
    for (const Probe& probe : probes_of(id)) {
      if (is_given(probe)) continue;
      if (probe.kind == Probe::Kind::Item) {
        storage_.emit(backend::Read{probe.variable, storage_.convert(id, DType::I64)});
        continue;
      }
      const TermId value = probe.known != kNoTerm ? probe.known : value_of(probe, node(id));
      if (value == probe.variable)
        throw NotCompilable(node(id).place,
                            "the shape of this tensor is not known until it is computed");
      storage_.emit(backend::Assign{.variables = {{probe.variable, value}}});
    }
  }

  // Steps.

  void lower(const Step& step) {
    if (const auto* id = std::get_if<NodeId>(&step.action)) {
      define(*id);
    } else if (const auto* check = std::get_if<rules::Check>(&step.action)) {
      storage_.emit(lower_check(module_, *check));
    } else if (const auto* branch = std::get_if<Branch>(&step.action)) {
      lower(*branch);
    } else {
      lower(std::get<Loop>(step.action));
    }
  }

  backend::Block nested(const Block& steps, const std::function<void()>& finish) {
    storage_.open_block();
    for (const Step& step : steps) lower(step);
    finish();
    return storage_.close_block();
  }

  void lower(const Branch& branch) {
    join(branch.transfers);
    backend::Branch lowered{module_.terms.as_condition(branch.condition), {}, {}};
    lowered.then =
        nested(branch.when_true, [&] { transfer(branch.transfers, &Transfer::first, {}); });
    lowered.otherwise =
        nested(branch.when_false, [&] { transfer(branch.transfers, &Transfer::second, {}); });
    storage_.emit(std::move(lowered));
  }

  void lower(const Loop& loop) {
    join(loop.transfers);
    backend::Assign start;
    backend::Assign advance;
    backend::While lowered;
    if (loop.counter == kNoTerm) {
      lowered.condition = module_.terms.as_condition(loop.condition);
    } else {
      const Expr counter = expr(loop.counter);
      const Expr stop = expr(loop.stop);
      const Expr next = counter + expr(loop.step);
      const Expr rises = expr(loop.step) > 0;
      start.variables = {{loop.counter, loop.start}};
      // A step past the end could leave int64.
      advance.variables = {
          {loop.counter, rises.choose(next.at_most(stop), next.at_least(stop)).id()}};
      lowered.condition = rises.choose(stop > counter, counter > stop).id();
    }
    transfer(loop.transfers, &Transfer::first, std::move(start));
    lowered.body =
        nested(loop.body, [&] { transfer(loop.transfers, &Transfer::second, std::move(advance)); });
    storage_.emit(std::move(lowered));
  }

  void join(const std::vector<Transfer>& transfers) {
    for (const Transfer& transfer : transfers) {
      if (transfer.target.tensor != kNoNode) storage_.receive(transfer.target.tensor);
    }
  }

  void transfer(const std::vector<Transfer>& transfers, Slot Transfer::* side,
                backend::Assign assign) {
    for (const Transfer& transfer : transfers) {
      const Slot& from = transfer.*side;
      if (transfer.target.tensor == kNoNode) {
        assign.variables.emplace_back(transfer.target.scalar, from.scalar);
        continue;
      }
      assign.buffers.emplace_back(storage_.materialize(transfer.target.tensor),
                                  storage_.materialize(from.tensor));
      for (const Probe& probe : probes_of(transfer.target.tensor)) {
        if (is_given(probe))
          assign.variables.emplace_back(probe.variable, value_of(probe, node(from.tensor)));
      }
    }
    storage_.emit(std::move(assign));
    for (const Transfer& transfer : transfers) measure(transfer.target.tensor);
  }

  backend::Output lower(const Output& output) {
    if (!output.text.empty())
      throw NotCompilable(program_.returns_at, "an output is neither a number nor a tensor");
    const NodeId id = output.value.tensor;
    if (id == kNoNode) return {.scalar = output.value.scalar};
    return {storage_.claim(id), known_shape(node(id))};
  }

  void define(NodeId id) {
    const Node& self = node(id);
    // From here on, whatever reads the node can count on its operands' types.
    for (const NodeId operand : self.operands) static_cast<void>(known_dtype(node(operand)));
    const bool is_number = self.type.element && self.type.element->weak;
    if (self.may_fail && self.op != TensorOp::Take && !is_number) {
      throw NotCompilable(
          self.place, "whether this is valid depends on types that are not known until it runs");
    }
    // No kernel fails on a division, and the simplifier leaves out a check that an argument makes.
    for_each_argument(self, [&](TermId term) {
      if (!module_.terms[term].may_fail) return;
      storage_.emit(lower_check(module_, {rules::Check::Kind::Evaluate, term, self.place}));
    });
    if (is_number) check_exact_integers(self);
    if (self.may_fail && !is_number) check_indices(self);
    while (node(id).operands.size() > kMaxPartsPerKernel) group_parts(id);
    storage_.define(id);
    if (is_number && node(id).may_fail) check_python_number(id);
    measure(id);
  }

  void check_exact_integers(const Node& self) {
    const DType first = known_dtype(node(self.operands.front()));
    if (!needs_exact_integers(self.op, first, known_dtype(node(self.operands.back())))) return;
    for (const NodeId operand : self.operands) {
      if (node(operand).op != TensorOp::Scalar) continue;
      const Expr value = expr(module_.terms.as_number(node(operand).sizes[0]));
      const Expr is_exact = value >= -kLargestExactInteger && value <= kLargestExactInteger;
      storage_.emit(backend::Require{
          is_exact.id(), module_.add_failure({std::string(kInexactInteger), self.place})});
    }
  }

  /// `fails_in_python`, as a kernel.
  void check_python_number(NodeId id) {
    const Node& self = node(id);
    Fusion fusion(program_, module_.terms, storage_, {});
    const auto real = [&](NodeId of) { return fusion.cast(fusion.element(of, {}), DType::F64); };
    const auto is = [&](ValueId value, Operation relation, double other) {
      return fusion.apply(relation,
                          {value, fusion.kernel().add({.dtype = DType::F64, .real = other})});
    };
    const auto both = [&](ValueId p, ValueId q) { return fusion.apply(Operation::And, {p, q}); };
    const auto unless = [&](ValueId p, ValueId q) {
      return both(p, fusion.apply(Operation::Invert, {q}));
    };
    const ValueId a = real(self.operands.front());
    const ValueId b = real(self.operands.back());
    ValueId fails = is(b, Operation::Eq, 0);
    if (self.op == TensorOp::Cast) {
      fails = fusion.apply(Operation::Invert,
                           {both(is(a, Operation::Ge, -0x1p63), is(a, Operation::Lt, 0x1p63))});
    } else if (self.op < TensorOp::TrueDiv || self.op == TensorOp::Pow) {
      const auto loses = [&](Operation below_infinity) {
        const auto has = [&](ValueId value) {
          return is(fusion.apply(Operation::Abs, {value}), below_infinity,
                    std::numeric_limits<double>::infinity());
        };
        return unless(both(has(a), has(b)), has(real(id)));
      };
      const ValueId not_finite = loses(Operation::Lt);
      fails = fusion.apply(Operation::Or, {not_finite, loses(Operation::Le)});
    }
    fail_where(fusion, fails, module_.add_failure({std::string(python_failure(self)), self.place}));
    storage_.emit(std::move(fusion.kernel()));
  }

  static void fail_where(Fusion& fusion, ValueId fails, backend::FailureId failure) {
    backend::Kernel& kernel = fusion.kernel();
    kernel.failure = fusion.apply(Operation::Select,
                                  {fails, kernel.add({.dtype = DType::I32, .integer = failure}),
                                   kernel.add({.dtype = DType::I32})});
  }

  /// Makes a concatenation or a stack join fewer operands, each of which joins some of its own.
  void group_parts(NodeId id) {
    Node whole = node(id);
    const std::size_t axis = axes_of(whole, known_shape(whole).size())[0];
    const std::vector<NodeId> parts = std::exchange(whole.operands, {});
    std::vector<NodeId> groups;
    for (std::size_t first = 0; first < parts.size(); first += kMaxPartsPerKernel) {
      Node group = whole;
      Expr length = backend::integer(module_.terms, 0);
      for (const NodeId part :
           std::span(parts).subspan(first, std::min(kMaxPartsPerKernel, parts.size() - first))) {
        group.operands.push_back(part);
        length =
            whole.op == TensorOp::Stack ? length + 1 : length + expr(known_shape(node(part))[axis]);
      }
      Extents shape = known_shape(whole);
      shape[axis] = length.id();
      group.type.shape = std::move(shape);
      groups.push_back(static_cast<NodeId>(program_.nodes.size()));
      program_.nodes.push_back(std::move(group));
      storage_.define(groups.back());
    }
    program_.nodes[id].op = TensorOp::Concatenate;
    program_.nodes[id].operands = std::move(groups);
  }

  /// A kernel of its own looks at every index, since a fused gather may read only some of them.
  void check_indices(const Node& take) {
    const Extents& table = known_shape(node(take.operands[0]));
    const std::size_t axis = axes_of(take, table.size())[0];
    const Expr extent = expr(table[axis]);
    const backend::FailureId failure =
        module_.add_failure({"take: an index is out of range for its axis", take.place});
    // The gather clamps its indices, which needs somewhere to clamp them to.
    const Expr size = backend::product(module_.terms, known_shape(take));
    storage_.emit(backend::Require{(extent > 0 || size.equals(0)).id(), failure});

    Fusion fusion(program_, module_.terms, storage_, known_shape(node(take.operands[1])));
    const ValueId index = fusion.cast(fusion.element(take.operands[1], fusion.point()), DType::I64);
    const ValueId below = fusion.apply(Operation::Lt, {index, fusion.number((-extent).id())});
    const ValueId above = fusion.apply(Operation::Ge, {index, fusion.number(extent.id())});
    fail_where(fusion, fusion.apply(Operation::Or, {below, above}), failure);
    // `take` looks at no index if the axes before this one hold nothing.
    const Expr rows =
        backend::product(module_.terms, std::span(table).first(take.is_pythons ? 0 : axis));
    storage_.emit(backend::Branch{(rows > 0).id(), {std::move(fusion.kernel())}, {}});
  }

  /// A copy, which gets more nodes.
  Program program_;
  std::optional<int> gpu_;
  const Layouts& layouts_;
  backend::Module module_;
  Storage storage_{program_, module_};
  std::multimap<NodeId, Probe> probes_;
};

}  // namespace

backend::Module lower(const Program& program, std::optional<int> gpu, const Layouts& layouts) {
  return Lowering(program, gpu, layouts).run();
}

backend::Require lower_check(backend::Module& module, const rules::Check& check) {
  using Kind = rules::Check::Kind;
  std::string message = check.message;
  if (message.empty())
    message = check.kind == Kind::Assume ? "this assumption is false" : "this check failed";
  const TermId condition = check.kind == Kind::Evaluate
                               ? module.terms.apply(rules::Op::Eq, check.term, check.term)
                               : module.terms.as_condition(check.term);
  return {condition, module.add_failure({std::move(message), check.place})};
}

std::vector<backend::Require> lower_checks(backend::Module& module, const Program& program) {
  std::vector<backend::Require> checks;
  for (const bool assumed : {true, false}) {
    for (const rules::Check& check : program.checks) {
      if ((check.kind == rules::Check::Kind::Assume) == assumed)
        checks.push_back(lower_check(module, check));
    }
  }
  return checks;
}

}  // namespace shapesat::frontend
