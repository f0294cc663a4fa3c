#include "rules/rewrite/fitter.h"

namespace shapesat::rules {
namespace {

constexpr std::int64_t kValuesPerStep = 8;

}  // namespace

void Fitter::reset(Effort effort, bool statistics) {
  effort_ = effort;
  tried_.clear();
  tallies_.assign(statistics ? rewriter_.rulebook().rules().templates.size() : 0, {});
}

Id Fitter::instance(const Form& form, Id parameter, std::span<const std::int64_t> unknowns) {
  std::array<Id, kMostFormNodes> built{};
  for (std::size_t i = 0; i < form.nodes.size(); ++i) {
    const Form::Node& node = form.nodes[i];
    if (node.op == Op::Var) {
      built[i] = parameter;
    } else if (node.op == Op::Int) {
      built[i] = algebra_.integer(
          node.unknown < 0 ? node.number : unknowns[static_cast<std::size_t>(node.unknown)]);
    } else {
      built[i] = algebra_.apply(node.op, built[node.operands[0]], built[node.operands[1]],
                                built[node.operands[2]]);
    }
  }
  return built[form.nodes.size() - 1];
}

bool Fitter::try_form(const Form& form, Id id) {
  const auto index =
      static_cast<std::size_t>(form.origin - rewriter_.rulebook().rules().templates.data());
  const Meter meter(tallies_.empty() ? nullptr : &tallies_[index]);
  meter.tried();
  const auto unknowns = solver_.solve(form);
  budget_.spend(solver_.take_work() / kValuesPerStep);
  if (!unknowns) return false;
  try {
    const Id fitted = instance(form, prover_.piecewise().leaf_of(id), *unknowns);
    if (fitted == id) return true;
    const Finding found = prover_.decide(algebra_.apply(Op::Eq, id, fitted));
    if (!found.holds()) return false;
    recorder_.proved(Step::Reason::Proposal, form.origin->name, id, fitted, found.rung);
    rewriter_.unite(id, fitted);
  } catch (const Overflow&) {
    return false;
  }
  meter.succeeded();
  return true;
}

Id Fitter::fit(Id id) {
  const Knowledge known = algebra_.known(id);
  if (!limits_of(effort_).searches || known.size < 2 || known.nonlinear ||
      !Piecewise::is_one_leaf(known.leaves))
    return id;
  tried_.resize(algebra_.graph().node_count());
  if (tried_[id]) return id;
  tried_[id] = true;
  const std::optional<Profile> profile = prover_.piecewise().profile(id);
  if (!profile || !solver_.aim_at(*profile, effort_ == Effort::Max)) return id;
  for (const Form& form : rewriter_.rulebook().forms()) {
    if (form.size >= known.size || budget_.exhausted()) break;
    if (form.is_bool == known.is_bool && try_form(form, id)) break;
  }
  id = algebra_.find(id);
  tried_.resize(algebra_.graph().node_count());
  tried_[id] = true;
  return id;
}

std::vector<Tally> Fitter::tallies() const {
  return named_tallies(
      tallies_, [&](std::size_t i) { return rewriter_.rulebook().rules().templates[i].name; });
}

}  // namespace shapesat::rules
