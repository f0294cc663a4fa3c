#include "rules/context/inserter.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "rules/limits.h"

namespace shapesat::rules {
namespace {

using Operands = std::array<std::uint32_t, 3>;

/// Folds the terms from `root` down to those for which `frontier` gives something other than
/// `kNoId`, as it must for a literal or variable. Gives `kNoId` if they are more than `most`.
template <class Frontier, class Combine>
std::uint32_t fold_region(const Terms& terms, TermId root, std::size_t most, Frontier&& frontier,
                          Combine&& combine) {
  boost::unordered_flat_map<TermId, std::uint32_t> folded;
  std::vector<TermId> pending{root};
  while (!pending.empty() && folded.size() <= most) {
    const TermId id = pending.back();
    const Term term = terms[id];
    std::uint32_t value = folded.contains(id) ? folded[id] : frontier(id);
    if (value == kNoId) {
      const std::size_t height = pending.size();
      std::ranges::copy_if(term.operands(), std::back_inserter(pending),
                           [&](TermId part) { return !folded.contains(part); });
      if (pending.size() > height) continue;
      Operands parts{kNoId, kNoId, kNoId};
      std::ranges::transform(term.operands(), parts.begin(),
                             [&](TermId part) { return folded[part]; });
      value = combine(term.op, parts);
    }
    folded[id] = value;
    pending.pop_back();
  }
  return pending.empty() ? folded[root] : kNoId;
}

/// Whether the term is a sum of its operands, each times a literal.
bool is_additive(const Terms& terms, const Term& term) {
  if (term.op == Op::Mul)
    return terms[term.args[0]].op == Op::Int || terms[term.args[1]].op == Op::Int;
  return term.op == Op::Add || term.op == Op::Sub || term.op == Op::Neg;
}

bool compares_numbers(const Terms& terms, const Term& term) {
  return is_comparison(term.op) && !terms[term.args[0]].is_bool;
}

bool can_absorb(const Terms& terms, const Term& parent, const Term& child) {
  if (child.op == Op::And || child.op == Op::Or) return parent.op == child.op;
  return is_additive(terms, child) &&
         (is_additive(terms, parent) || compares_numbers(terms, parent));
}

}  // namespace

void Inserter::reset() {
  scopes_.clear();
  undo(0);
}

void Inserter::undo(std::size_t kept) {
  for (; trail_.size() > kept; trail_.pop_back()) {
    classes_[trail_.back().term] = trail_.back().id;
    bases_[trail_.back().term] = trail_.back().base;
  }
  forget_uses();
}

void Inserter::pop() {
  undo(scopes_.back());
  scopes_.pop_back();
}

/// Lists in `order_`, operands first, the terms below `roots`: all, or those that have no class.
void Inserter::walk(std::span<const TermId> roots, bool whole) {
  const Terms& terms = algebra_.terms();
  if (classes_.size() < terms.count()) {
    classes_.resize(terms.count() * 2, kNoId);
    bases_.resize(terms.count() * 2);
    visits_.resize(terms.count() * 2);
  }
  ++walks_;
  order_.clear();
  stack_.clear();
  const auto enter = [&](TermId id, bool absorbable) {
    Visit& visit = visits_[id];
    if (visit.walk <= walks_at_reset_) visit.absorptions = 0;
    const bool is_first_use = std::exchange(visit.walk, walks_) != walks_;
    visit.absorbed =
        is_first_use && absorbable && classes_[id] == kNoId && visit.absorptions < kMostAbsorptions;
    if (visit.absorbed) ++visit.absorptions;
    if (is_first_use && (whole || classes_[id] == kNoId)) stack_.emplace_back(id, 0);
  };
  for (const TermId root : roots) {
    enter(root, false);
    while (!stack_.empty()) {
      const TermId id = stack_.back().first;
      const auto next = static_cast<std::size_t>(stack_.back().second++);
      const Term& term = terms[id];
      if (next < arity(term.op)) {
        enter(term.args[next], can_absorb(terms, term, terms[term.args[next]]));
      } else {
        order_.push_back(id);
        stack_.pop_back();
      }
    }
  }
}

Id Inserter::operand(TermId id) {
  const Term& term = algebra_.terms()[id];
  if (term.op == Op::Int) return algebra_.integer(term.value);
  return term.op == Op::Bool ? algebra_.boolean(term.value != 0) : classes_[id];
}

/// Notes the term's base. Where terms with different bases meet, each is fitted: past that point,
/// it is no longer a function of one value.
void Inserter::find_base(TermId id) {
  const Term term = algebra_.terms()[id];
  TermId base = term.op == Op::Var ? id : kNoTerm;
  for (const TermId part : term.operands()) {
    const TermId other = bases_[part];
    if (other != kNoTerm) base = base == kNoTerm || base == other ? other : id;
  }
  bases_[id] = base;
  if (base != id) return;
  for (const TermId part : term.operands()) {
    if (classes_[part] != kNoId && !algebra_.terms()[part].is_bool) fit(part);
  }
}

void Inserter::fit(TermId id) {
  const TermId base = bases_[id];
  if (base == kNoTerm || base == id || !fitter_.is_enabled()) return;
  const Knowledge known = algebra_.known(classes_[id]);
  if ((known.below & kinds(Kind::Min, Kind::Max, Kind::If)) == 0) return;
  save(id);
  if (known.only_leaf != kNoId) {
    classes_[id] = fitter_.fit(algebra_.find(classes_[id]));
  } else if (classes_[base] != kNoId && !algebra_.terms()[base].is_bool) {
    const Id parameter = algebra_.find(classes_[base]);
    classes_[id] = fitter_.fit_over(algebra_.find(classes_[id]), parameter, base,
                                    [&](Id leaf) { return build_over(id, leaf); });
  }
}

/// The normal form of a term, with `leaf` in place of its base and no rule applied.
Id Inserter::build_over(TermId id, Id leaf) {
  const Terms& terms = algebra_.terms();
  const auto frontier = [&](TermId part) {
    if (part == bases_[id]) return leaf;
    return bases_[part] == kNoTerm ? operand(part) : kNoId;
  };
  const Id built =
      fold_region(terms, id, kLargestFittedRegion, frontier, [&](Op op, const Operands& parts) {
        return algebra_.apply(op, parts[0], parts[1], parts[2]);
      });
  if (built != kNoId) record(id, built, frontier);
  return built;
}

Id Inserter::build_sum(TermId id) {
  const Terms& terms = algebra_.terms();
  const Op op = terms[id].op;
  const std::int64_t sign = op == Op::Lt || op == Op::Le ? -1 : 1;
  Linear sum;
  sum.constant = op == Op::Lt || op == Op::Gt ? -1 : 0;
  stack_.assign(1, {id, sign});
  while (!stack_.empty()) {
    const auto [part, weight] = stack_.back();
    stack_.pop_back();
    const Term& term = terms[part];
    if (term.op == Op::Int) {
      sum.constant = checked_add(sum.constant, checked_mul(term.value, weight));
    } else if (part != id && !visits_[part].absorbed) {
      algebra_.accumulate(sum, classes_[part], weight);
    } else if (term.op == Op::Mul) {
      const std::size_t literal = terms[term.args[0]].op == Op::Int ? 0 : 1;
      stack_.emplace_back(term.args[1 - literal],
                          checked_mul(weight, terms[term.args[literal]].value));
    } else {
      if (term.op != Op::Neg) stack_.emplace_back(term.args[0], weight);
      stack_.emplace_back(term.operands().back(),
                          term.op == Op::Add ? weight : checked_sub(0, weight));
    }
  }
  if (!is_comparison(op)) return algebra_.sum(sum);
  if (op != Op::Eq && op != Op::Ne) return algebra_.non_negative(sum);
  return op == Op::Eq ? algebra_.zero(sum) : algebra_.negation(algebra_.zero(sum));
}

Id Inserter::build_junction(TermId id) {
  const Terms& terms = algebra_.terms();
  SmallVector<Id> operands;
  stack_.assign(1, {id, 0});
  while (!stack_.empty()) {
    const TermId part = stack_.back().first;
    stack_.pop_back();
    if (part != id && !visits_[part].absorbed) {
      operands.push_back(operand(part));
      continue;
    }
    for (const TermId next : terms[part].operands()) stack_.emplace_back(next, 0);
  }
  return algebra_.gather(terms[id].op == Op::And ? Kind::And : Kind::Or, as_span(operands));
}

Id Inserter::build(TermId id) {
  const Term term = algebra_.terms()[id];
  if (term.op == Op::Var) return algebra_.leaf(id);
  try {
    if (term.op == Op::And || term.op == Op::Or) return build_junction(id);
    if (is_additive(algebra_.terms(), term) || compares_numbers(algebra_.terms(), term))
      return build_sum(id);
    std::array<Id, 3> operands{kNoId, kNoId, kNoId};
    std::ranges::transform(term.operands(), operands.begin(),
                           [&](TermId part) { return operand(part); });
    return algebra_.apply(term.op, operands[0], operands[1], operands[2]);
  } catch (const Overflow&) {
    return algebra_.leaf(id);
  }
}

/// `built` is the normal form of the term, down to the parts for which `frontier` gives a node.
template <class Frontier>
void Inserter::record(TermId id, Id built, Frontier&& frontier) {
  if (recorder_.derivation() == nullptr || plain_.write(built) == id) return;
  Terms& terms = algebra_.terms();
  const auto written = [&](TermId part) {
    if (terms[part].op == Op::Int || terms[part].op == Op::Bool) return part;
    const Id node = part == id ? kNoId : frontier(part);
    return node == kNoId ? kNoTerm : plain_.write(node);
  };
  const auto join = [&](Op op, const Operands& parts) {
    return terms.apply(op, parts[0], parts[1], parts[2]);
  };
  recorder_.normal_form(fold_region(terms, id, terms.count(), written, join), built);
}

void Inserter::build_all() {
  const Terms& terms = algebra_.terms();
  for (const TermId id : order_) {
    const Op op = terms[id].op;
    save(id);
    if (classes_[id] == kNoId) find_base(id);
    if (op == Op::Int || op == Op::Bool || visits_[id].absorbed) continue;
    Id built = classes_[id];
    if (built == kNoId) {
      built = build(id);
      record(id, built, [&](TermId part) { return classes_[part]; });
    }
    // A comparison waits for its user, which may be an `if` that has no more need of it.
    if (!is_comparison(op)) {
      built = rewriter_.rewrite(built);
      if (algebra_.known(built).size > kLargestUnfitted) built = fitter_.fit(built);
    }
    classes_[id] = built;
    if (algebra_.is_literal(built)) bases_[id] = kNoTerm;
  }
}

Id Inserter::insert_as_written(TermId term) {
  walk({&term, 1}, false);
  build_all();
  return operand(term);
}

Id Inserter::insert(TermId term) { return rewriter_.rewrite(insert_as_written(term)); }

SourceMap Inserter::insert_outputs(std::span<const TermId> outputs, std::span<Id> roots) {
  walk(outputs, true);
  build_all();
  for (const TermId output : outputs) {
    if (!algebra_.terms()[output].is_bool) fit(output);
  }
  for (std::size_t i = 0; i < outputs.size(); ++i)
    roots[i] = rewriter_.rewrite(operand(outputs[i]));
  return {outputs, order_, classes_};
}

}  // namespace shapesat::rules
