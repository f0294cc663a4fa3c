#include "frontend/passes/optimize.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <unordered_set>
#include <utility>

#include "frontend/passes/prune.h"
#include "frontend/passes/regions.h"
#include "rules/context/safe_bindings.h"
#include "rules/limits.h"
#include "rules/text/hidden_calls.h"

namespace shapesat::frontend {
namespace {

/// Tells the terms that depend on what the body computes from those of the inputs alone.
class Locals {
 public:
  explicit Locals(const Program& program) : terms_(program.terms) {
    for (const Input& input : program.inputs) inputs_.insert(input.value.scalar);
    for (const Probe& probe : program.probes) {
      if (program.nodes[probe.node].op == TensorOp::Input) inputs_.insert(probe.variable);
    }
  }

  bool contains(TermId term) {
    for (auto id = static_cast<TermId>(local_.size()); id <= term; ++id) {
      const auto is_local = [&](TermId operand) -> bool { return local_[operand]; };
      local_.push_back(terms_[id].op == rules::Op::Var
                           ? !inputs_.contains(id)
                           : std::ranges::any_of(terms_[id].operands(), is_local));
    }
    return local_[term];
  }

 private:
  const rules::Terms& terms_;
  std::unordered_set<TermId> inputs_;
  std::vector<bool> local_;
};

/// Visits the terms of a program with a body or a tensor that can be simplified together. One that
/// may divide by zero can only if the program's checks have evaluated it: under a condition, the
/// simplifier would take it to be always evaluated.
template <class AnyProgram, class Visit>
void for_each_root(AnyProgram& program, const Visit& visit) {
  Locals locals(program);
  const auto offer = [&](auto& term, bool always) {
    if (term == kNoTerm || program.terms[term].op <= rules::Op::Bool) return;
    if (!program.terms[term].may_fail || (always && !locals.contains(term))) visit(term);
  };
  std::unordered_set<NodeId> numbers;
  const auto offer_number = [&](NodeId id) {
    if (id != kNoNode && program.nodes[id].op == TensorOp::Scalar && numbers.insert(id).second) {
      offer(program.nodes[id].sizes[0], false);
    }
  };
  const auto offer_transfers = [&](auto& transfers) {
    for (auto& transfer : transfers) {
      for (auto* side : {&transfer.first, &transfer.second}) {
        offer(side->scalar, false);
        offer_number(side->tensor);
      }
    }
  };
  for (auto& output : program.outputs) offer(output.value.scalar, true);
  const std::unordered_set<const Step*> outermost = [&] {
    std::unordered_set<const Step*> steps;
    for (const Step& step : program.body) steps.insert(&step);
    return steps;
  }();
  for_each_step(program.body, [&](auto& step) {
    const bool always = outermost.contains(&step);
    if (const auto* node = std::get_if<NodeId>(&step.action)) {
      for_each_argument(program.nodes[*node], [&](auto& term) { offer(term, always); });
      for (const NodeId operand : program.nodes[*node].operands) offer_number(operand);
    } else if (auto* check = std::get_if<rules::Check>(&step.action)) {
      offer(check->term, false);
    } else if (auto* branch = std::get_if<Branch>(&step.action)) {
      offer(branch->condition, always);
      offer_transfers(branch->transfers);
    } else if (auto* loop = std::get_if<Loop>(&step.action)) {
      for (auto* term : {&loop->start, &loop->stop, &loop->step}) offer(*term, always);
      offer(loop->condition, false);
      offer_transfers(loop->transfers);
    }
  });
}

std::set<TermId> dividing_roots(const Program& program) {
  std::set<TermId> roots;
  for_each_root(program, [&](TermId term) {
    if (program.terms[term].may_fail) roots.insert(term);
  });
  return roots;
}

rules::Simplified simplify(rules::Terms& terms, const rules::ScalarProgram& graph,
                           rules::Simplifier& simplifier) {
  const auto is_leaf = [&](TermId id) { return arity(terms[id].op) == 0; };
  rules::Simplified result;
  if (!graph.checks.empty() || !std::ranges::all_of(graph.outputs, is_leaf)) {
    result = simplifier.simplify(terms, graph);
  } else {
    result.program = graph;
    result.stop = "static";
  }
  if (simplifier.options().explain) result.input = graph;
  return result;
}

rules::Simplified optimize_scalars(Program& program, rules::Simplifier& simplifier) {
  rules::ScalarProgram graph;
  graph.outputs.reserve(program.outputs.size());
  for (const Output& output : program.outputs) graph.outputs.push_back(output.value.scalar);
  graph.checks.swap(program.checks);
  const rules::Options& options = simplifier.options();
  egraph::Budget backstops(0, rules::deadline_after(options.timeout), options.interrupt);
  rules::Simplified result = simplify(program.terms, graph, simplifier);
  avoid_hidden_calls(program.terms, graph, result.program);
  add_safe_bindings(simplifier, program.terms, graph, result.program, backstops);
  if (backstops.exhausted()) result.stop = to_string(backstops.reason());
  graph.checks.swap(program.checks);
  program.checks = result.program.checks;
  for (std::size_t i = 0; i < program.outputs.size(); ++i) {
    program.outputs[i].value.scalar = result.program.outputs[i];
  }
  return result;
}

}  // namespace

rules::ScalarProgram shape_graph(const Program& program) {
  if (is_scalar(program)) return scalar_program(program);
  rules::ScalarProgram graph{.checks = program.checks, .outputs = {}};
  for_each_root(program, [&](TermId term) { graph.outputs.push_back(term); });
  return graph;
}

rules::Simplified optimize(Program& program, rules::Simplifier& simplifier) {
  simplify_regions(program, simplifier);
  if (is_scalar(program)) return optimize_scalars(program, simplifier);
  rules::Simplified result = simplify(program.terms, shape_graph(program), simplifier);
  std::vector<rules::Check> written = std::exchange(program.checks, result.program.checks);
  // The roots are about to lose the divisions that the new checks stand in for.
  for (const TermId root : dividing_roots(program)) {
    written.push_back({rules::Check::Kind::Evaluate, root, program.returns_at});
  }
  Locals locals(program);
  auto next = result.program.outputs.begin();
  for_each_root(program, [&](TermId& term) {
    // An equal term must not bring in a variable that has no value yet.
    const TermId simpler = *next++;
    if (locals.contains(term) || !locals.contains(simpler)) term = simpler;
  });
  const std::set<TermId> dividing = dividing_roots(program);
  prune(program, simplifier.options().effort == rules::Effort::None);
  if (std::ranges::includes(dividing_roots(program), dividing)) return result;
  // A division that has gone with its step may have stood in for a check.
  program.checks = std::move(written);
  std::ranges::move(result.derivation, std::back_inserter(program.early_work.derivation));
  return optimize(program, simplifier);
}

void simplify_types(Program& program, rules::Simplifier& simplifier) {
  std::vector<TermId*> extents;
  std::unordered_set<NodeId> seen;
  const auto offer = [&](NodeId id) {
    if (id == kNoNode || !seen.insert(id).second) return;
    std::optional<Extents>& shape = program.nodes[id].type.shape;
    for (std::size_t axis = 0; shape && axis < shape->size(); ++axis) {
      if (!program.terms[(*shape)[axis]].may_fail) extents.push_back(&(*shape)[axis]);
    }
  };
  for (const Output& output : program.outputs) offer(output.value.tensor);
  for_each_step(program.body, [&](const Step& step) {
    if (const auto* node = std::get_if<NodeId>(&step.action)) offer(*node);
    if (const auto* branch = std::get_if<Branch>(&step.action)) {
      for (const Transfer& transfer : branch->transfers) offer(transfer.target.tensor);
    }
  });
  rules::ScalarProgram graph{.checks = program.checks, .outputs = {}};
  for (const TermId* extent : extents) graph.outputs.push_back(*extent);
  const std::vector<TermId> simpler = simplify(program.terms, graph, simplifier).program.outputs;
  for (std::size_t i = 0; i < extents.size(); ++i) *extents[i] = simpler[i];
}

}  // namespace shapesat::frontend
