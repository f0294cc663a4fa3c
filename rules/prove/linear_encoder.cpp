#include "rules/prove/linear_encoder.h"

#include <algorithm>
#include <optional>

#include "rules/algebra/polynomial.h"
#include "rules/limits.h"

namespace shapesat::rules::linear {
namespace {

using Shape = Formula::Shape;

/// A bound beyond this only says that a variable is an int64, which few claims turn on.
constexpr Wide kHuge = Wide{1} << 48U;
/// A factor's bound beyond this would swamp the other weights of a product's lemma.
constexpr Wide kLargestFactorBound = Wide{1} << 16U;

bool within(Wide value, Wide limit) { return -limit <= value && value <= limit; }

}  // namespace

void Encoder::start() {
  ++claim_number_;
  formulas_.clear();
  factorings_.clear();
  bounds_.clear();
  lemmas_.clear();
  atoms_.clear();
  used_facts_.clear();
  goals_.clear();
  opened_ = 0;
  complete_ = true;
}

void Encoder::encode(Id claim) {
  start();
  goals_.push_back(condition(claim, false));
  open_atoms();
  for (Unknown next = 0; next < atoms_.size() && !facts_.empty(); ++next) {
    use_facts_about(atoms_[next].term);
    open_atoms();
  }
  for (Unknown unknown = 0; unknown < atoms_.size(); ++unknown) bound(unknown);
  goal_ = formulas_.join(Shape::All, goals_);
}

/// The reference lasts until the next call.
Encoder::Memo& Encoder::memo(Id id) {
  if (id >= memos_.size()) memos_.resize(std::size_t{2} * algebra_.graph().node_count());
  if (memos_[id].claim != claim_number_) memos_[id] = {.claim = claim_number_};
  return memos_[id];
}

void Encoder::open_atoms() {
  for (; opened_ < atoms_.size(); ++opened_) {
    const Id id = atoms_[opened_].term;
    if (algebra_.kind(id) == Kind::Leaf) continue;
    if (atoms_.size() < kEnoughUnknowns && algebra_.children(id).size() <= kMostLinearOperands) {
      define(opened_);
    } else {
      complete_ = false;
    }
  }
}

void Encoder::use_facts_about(Id term) {
  facts_.any_about(term, [&](Id fact) {
    if (memo(fact).used_as_fact) return false;
    if (used_facts_.size() == kMostLinearFacts || atoms_.size() >= kEnoughUnknowns) {
      complete_ = false;
      return true;
    }
    memo(fact).used_as_fact = true;
    used_facts_.push_back(fact);
    goals_.push_back(condition(fact, true));
    return false;
  });
}

Form Encoder::form_of(Id id, int depth) {
  if (algebra_.kind(id) == Kind::Int) return {.constant = algebra_.value(id)};
  if (const Memo& known = memo(id); known.has_form) return known.form;
  const Form form = translate(id, depth + 1);
  Memo& entry = memo(id);
  entry.has_form = true;
  entry.form = form;
  return form;
}

Form Encoder::translate(Id id, int depth) {
  const std::span<const Id> children = algebra_.children(id);
  if (depth > kDeepestLinear || children.size() > kMostLinearOperands) return new_atom(id);
  if (algebra_.kind(id) == Kind::Mod) return remainder(id, depth);
  if (truncates(operator_of(algebra_.head(id)))) return form_of(algebra_.floored(id), depth);
  if (algebra_.kind(id) != Kind::Sum) return new_atom(id);
  Row row(algebra_.value(id));
  const std::span<const std::int64_t> weights = algebra_.weights(id);
  for (std::size_t i = 0; i < children.size(); ++i) {
    forms_.add(row, form_of(children[i], depth), weights[i]);
  }
  return forms_.store(row);
}

Form Encoder::new_atom(Id id) {
  if (atoms_.size() == kMostUnknowns) throw Overflow{};
  atoms_.push_back({id});
  return forms_.single(static_cast<Unknown>(atoms_.size() - 1));
}

/// `a % b` is `a - b * (a // b)`, even where `b` is 0.
Form Encoder::remainder(Id id, int depth) {
  const Id dividend = algebra_.children(id)[0];
  const Id divisor = algebra_.children(id)[1];
  const Id quotient = algebra_.divide(Kind::Div, dividend, divisor);
  Row row;
  forms_.add(row, form_of(dividend, depth), 1);
  if (algebra_.kind(divisor) == Kind::Int) {
    forms_.add(row, form_of(quotient, depth), checked_sub(0, algebra_.value(divisor)));
  } else {
    forms_.add(row, form_of(algebra_.multiply(divisor, quotient), depth), -1);
  }
  return forms_.store(row);
}

FormulaId Encoder::condition(Id id, bool truth, int depth) {
  const std::size_t side = truth ? 1 : 0;
  if (const FormulaId known = memo(id).by_truth[side]; known != kUnset) return known;
  const FormulaId made = translate_condition(id, truth, depth + 1);
  memo(id).by_truth[side] = made;
  return made;
}

FormulaId Encoder::translate_condition(Id id, bool truth, int depth) {
  const Kind kind = algebra_.kind(id);
  const std::span<const Id> children = algebra_.children(id);
  if (kind == Kind::Bool) return (algebra_.value(id) != 0) == truth ? kTrue : kFalse;
  if (depth > kDeepestLinear || formulas_.count() > kMostFormulas ||
      atoms_.size() >= kEnoughUnknowns) {
    // No formula is ever negated, so it is safe to ask for less.
    complete_ = false;
    return kTrue;
  }
  switch (kind) {
    case Kind::Leaf:
      return formulas_.at_least_zero(truth ? -1 : 0, {{form_of(id), truth ? 1 : -1}});
    case Kind::NonNegative:
      return formulas_.at_least_zero(truth ? 0 : -1, {{form_of(children[0]), truth ? 1 : -1}});
    case Kind::Zero: {
      const Form form = form_of(children[0]);
      if (truth) return formulas_.zero(0, {{form, 1}});
      return formulas_.any(
          {formulas_.at_least_zero(-1, {{form, 1}}), formulas_.at_least_zero(-1, {{form, -1}})});
    }
    case Kind::Not:
      return condition(children[0], !truth, depth);
    case Kind::If:
      return formulas_.any({formulas_.all({condition(children[0], true, depth),
                                           condition(children[1], truth, depth)}),
                            formulas_.all({condition(children[0], false, depth),
                                           condition(children[2], truth, depth)})});
    default: {
      SmallVector<FormulaId> parts;
      for (const Id child : children) parts.push_back(condition(child, truth, depth));
      return formulas_.join((kind == Kind::And) == truth ? Shape::All : Shape::Any, as_span(parts));
    }
  }
}

void Encoder::define(Unknown unknown) {
  const Id id = atoms_[unknown].term;
  const std::span<const Id> children = algebra_.children(id);
  switch (algebra_.kind(id)) {
    case Kind::Min:
    case Kind::Max:
      define_extremum(unknown, id);
      break;
    case Kind::Div:
      if (algebra_.is_literal(children[1]) && algebra_.value(children[1]) > 0) {
        define_quotient_by(algebra_.value(children[1]), unknown, id);
      } else {
        define_quotient(unknown, id);
      }
      break;
    case Kind::Product:
      define_product(unknown, id);
      break;
    case Kind::If: {
      const Form self = form_of(id);
      const FormulaId cases = formulas_.any(
          {formulas_.all({condition(children[0], true),
                          formulas_.zero(0, {{self, 1}, {form_of(children[1]), -1}})}),
           formulas_.all({condition(children[0], false),
                          formulas_.zero(0, {{self, 1}, {form_of(children[2]), -1}})})});
      atoms_[unknown].ceiling = atoms_[unknown].floor = lemma(cases);
      break;
    }
    default:
      if (is_bitwise(operator_of(algebra_.head(id)))) bound_bitwise(unknown, id);
      complete_ = false;
  }
}

/// Of operands that are not negative, `&` is at most each, `|` at least each, and `|` and `^` at
/// most their sum.
void Encoder::bound_bitwise(Unknown unknown, Id id) {
  const Op op = operator_of(algebra_.head(id));
  const std::span<const Id> operands = algebra_.children(id);
  const auto is_natural = [&](Id operand) { return algebra_.known(operand).range.low >= 0; };
  if (op != Op::BitAnd && !std::ranges::all_of(operands, is_natural)) return;
  const Form self = forms_.single(unknown);
  const std::int64_t sign = op == Op::BitAnd ? -1 : 1;
  Row total;
  for (const Id operand : operands) {
    if (!is_natural(operand)) continue;
    const Form form = form_of(operand);
    forms_.add(total, form, 1);
    if (op != Op::BitXor) lemma(formulas_.at_least_zero(0, {{self, sign}, {form, -sign}}));
  }
  if (op != Op::BitAnd) lemma(formulas_.at_least_zero(0, {{forms_.store(total), 1}, {self, -1}}));
}

void Encoder::define_extremum(Unknown unknown, Id id) {
  const Form self = form_of(id);
  const std::int64_t sign = algebra_.kind(id) == Kind::Max ? 1 : -1;
  SmallVector<FormulaId> passes;
  SmallVector<FormulaId> reaches;
  for (const Id child : algebra_.children(id)) {
    const Form operand = form_of(child);
    passes.push_back(formulas_.at_least_zero(0, {{self, sign}, {operand, -sign}}));
    reaches.push_back(formulas_.at_least_zero(0, {{self, -sign}, {operand, sign}}));
  }
  Atom& atom = atoms_[unknown];
  atom.floor = lemma(formulas_.join(Shape::All, as_span(passes)));
  atom.ceiling = lemma(formulas_.join(Shape::Any, as_span(reaches)));
  if (sign < 0) std::swap(atom.floor, atom.ceiling);
}

void Encoder::define_quotient_by(std::int64_t step, Unknown unknown, Id id) {
  const Form self = form_of(id);
  const Form dividend = form_of(algebra_.children(id)[0]);
  atoms_[unknown].ceiling = lemma(formulas_.at_least_zero(0, {{dividend, 1}, {self, -step}}));
  atoms_[unknown].floor = lemma(formulas_.at_least_zero(step - 1, {{dividend, -1}, {self, step}}));
}

void Encoder::define_quotient(Unknown unknown, Id id) {
  const Id divisor_term = algebra_.children(id)[1];
  const Form self = form_of(id);
  const Form dividend = form_of(algebra_.children(id)[0]);
  const Form divisor = form_of(divisor_term);
  const Interval range = algebra_.known(divisor_term).range;
  const Form whole = form_of(algebra_.multiply(divisor_term, id));
  const std::optional<Division> split =
      split_multiples(algebra_, algebra_.children(id)[0], divisor_term);
  if (split && algebra_.is_integer(split->remainder, 0)) {
    lemma(formulas_.zero(0, {{dividend, 1}, {whole, -1}}));
  }
  const bool never_negative = algebra_.known(id).range.low >= 0;
  // The remainder has the divisor's sign and is smaller, so a divisor of 0 fits neither sign.
  const auto with_sign = [&](std::int64_t sign) {
    return formulas_.all(
        {formulas_.at_least_zero(0, {{dividend, sign}, {whole, -sign}}),
         never_negative ? formulas_.at_least_zero(0, {{whole, sign}, {self, -1}}) : kTrue,
         formulas_.at_least_zero(-1, {{divisor, sign}, {dividend, -sign}, {whole, sign}})});
  };
  const FormulaId cases = formulas_.any(
      {range.high > 0 ? with_sign(1) : kFalse, range.low < 0 ? with_sign(-1) : kFalse,
       range.contains(0)
           ? formulas_.all({formulas_.zero(0, {{divisor, 1}}), formulas_.zero(0, {{self, 1}})})
           : kFalse});
  atoms_[unknown].ceiling = atoms_[unknown].floor = lemma(cases);
}

/// Relates a product to each factor and the product of the others.
void Encoder::define_product(Unknown unknown, Id id) {
  const std::span<const Id> factors = algebra_.children(id);
  for (const Id factor : factors) {
    const std::uint64_t unknowns = forms_.unknowns(form_of(factor));
    atoms_[unknown].factors |= unknowns;
  }
  if (factors.size() == 2) {
    bound_product(unknown, factors[0], factors[1]);
    return;
  }
  for (std::size_t i = 0; i < factors.size() && atoms_.size() < kEnoughUnknowns / 2; ++i) {
    if (i > 0 && factors[i] == factors[i - 1]) continue;
    SmallVector<Id> others(factors.begin(), factors.end());
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(i));
    bound_product(unknown, factors[i], algebra_.monomial(as_span(others)));
  }
}

