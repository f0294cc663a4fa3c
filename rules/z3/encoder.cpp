#include "rules/z3/encoder.h"

#include <algorithm>
#include <utility>

namespace shapesat::rules::smt {
namespace {

/// A term beyond one of these is given a name, which keeps the work linear in the graph.
constexpr std::size_t kMaxSummands = 32;
constexpr std::size_t kMaxTermDegree = 5;
constexpr Wide kMaxTermCoefficient = Wide{1} << 80U;
constexpr std::size_t kMaxFormulaDepth = 64;

bool is_handy(const Polynomial& polynomial) {
  return polynomial.summands().size() <= kMaxSummands && polynomial.degree() <= kMaxTermDegree &&
         std::ranges::all_of(polynomial.summands(), [](const Summand& summand) {
           return std::max(summand.coefficient, -summand.coefficient) <= kMaxTermCoefficient;
         });
}

Encoder::Meaning as_meaning(Encoder::Meaning meaning) { return meaning; }
Encoder::Meaning as_meaning(Polynomial number) { return {.number = std::move(number)}; }
Encoder::Meaning as_meaning(Formula formula) { return {.formula = formula}; }

}  // namespace

Formula Encoder::encode(TermId condition, std::size_t max_terms) {
  std::vector<TermId> pending{condition};
  while (!pending.empty()) {
    if (encoded_.size() >= max_terms) return nullptr;
    const TermId id = pending.back();
    const std::size_t waiting = pending.size();
    for (const TermId operand : terms_[id].operands()) {
      if (!meanings_.contains(operand)) pending.push_back(operand);
    }
    if (pending.size() > waiting) continue;
    pending.pop_back();
    if (meanings_.contains(id)) continue;
    meanings_.emplace(id, meaning_of(id));
    encoded_.push_back(id);
  }
  const Meaning& meaning = meanings_.at(condition);
  return terms_[condition].is_bool ? meaning.formula : session_.negation(equal(meaning.number, 0));
}

void Encoder::push() {
  session_.push();
  mark_ = {.terms = encoded_.size(),
           .inputs = inputs_.size(),
           .comparisons = outline_.comparisons.size(),
           .products = outline_.products.size(),
           .divisions = outline_.divisions.size(),
           .applications = applications_.size(),
           .unknowns = unknowns_,
           .bits = bits_};
}

void Encoder::pop() {
  session_.pop();
  for (const TermId id : std::span(encoded_).subspan(mark_.terms)) meanings_.erase(id);
  for (const Division& gone : std::span(outline_.divisions).subspan(mark_.divisions)) {
    const auto entry = division_index_.find({gone.dividend, gone.divisor});
    if (entry != division_index_.end() && entry->second >= mark_.divisions)
      division_index_.erase(entry);
  }
  encoded_.resize(mark_.terms);
  inputs_.resize(mark_.inputs);
  outline_.comparisons.resize(mark_.comparisons);
  outline_.products.resize(mark_.products);
  outline_.divisions.resize(mark_.divisions);
  applications_.resize(mark_.applications);
  unknowns_ = mark_.unknowns;
  bits_ = mark_.bits;
}

Encoder::Meaning Encoder::meaning_of(TermId id) {
  const Term& term = terms_[id];
  if (term.op == Op::Int) return {.number = term.value};
  if (term.op == Op::Bool) return {.formula = session_.truth(term.value != 0)};
  if (term.op == Op::Var) {
    const Polynomial unknown = variable(id);
    if (!term.is_bool) return {.number = unknown};
    return {.formula = session_.is_nonnegative(unknown - 1)};
  }
  const auto operand_at = [&](std::size_t i) -> const Meaning& {
    return meanings_.at(term.args[std::min(i, arity(term.op) - 1)]);
  };
  Meaning meaning = with_entry(term.op, [&](auto& entry) {
    return as_meaning(
        call_column(entry.encode, operand_at(0), operand_at(1), operand_at(2), *this));
  });
  if (!term.is_bool) return is_handy(meaning.number) ? meaning : as_meaning(named(meaning.number));
  for (const TermId operand : term.operands()) {
    meaning.depth = std::max(meaning.depth, meanings_.at(operand).depth + 1);
  }
  if (meaning.depth <= kMaxFormulaDepth) return meaning;
  Formula name = session_.is_nonnegative(fresh());
  session_.add(session_.same(name, meaning.formula));
  return {.formula = name};
}

Polynomial Encoder::variable(TermId id) {
  Polynomial unknown = fresh();
  inputs_.push_back({id, unknowns_});
  if (terms_.variable_of(id).sort == Sort::Dim) session_.add(at_least(unknown, 0));
  return unknown;
}

Polynomial Encoder::fresh() { return Polynomial::of({++unknowns_}); }

Polynomial Encoder::named(const Polynomial& value) {
  Polynomial name = fresh();
  session_.add(equal(name, value));
  return name;
}

Encoder::Meaning Encoder::choice(Formula test, const Meaning& a, const Meaning& b) {
  if (a.formula != nullptr) return {.formula = session_.choice(test, a.formula, b.formula)};
  if (a.number == b.number) return a;
  Polynomial chosen = fresh();
  session_.add_if(test, equal(chosen, a.number));
  session_.add_if(session_.negation(test), equal(chosen, b.number));
  return {.number = std::move(chosen)};
}

Formula Encoder::same(const Meaning& a, const Meaning& b) {
  return a.formula != nullptr ? session_.same(a.formula, b.formula) : equal(a.number, b.number);
}

Polynomial Encoder::maximum(const Polynomial& a, const Polynomial& b) {
  if (const Polynomial gap = a - b; gap.is_constant()) return gap.constant() >= 0 ? a : b;
  Polynomial larger = fresh();
  session_.add(session_.all({at_least(larger, a), at_least(larger, b)}));
  session_.add(session_.any({at_least(a, larger), at_least(b, larger)}));
  return larger;
}

Polynomial Encoder::product(Polynomial a, Polynomial b) {
  if (a.is_constant()) std::swap(a, b);
  std::optional<Polynomial> result = multiply(a, b);
  // Two names always multiply, and so do a name and a constant.
  while (!result || !is_handy(*result)) {
    a = named(a);
    if (!b.is_constant()) b = named(b);
    result = multiply(a, b);
  }
  if (!a.is_constant() && !b.is_constant()) outline_.products.push_back({a, b});
  return *result;
}

Division Encoder::division(const Polynomial& a, const Polynomial& b) {
  if (b.is_constant() && (a.is_constant() || b.constant() == 0)) {
    const Wide quotient = floor_div(a.constant(), b.constant());
    return {a, b, quotient, a - (quotient * b.constant())};
  }
  const auto [entry, is_new] = division_index_.try_emplace({a, b}, outline_.divisions.size());
  if (!is_new) return outline_.divisions[entry->second];
  const Polynomial quotient = fresh();
  const Polynomial rest = a - product(quotient, b);
  if (!b.is_constant() || b.constant() > 0) {
    session_.add_if(at_least(b, 1), session_.all({at_least(rest, 0), at_least(b - 1, rest)}));
  }
  if (!b.is_constant() || b.constant() < 0) {
    session_.add_if(at_least(-1, b), session_.all({at_least(0, rest), at_least(rest, b + 1)}));
  }
  if (!b.is_constant()) {
    session_.add_if(equal(b, 0), session_.all({equal(quotient, 0), equal(rest, a)}));
  }
  outline_.divisions.push_back({a, b, quotient, rest});
  return outline_.divisions.back();
}

Division Encoder::truncation(const Polynomial& a, const Polynomial& b) {
  Division result = division(a, b);
  const Formula signs_differ = session_.choice(at_least(a, 0), at_least(-1, b), at_least(b, 1));
  const Formula rounds_up =
      session_.all({signs_differ, session_.negation(equal(result.remainder, 0))});
  const Polynomial quotient = choice(rounds_up, {result.quotient + 1}, {result.quotient}).number;
  const Polynomial rest = a - product(quotient, b);
  // Z3 would need lemmas to see that the two products differ by the divisor.
  session_.add_if(rounds_up, equal(rest, result.remainder - b));
  session_.add_if(session_.negation(rounds_up), equal(rest, result.remainder));
  result.quotient = quotient;
  result.remainder = rest;
  if (!b.is_constant()) outline_.divisions.push_back(result);
  return result;
}

Polynomial Encoder::application(const Polynomial& function, const Polynomial& argument) {
  Polynomial result = fresh();
  applications_.push_back({named(function), named(argument), result});
  session_.add(session_.is_result("call", function, argument, result));
  session_.add_if(at_least(function, 0), at_least(result, 0));
  return result;
}

Formula Encoder::at_least(const Polynomial& a, const Polynomial& b) {
  outline_.comparisons.push_back(a - b);
  return session_.is_nonnegative(outline_.comparisons.back());
}

Formula Encoder::equal(const Polynomial& a, const Polynomial& b) {
  return session_.all({at_least(a, b), at_least(b, a)});
}

}  // namespace shapesat::rules::smt
