#include "rules/rewrite/inserter.h"

#include <algorithm>

namespace shapesat::rules {
namespace {

/// A term in one variable is fitted as soon as it grows past this size.
constexpr std::uint32_t kLargestUnfitted = 40;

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
  for (const TermId id : inserted_) classes_[id] = kNoId;
  inserted_.clear();
}

/// Lists in `order_`, operands first, the terms below `roots`: all, or those that have no class.
void Inserter::walk(std::span<const TermId> roots, bool whole) {
  const Terms& terms = algebra_.terms();
  if (classes_.size() < terms.count()) {
    classes_.resize(terms.count() * 2, kNoId);
    visits_.resize(terms.count() * 2);
  }
  ++walks_;
  order_.clear();
  stack_.clear();
  const auto enter = [&](TermId id, bool absorbable) {
    const bool is_first_use = visits_[id].walk != walks_;
    visits_[id] = {walks_, is_first_use && absorbable && classes_[id] == kNoId};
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

/// Where terms in different variables meet, each has reached its last chance to be fitted.
void Inserter::fit_operands(std::span<Id> operands) {
  LeafSet leaves = 0;
  for (const Id id : operands) leaves |= algebra_.known(id).leaves;
  if (Piecewise::is_one_leaf(leaves)) return;
  for (Id& id : operands) {
    const Knowledge& known = algebra_.known(id);
    if (!known.is_bool && (known.below & kinds(Kind::Min, Kind::Max, Kind::If)) != 0)
      id = fitter_.fit(id);
  }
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
    const std::array<Id, 3> unfitted = operands;
    fit_operands(std::span(operands).first(arity(term.op)));
    for (std::size_t i = 0; i < arity(term.op); ++i) {
      if (operands[i] != unfitted[i]) classes_[term.args[i]] = operands[i];
    }
    return algebra_.apply(term.op, operands[0], operands[1], operands[2]);
  } catch (const Overflow&) {
    return algebra_.leaf(id);
  }
}

/// `built` is `kNoId` for an absorbed term.
void Inserter::record(TermId id, Id built) {
  Terms& terms = algebra_.terms();
  Term term = terms[id];
  if (term.op == Op::Var || (built != kNoId && plain_.write(built) == id)) return;
  for (TermId& part : std::span(term.args).first(arity(term.op))) {
    if (arity(terms[part].op) == 0 && terms[part].op != Op::Var) continue;
    part = visits_[part].absorbed ? shadows_[part] : plain_.write(classes_[part]);
  }
  shadows_.resize(classes_.size());
  shadows_[id] = terms.apply(term.op, term.args[0], term.args[1], term.args[2]);
  if (built != kNoId) recorder_.normal_form(shadows_[id], built);
}

void Inserter::build_all() {
  for (const TermId id : order_) {
    const Op op = algebra_.terms()[id].op;
    if (op == Op::Int || op == Op::Bool) continue;
    Id built = classes_[id];
    if (built == kNoId) {
      if (!visits_[id].absorbed) built = build(id);
      if (recorder_.journal() != nullptr) record(id, built);
      if (built == kNoId) continue;
      inserted_.push_back(id);
    }
    // A comparison waits for its user, which may be an `if` that has no more need of it.
    if (!is_comparison(op)) {
      built = rewriter_.rewrite(built);
      if (algebra_.known(built).size > kLargestUnfitted) built = fitter_.fit(built);
    }
    classes_[id] = built;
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
  for (std::size_t i = 0; i < outputs.size(); ++i)
    roots[i] = rewriter_.rewrite(operand(outputs[i]));
  return {outputs, order_, classes_};
}

}  // namespace shapesat::rules