/// McCormick's lemmas: for ends `l` and `r` of the ranges, `(left - l) * (right - r)` has one sign.
void Encoder::bound_product(Unknown unknown, Id left, Id right) {
  const Form product = forms_.single(unknown);
  factorings_.push_back({unknown, form_of(left), form_of(right)});
  const Interval left_range = algebra_.known(left).range;
  const Interval right_range = algebra_.known(right).range;
  for (const bool left_low : {true, false}) {
    for (const bool right_low : {true, false}) {
      const Wide left_end = left_low ? left_range.low : left_range.high;
      const Wide right_end = right_low ? right_range.low : right_range.high;
      if (!within(left_end, kLargestFactorBound) || !within(right_end, kLargestFactorBound))
        continue;
      const std::int64_t sign = left_low == right_low ? 1 : -1;
      lemma(formulas_.at_least_zero(narrowed(sign * left_end * right_end),
                                    {{product, sign},
                                     {form_of(left), narrowed(-sign * right_end)},
                                     {form_of(right), narrowed(-sign * left_end)}}));
    }
  }
}

void Encoder::bound(Unknown unknown) {
  const Interval range = algebra_.known(atoms_[unknown].term).range;
  const Wide limit = formulas_.largest_constant() > kHuge ? kInt64Max : kHuge;
  const auto add = [&](std::int64_t sign, Wide constant) {
    if (!within(constant, limit)) return;
    bounds_.push_back(forms_.single(unknown, sign));
    bounds_.back().constant = narrowed(constant);
  };
  add(1, -range.low);
  add(-1, range.high);
}

}  // namespace shapesat::rules::linear
