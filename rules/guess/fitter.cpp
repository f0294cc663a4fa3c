#include "rules/guess/fitter.h"

#include "rules/limits.h"

namespace shapesat::rules {

void Fitter::reset(bool statistics) {
  tallies_.assign(statistics ? rewriter_.rulebook().rules().templates.size() : 0, {});
}

Id Fitter::instance(const TemplateVariant& variant, Id parameter,
                    std::span<const std::int64_t> unknowns) {
  std::array<Id, kMostTemplateNodes> built{};
  for (std::size_t i = 0; i < variant.nodes.size(); ++i) {
    const TemplateVariant::Node& node = variant.nodes[i];
    if (node.op == Op::Var) {
      built[i] = parameter;
    } else if (node.op == Op::Int) {
      built[i] = algebra_.integer(
          node.unknown < 0 ? node.number : unknowns[static_cast<std::size_t>(node.unknown)]);
    } else {
      built[i] = algebra_.apply(node.op, built[node.operands[0]], built[node.operands[1]],
                                built[node.operands[2]]);
    }
    if (node.is_bool && arity(node.op) == 0) built[i] = algebra_.negation(algebra_.zero(built[i]));
  }
  return built[variant.nodes.size() - 1];
}

bool Fitter::try_variant(const TemplateVariant& variant, Id id) {
  const auto index =
      static_cast<std::size_t>(variant.origin - rewriter_.rulebook().rules().templates.data());
  const Meter meter(tallies_.empty() ? nullptr : &tallies_[index]);
  meter.tried();
  const auto unknowns = solver_.solve(variant);
  budget_.spend(solver_.take_work() / Samples::kValuesPerStep);
  if (!unknowns) return false;
  try {
    Id parameter = algebra_.known(id).only_leaf;
    // A template's parameter is a number.
    if (algebra_.known(parameter).is_bool)
      parameter = algebra_.choose(parameter, algebra_.integer(1), algebra_.integer(0));
    const Id fitted = instance(variant, parameter, *unknowns);
    if (fitted == id) return true;
    if (!confirm(id, fitted, variant.origin->name)) return false;
  } catch (const Overflow&) {
    return false;
  }
  meter.succeeded();
  return true;
}

void Fitter::try_variants(Id id, std::size_t size) {
  if (!budget_.spend(prover_.piecewise().take_work())) return;
  const std::optional<Profile> profile = prover_.piecewise().profile(id);
  if (!profile || !solver_.aim_at(*profile, effort_ == Effort::Max)) return;
  for (const TemplateVariant& variant : rewriter_.rulebook().variants()) {
    if (variant.size >= size || budget_.exhausted()) break;
    if (variant.is_bool == algebra_.known(id).is_bool && try_variant(variant, id)) break;
  }
}

Id Fitter::fit(Id id) {
  const Knowledge known = algebra_.known(id);
  if (!is_enabled() || known.size < 2 || known.nonlinear || known.only_leaf == kNoId ||
      !is_first_try(id))
    return id;
  try_variants(id, known.size);
  static_cast<void>(is_first_try(algebra_.find(id)));
  return algebra_.find(id);
}

Id Fitter::fit_over(Id id, Id parameter, TermId base, const std::function<Id(Id leaf)>& build) {
  Graph& graph = algebra_.graph();
  const std::uint32_t size = graph.data(id).size;
  const Knowledge known = graph.data(parameter);
  if (size < known.size + kLeastFittedGain || known.size == 0 || budget_.exhausted() ||
      !is_first_try(id))
    return id;
  try {
    const Id leaf = algebra_.leaf(base);
    if (graph.merge(parameter, leaf)) graph.retire(leaf);
    graph.edit(leaf).range = known.range;
    const Id over_leaf = build(leaf);
    if (over_leaf == kNoId || graph.children(over_leaf).empty()) return id;
    if (graph.find(over_leaf) == over_leaf && graph.merge(id, over_leaf)) graph.retire(over_leaf);
    try_variants(over_leaf, size - known.size);
  } catch (const Overflow&) {
    // The term stays as it is.
  }
  return algebra_.find(id);
}

std::vector<Tally> Fitter::tallies() const {
  return named_tallies(
      tallies_, [&](std::size_t i) { return rewriter_.rulebook().rules().templates[i].name; });
}

}  // namespace shapesat::rules
