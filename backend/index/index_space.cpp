#include "backend/index/index_space.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

namespace shapesat::backend {
namespace {

/// A longer term that does not vary is abridged.
constexpr std::size_t kMaxLength = 48;

std::vector<TermId> all_variables(const Kernel& kernel) {
  std::vector<TermId> variables = indices(kernel.loops);
  for (const Value& value : kernel.values) {
    for (const Loop& loop : value.loops) variables.push_back(loop.index);
  }
  return variables;
}

bool is_unit(std::optional<std::int64_t> stride) { return stride == 1 || stride == -1; }

}  // namespace

Dependence::Dependence(Terms& terms, const Kernel& kernel, std::span<const TermId> variables)
    : terms_(&terms) {
  for (const TermId variable : variables) add_variable(variable);
  if (!variables.empty()) strides_.emplace(variables[0], integer(terms, 1));
  for (const Value& value : kernel.values) {
    const bool changes =
        std::ranges::any_of(value.operands, [this](ValueId id) { return of_value(id); }) ||
        std::ranges::any_of(value.loops, [this](Loop loop) { return of_term(loop.extent); }) ||
        (value.term != kNoTerm && of_term(value.term)) ||
        (value.guard != kNoTerm && of_term(value.guard));
    if (changes && value.operation == Operation::Lookup) add_variable(value.loops[0].index);
    const bool is_bound = value.operation == Operation::Reduce && variables.size() == 1 &&
                          std::ranges::count(value.loops, variables[0], &Loop::index) > 0;
    values_changed_.push_back(changes && !is_bound);
  }
}

bool Dependence::of_term(TermId id) {
  const auto known = [this](TermId term) { return terms_changed_.contains(term); };
  const auto changes = [this](TermId term) { return terms_changed_.at(term); };
  if (!known(id)) {
    post_order(*terms_, id, known, [&](TermId term) {
      terms_changed_.emplace(term, std::ranges::any_of((*terms_)[term].operands(), changes));
    });
  }
  return changes(id);
}

std::optional<Expr> Dependence::stride(TermId id) {
  if (!of_term(id)) return integer(*terms_, 0);
  post_order(
      *terms_, id, [this](TermId term) { return !of_term(term) || strides_.contains(term); },
      [this](TermId term) { strides_.emplace(term, derive_stride(rules::Term((*terms_)[term]))); });
  return strides_.at(id);
}

std::optional<std::int64_t> Dependence::literal_stride(TermId id) {
  const auto found = stride(id);
  return found ? found->literal() : std::nullopt;
}

std::optional<Expr> Dependence::derive_stride(const rules::Term& term) {
  if (term.is_bool || term.op == Op::Var) return std::nullopt;
  const auto [a, b, c] = term.args;
  if (term.op == Op::If) {
    const auto then = stride(b);
    const auto otherwise = stride(c);
    if (of_term(a) || !then || !otherwise) return std::nullopt;
    return Expr(*terms_, a).choose(*then, *otherwise);
  }
  const auto left = stride(a);
  if (term.op == Op::Neg && left) return -*left;
  const auto right = b == kNoTerm ? std::nullopt : stride(b);
  if (!left || !right) return std::nullopt;
  if (term.op == Op::Add || term.op == Op::Sub) return left->apply(term.op, right->id());
  if (term.op != Op::Mul || (of_term(a) && of_term(b))) return std::nullopt;
  return of_term(a) ? *left * Expr(*terms_, b) : *right * Expr(*terms_, a);
}

IndexSpace::IndexSpace(Terms& terms, const rules::Simplifier& like, std::span<const TermId> facts,
                       const Kernel& kernel)
    : terms_(&terms),
      reasons_(like.options().effort != rules::Effort::None),
      context_(like.context(terms)),
      varying_(terms, kernel, all_variables(kernel)) {
  add_relevant(facts, kernel);
  for (const Loop& loop : kernel.loops) {
    extents_[loop.index] = loop.extent;
    add_fact(Expr(terms, loop.extent) > 0);
    add_fact(Expr(terms, loop.index) < Expr(terms, loop.extent));
  }
  for (const Value& value : kernel.values) {
    for (const Loop& loop : value.loops) {
      extents_[loop.index] = loop.extent;
      // A bound of the extent itself would tell the whole kernel that the range is not empty.
      add_fact(Expr(terms, loop.index) < at_least_one({terms, loop.extent}));
    }
  }
}

void IndexSpace::add_relevant(std::span<const TermId> facts, const Kernel& kernel) {
  std::vector<TermId> roots = kernel.index_terms();
  for (const Loop& loop : kernel.loops) roots.push_back(loop.extent);
  std::unordered_set<TermId> variables;
  for (const TermId id : terms_->reached(roots)) {
    if ((*terms_)[id].op == Op::Var) variables.insert(id);
  }
  for (const TermId fact : facts) {
    const auto shared = [&](TermId id) { return variables.contains(id); };
    if (std::ranges::any_of(terms_->reached({&fact, 1}), shared)) add_fact({*terms_, fact});
  }
}

void IndexSpace::add_fact(Expr fact) {
  if (empty_ || fact.is(1)) return;
  const TermId id = abridge(fact.id());
  if (std::ranges::count(facts_, id) > 0) return;
  facts_.push_back(id);
  empty_ = fact.is(0) || (reasons_ && !context_.learn(id));
}

TermId IndexSpace::name_if_large(TermId id) {
  if (!reasons_ || empty_ || varies(id)) return id;
  std::size_t length = 1;
  for (const TermId operand : (*terms_)[id].operands()) length += lengths_[operand];
  // The rest of the planner knows neither C's divisions nor bit operators.
  const Op op = (*terms_)[id].op;
  const bool is_foreign = rules::truncates(op) || rules::is_bit_operator(op);
  if ((length <= kMaxLength && !is_foreign) || (*terms_)[id].is_bool) {
    lengths_[id] = std::min(length, kMaxLength);
    return id;
  }
  const bool is_size = context_.range(id).low >= 0;
  const TermId name = fresh_variable(*terms_, is_size ? rules::Sort::Dim : rules::Sort::Int);
  expander_.replace(name, expand(id));
  return name;
}

Loop IndexSpace::add_loop(TermId extent) {
  const Loop loop{fresh_variable(*terms_), extent};
  varying_.add_variable(loop.index);
  extents_[loop.index] = extent;
  add_fact(Expr(*terms_, loop.index) < Expr(*terms_, extent));
  return loop;
}

bool IndexSpace::proves(Expr claim) {
  if (const auto known = claim.literal()) return *known != 0;
  return reasons_ && !empty_ && context_.decide(abridge(claim.id())) == rules::Verdict::Holds;
}

Expr IndexSpace::at_least_one(Expr number) {
  return proves(number > 0) ? number : number.at_least(1);
}

Expr IndexSpace::magnitude(TermId id) {
  if ((*terms_)[id].is_bool) return integer(*terms_, 1);
  if (!magnitudes_.contains(id)) magnitudes_.emplace(id, derive_magnitude(id).id());
  return {*terms_, magnitudes_.at(id)};
}

Expr IndexSpace::derive_magnitude(TermId id) {
  const Expr self(*terms_, id);
  if (!varies(id)) return proves(self >= 0) ? self : self.apply(Op::Abs);
  const Op op = (*terms_)[id].op;
  const auto [a, b, c] = (*terms_)[id].args;
  // clang-format off
  switch (op) {
    case Op::Var: return at_least_one(magnitude(extents_.at(id))) - 1;
    case Op::Add:
    case Op::Sub: return magnitude(a) + magnitude(b);
    case Op::Mul: return magnitude(a) * magnitude(b);
    case Op::Div: return varies(b) ? magnitude(a) : magnitude(a) / at_least_one(magnitude(b)) + 1;
    case Op::Mod: return (*terms_)[id].may_fail && !proves(!Expr(*terms_, b).equals(0))
                             ? magnitude(a).at_least(magnitude(b)) : magnitude(b);
    case Op::Min:
    case Op::Max: return magnitude(a).at_least(magnitude(b));
    case Op::If: return magnitude(b).at_least(magnitude(c));
    default: return magnitude(a);
  }
  // clang-format on
}

Runs cut_into_runs(IndexSpace& space, const Kernel& kernel, const Loop& loop) {
  Terms& terms = space.terms();
  Runs runs{space.add_loop(loop.extent).index, {}, kernel};
  Dependence inner(terms, kernel, loop.index);
  Substitution at_zero(terms);
  Substitution at_start(terms);
  at_zero.replace(loop.index, terms.integer(0));
  at_start.replace(loop.index, runs.start);

  const auto add_cut = [&](Expr cut) {
    if (std::ranges::count(runs.cuts, cut.id()) == 0) runs.cuts.push_back(cut.id());
  };
  const auto decide_once = [&](TermId id) {
    const rules::Term term = terms[id];
    const bool is_extreme = term.op == Op::Min || term.op == Op::Max;
    if (!is_extreme && !rules::is_comparison(term.op)) return id;
    if (terms[term.args[0]].is_bool || !inner.of_term(id)) return id;
    const Expr a(terms, term.args[0]);
    const Expr b(terms, term.args[1]);
    const auto stride = inner.literal_stride((a - b).id());
    if (!is_unit(stride)) return id;
    const bool rising = stride == 1;
    const Expr gap(terms, at_zero((rising ? b - a : a - b).id()));
    // The sides are equal at `gap`. The answer changes either there or just after.
    const Op op = is_extreme ? Op::Lt : term.op;
    const bool twice = op == Op::Eq || op == Op::Ne;
    const bool changes_there = (op == Op::Lt || op == Op::Ge) == rising;
    if (twice || changes_there) add_cut(gap);
    if (twice || !changes_there) add_cut(gap + 1);
    const Expr decided(terms, at_start(a.apply(op, b.id()).id()));
    if (!is_extreme) return decided.id();
    return (term.op == Op::Min ? decided.choose(a, b) : decided.choose(b, a)).id();
  };
  runs.kernel.map_terms(Substitution(terms, decide_once));
  return runs;
}

std::optional<Transposition> find_transposition(Terms& terms, const Kernel& kernel) {
  if (kernel.loops.size() < 2 || !kernel.find_all(Operation::Reduce).empty()) return std::nullopt;
  Dependence inner(terms, kernel, kernel.loops.back().index);
  for (std::size_t loop = kernel.loops.size() - 1; loop-- > 0;) {
    Dependence along(terms, kernel, kernel.loops[loop].index);
    Transposition found{loop, {}};
    for (const ValueId id : kernel.find_all(Operation::Load)) {
      const TermId offset = kernel.values[id].term;
      if (inner.of_term(offset) && !is_unit(inner.literal_stride(offset)) &&
          is_unit(along.literal_stride(offset))) {
        found.loads.push_back(id);
      }
    }
    if (!found.loads.empty()) return found;
  }
  return std::nullopt;
}

bool reduces_columns(Terms& terms, const Kernel& kernel) {
  if (kernel.loops.empty()) return false;
  Dependence inner(terms, kernel, kernel.loops.back().index);
  bool found = false;
  for (const ValueId reduce : kernel.find_all(Operation::Reduce)) {
    if (!inner.of_value(reduce)) return false;
    Dependence own(terms, kernel, indices(kernel.values[reduce].loops));
    for (const ValueId load : kernel.find_all(Operation::Load)) {
      const TermId offset = kernel.values[load].term;
      found = found || (own.of_term(offset) && inner.of_term(offset) &&
                        !is_unit(own.literal_stride(offset)));
    }
  }
  return found;
}

}  // namespace shapesat::backend
