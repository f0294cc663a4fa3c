#include "rules/context/costs.h"

#include <algorithm>
#include <bit>

namespace shapesat::rules {
namespace {

/// An operator's price, where a preference adds 1 to it.
constexpr int kSizeUnit = 16;

bool divides(Op op) { return about(op).fails == Fails::AtZero; }

bool is_negative(const Terms& terms, TermId id) {
  const Term& term = terms[id];
  if (term.op == Op::Mul) return terms[term.args[0]].op == Op::Int && terms[term.args[0]].value < 0;
  if (term.op == Op::Sub)
    return terms[term.args[0]].op == Op::Int && terms[term.args[0]].value <= 0;
  return term.op == Op::Neg || (term.op == Op::Int && term.value < 0);
}

}  // namespace

std::size_t count_negative_divisions(const Terms& terms, std::span<const TermId> roots) {
  if (!has_operator(terms, roots, divides)) return 0;
  return static_cast<std::size_t>(std::ranges::count_if(terms.reached(roots), [&](TermId id) {
    const Term& term = terms[id];
    return divides(term.op) &&
           (is_negative(terms, term.args[0]) || is_negative(terms, term.args[1]));
  }));
}

Prices size_prices(const Algebra& algebra) {
  return [&algebra](Op op, Id a, Id b) {
    const auto is_negated = [&](Id id) {
      if (id == kNoId) return false;
      if (algebra.is_literal(id)) return algebra.value(id) < 0;
      return algebra.kind(id) == Kind::Sum && algebra.value(id) <= 0 &&
             std::ranges::all_of(algebra.weights(id), [](std::int64_t w) { return w < 0; });
    };
    const bool is_avoided = divides(op) && (is_negated(a) || is_negated(b));
    return kSizeUnit * static_cast<int>(size_of(op)) + (is_avoided ? 1 : 0);
  };
}

GpuCost::GpuCost(ContextState& state, std::span<const TermId> input) : state_(state) {
  const std::size_t roundings = count_roundings(input);
  if (roundings > 0 && may_truncate(input) == Verdict::Fails) allowed_roundings_ = roundings;
}

bool GpuCost::is_natural(Id id) {
  if (id == kNoId) return false;
  Algebra& algebra = state_.algebra;
  if (algebra.known(id).range.low >= 0) return true;
  if (!naturals_.contains(id)) {
    try {
      naturals_[id] = state_.prover.decide(algebra.non_negative(id)).holds();
    } catch (const Overflow&) {
      naturals_[id] = false;
    }
  }
  return naturals_[id];
}

DivisionForm GpuCost::form_of(Op op, Id dividend, Id divisor) {
  const Algebra& algebra = state_.algebra;
  DivisionForm form{.is_prepared = state_.options.cost == Cost::Emitted};
  if (divisor != kNoId && algebra.is_literal(divisor))
    form.literal_divisor = algebra.value(divisor);
  form.is_shift = is_division(op) && is_power_of_two(form.literal_divisor.value_or(0));
  form.rounds_alike = !form.is_shift && is_natural(divisor) && is_natural(dividend);
  return form;
}

DivisionForm GpuCost::form_of(TermId division) {
  if (const auto known = forms_.find(division); known != forms_.end()) return known->second;
  Terms& terms = state_.terms();
  const Term term = terms[division];
  DivisionForm form{.is_prepared = state_.options.cost == Cost::Emitted};
  if (terms[term.args[1]].op == Op::Int) form.literal_divisor = terms[term.args[1]].value;
  form.is_shift = is_division(term.op) && is_power_of_two(form.literal_divisor.value_or(0));
  const auto is = [&](TermId operand, Op comparison) {
    return state_.decide(terms.apply(comparison, operand, terms.integer(0))) == Verdict::Holds;
  };
  const auto both_are = [&](Op comparison) {
    return is(term.args[1], comparison) && is(term.args[0], comparison);
  };
  form.rounds_alike =
      is_division(term.op) && !form.is_shift && (both_are(Op::Ge) || both_are(Op::Le));
  return forms_[division] = form;
}

Prices GpuCost::prices() {
  return [this](Op op, Id a, Id b) {
    // In halves: a product mostly goes into the addition that uses it.
    if (op == Op::Mul) return 1;
    if (!divides(op)) return op == Op::Partial ? 0 : 2 * instructions_of(op);
    const DivisionForm form = form_of(op, a, b);
    const bool is_barred = state_.options.cost == Cost::Gpu && allowed_roundings_ == 0 &&
                           is_division(op) && !form.is_shift && !form.rounds_alike;
    return is_barred ? kDearestOperator : 2 * division_instructions(op, form);
  };
}

GpuCost::Total GpuCost::of(std::span<const TermId> roots) {
  const Terms& terms = state_.terms();
  return {gpu_instructions(terms, roots, [this](TermId id) { return form_of(id); }),
          terms.size(roots)};
}

bool GpuCost::rounding_matters(TermId id) {
  if (state_.options.cost != Cost::Gpu || !is_division(state_.terms()[id].op)) return false;
  const DivisionForm form = form_of(id);
  return !form.is_shift && !form.rounds_alike;
}

std::size_t GpuCost::count_roundings(std::span<const TermId> roots) {
  return static_cast<std::size_t>(std::ranges::count_if(
      state_.terms().reached(roots), [this](TermId id) { return rounding_matters(id); }));
}

Verdict GpuCost::may_truncate(std::span<const TermId> roots) {
  Terms& terms = state_.terms();
  std::vector<TermId> truncated(roots.begin(), roots.end());
  transform(terms, truncated, [&](TermId original, TermId id) {
    // A shift rounds down everywhere, but the input may not be written with one.
    const Term term = terms[id];
    if (!is_division(term.op) || form_of(original).rounds_alike) return id;
    return terms.apply(term.op == Op::Div ? Op::TruncDiv : Op::TruncMod, term.args[0],
                       term.args[1]);
  });
  TermId same = terms.boolean(true);
  for (std::size_t i = 0; i < roots.size(); ++i) {
    same = terms.apply(Op::And, same, terms.apply(Op::Eq, roots[i], truncated[i]));
  }
  return state_.decide(same);
}

bool GpuCost::rounds_like_input(std::span<const TermId> results) {
  const std::size_t roundings = count_roundings(results);
  if (roundings <= allowed_roundings_) return true;
  std::vector<TermId> respelled(results.begin(), results.end());
  respell(respelled);
  return may_truncate(respelled) == Verdict::Holds;
}

void GpuCost::respell(std::span<TermId> results) {
  if (state_.options.cost != Cost::Gpu) return;
  Terms& terms = state_.terms();
  transform(terms, results, [&](TermId, TermId id) {
    const Term term = terms[id];
    if (!is_division(term.op) || terms[term.args[1]].op != Op::Int) return id;
    const std::int64_t divisor = terms[term.args[1]].value;
    if (!is_power_of_two(divisor)) return id;
    const int bits = std::countr_zero(static_cast<std::uint64_t>(divisor));
    const TermId respelled =
        term.op == Op::Div ? terms.apply(Op::ShiftRight, term.args[0], terms.integer(bits))
                           : terms.apply(Op::BitAnd, term.args[0], terms.integer(divisor - 1));
    if (Derivation* derivation = state_.recorder.derivation())
      derivation->push_back({.before = id, .after = respelled});
    return respelled;
  });
}

}  // namespace shapesat::rules
