// Takes the variables out of a term one at a time, as Fourier and Motzkin do. An end is the term at
// an end of the variable if that can be proved, and else is put together from its operands' ends.
#include <algorithm>
#include <optional>

#include "rules/context/assumptions.h"
#include "rules/limits.h"
#include "rules/loops/isolation.h"
#include "rules/loops/questions.h"

namespace shapesat::rules {
namespace {

/// Finds ends without one variable. `kNoTerm` stands for an infinite one.
class Eliminator {
 public:
  Eliminator(Context& context, std::vector<TermId>& facts, TermId variable,
             egraph::Budget& backstops)
      : context_(context),
        terms_(context.terms()),
        facts_(facts),
        variable_(variable),
        occurs_(terms_, variable),
        backstops_(backstops) {}

  TermId end_of(TermId id, bool is_upper) {
    if (id == kNoTerm || !occurs_.in(id)) return id;
    backstops_.poll();
    if (--steps_ < 0 || backstops_.exhausted()) return kNoTerm;
    TermId end = id == variable_ ? kNoTerm : at_an_end(id, is_upper);
    if (end == kNoTerm)
      end = tightest(from_operands(id, is_upper), numeric(id, is_upper), is_upper);
    for (const TermId guess : guess_bounds(terms_, facts_, id, occurs_, is_upper)) {
      if (is_end(guess, id, is_upper)) end = tightest(end, guess, is_upper);
    }
    return simplified(end);
  }

  /// Replaces the facts that mention the variable by what they say of the others.
  void eliminate_from_facts() {
    const std::vector<TermId> lows = ends_of_variable(false);
    const std::vector<TermId> highs = ends_of_variable(true);
    std::erase_if(facts_, [&](TermId fact) { return occurs_.in(fact); });
    for (const TermId low : lows) {
      for (const TermId high : highs) {
        if (facts_.size() < 2 * kMostBoundingFacts) facts_.push_back(apply(Op::Le, low, high));
      }
    }
  }

 private:
  TermId apply(Op op, TermId a, TermId b) {
    return a == kNoTerm || b == kNoTerm ? kNoTerm : terms_.apply(op, a, b);
  }
  bool is(TermId id, Op comparison, std::int64_t number) {
    return context_.holds(terms_.apply(comparison, id, terms_.integer(number)));
  }
  bool is_end(TermId end, TermId id, bool is_upper) {
    const TermId claim = terms_.apply(is_upper ? Op::Le : Op::Ge, id, end);
    return context_.prove(claim, Persistence::OneTry).verdict == Verdict::Holds;
  }

  TermId tightest(TermId a, TermId b, bool is_upper) {
    if (a == kNoTerm || b == kNoTerm) return std::min(a, b);
    return terms_.apply(is_upper ? Op::Min : Op::Max, a, b);
  }

  /// Within an arm of a choice an end stays as it is, since the arm's facts do not hold around it.
  TermId simplified(TermId end) {
    if (end == kNoTerm || arms_ > 0) return end;
    const TermId smaller = context_.simplify({&end, 1})[0];
    return occurs_.in(smaller) ? end : smaller;
  }

  TermId numeric(TermId id, bool is_upper) {
    const Interval range = context_.bounds(id);
    const Wide end = is_upper ? range.high : range.low;
    return fits_int64(end) ? terms_.integer(static_cast<std::int64_t>(end)) : kNoTerm;
  }

  std::vector<TermId> ends_of_variable(bool is_upper) {
    std::vector<TermId> ends = guess_bounds(terms_, facts_, variable_, occurs_, is_upper);
    std::erase_if(ends, [&](TermId guess) { return !is_end(guess, variable_, is_upper); });
    if (!is_upper && terms_.variable_of(variable_).sort != Sort::Int)
      ends.push_back(terms_.integer(0));
    return ends;
  }

  TermId at_an_end(TermId id, bool is_upper) {
    for (const bool is_last : {is_upper, !is_upper}) {
      std::optional<TermId>& place = places_[is_last ? 1 : 0];
      if (!place) place = end_of(variable_, is_last);
      if (*place == kNoTerm) continue;
      TermId guess = id;
      transform(terms_, {&guess, 1},
                [&](TermId part, TermId rebuilt) { return part == variable_ ? *place : rebuilt; });
      if (is_end(guess, id, is_upper)) return guess;
    }
    return kNoTerm;
  }

  TermId from_operands(TermId id, bool is_upper) {
    const Op op = terms_[id].op;
    const auto [a, b, c] = terms_[id].args;
    const Op outermost = is_upper ? Op::Max : Op::Min;
    switch (op) {
      case Op::Neg:
        return apply(Op::Sub, terms_.integer(0), end_of(a, !is_upper));
      case Op::Add:
      case Op::Sub: {
        const TermId left = end_of(a, is_upper);
        return apply(op, left, end_of(b, is_upper == (op == Op::Add)));
      }
      case Op::Min:
      case Op::Max: {
        const TermId left = end_of(a, is_upper);
        const TermId right = end_of(b, is_upper);
        return op == outermost ? apply(op, left, right) : tightest(left, right, is_upper);
      }
      case Op::Abs:
        return from_operands(terms_.apply(Op::Max, a, terms_.apply(Op::Neg, a)), is_upper);
      case Op::Mul:
        return occurs_.in(a) ? of_product(a, b, is_upper) : of_product(b, a, is_upper);
      case Op::If: {
        const TermId then = of_arm(a, b, is_upper);
        return apply(outermost, then, of_arm(terms_.apply(Op::Not, a), c, is_upper));
      }
      case Op::Mod:
      case Op::TruncMod:
        if (!is_upper || !is(b, Op::Gt, 0)) return kNoTerm;
        return tightest(is(a, Op::Ge, 0) ? end_of(a, true) : kNoTerm,
                        apply(Op::Sub, end_of(b, true), terms_.integer(1)), true);
      case Op::Div:
      case Op::TruncDiv:
      case Op::ShiftLeft:
      case Op::ShiftRight:
        if (!occurs_.in(b) && (is_shift(op) || is(b, Op::Gt, 0)))
          return apply(op, end_of(a, is_upper), b);
        if (!occurs_.in(b) && is(b, Op::Lt, 0)) return apply(op, end_of(a, !is_upper), b);
        return is_upper && op != Op::ShiftLeft && is(a, Op::Ge, 0) ? end_of(a, true) : kNoTerm;
      default:
        return kNoTerm;
    }
  }

  /// A product is least and greatest where its factors are at their ends.
  TermId of_product(TermId a, TermId b, bool is_upper) {
    const bool is_natural = is(b, Op::Ge, 0);
    if (!occurs_.in(b) && (is_natural || is(b, Op::Le, 0)))
      return apply(Op::Mul, end_of(a, is_upper == is_natural), b);
    const TermId left = end_of(a, is_upper);
    const TermId right = end_of(b, is_upper);
    if (is_natural && is(a, Op::Ge, 0)) {
      const TermId zero = terms_.integer(0);
      return apply(Op::Mul, apply(Op::Max, left, zero), apply(Op::Max, right, zero));
    }
    const TermId far_left = end_of(a, !is_upper);
    const TermId far_right = end_of(b, !is_upper);
    TermId end = apply(Op::Mul, left, right);
    for (const auto& [x, y] :
         {std::pair(left, far_right), {far_left, right}, {far_left, far_right}})
      end = apply(is_upper ? Op::Max : Op::Min, end, apply(Op::Mul, x, y));
    return end;
  }

  TermId of_arm(TermId condition, TermId arm, bool is_upper) {
    const Context::Scope scope(context_);
    context_.assume(condition);
    facts_.push_back(condition);
    const auto outer_places = std::exchange(places_, {});
    ++arms_;
    const TermId end = end_of(arm, is_upper);
    --arms_;
    places_ = outer_places;
    facts_.pop_back();
    return end;
  }

  Context& context_;
  Terms& terms_;
  std::vector<TermId>& facts_;
  TermId variable_;
  Occurrences occurs_;
  egraph::Budget& backstops_;
  /// The variable's own ends, once they are found.
  std::array<std::optional<TermId>, 2> places_{};
  int arms_ = 0;
  int steps_ = kMostOperatorsBounded;
};

}  // namespace

SymbolicBounds bounds_over(Context& context, TermId term, std::span<const TermId> over) {
  Terms& terms = context.terms();
  egraph::Budget backstops = context.backstops();
  const Context::Scope scope(context);
  term = terms.as_number(term);
  if (terms[term].may_fail) context.assume(terms.apply(Op::Eq, term, term));
  std::vector<TermId> facts;
  for (const TermId fact : context.facts_about(term, kMostBoundingFacts))
    std::ranges::copy(conjuncts(terms, fact), std::back_inserter(facts));
  const auto is_usable = [&](TermId end, std::span<const TermId> gone) {
    const auto is_gone = [&](TermId id) { return std::ranges::count(gone, id) > 0; };
    return end != kNoTerm && std::ranges::none_of(terms.reached({&end, 1}), is_gone) &&
           context.holds(terms.apply(Op::Eq, end, end));
  };
  const TermId start = context.simplify({&term, 1})[0];
  std::array ends{start, start};
  // The last variable is taken as the innermost. Another order may only give looser ends.
  for (std::size_t left = over.size(); left-- > 0;) {
    Eliminator eliminator(context, facts, over[left], backstops);
    for (const std::size_t side : {0U, 1U}) {
      ends[side] = eliminator.end_of(ends[side], side == 1);
      if (!is_usable(ends[side], over.subspan(left))) ends[side] = kNoTerm;
    }
    if (left > 0) eliminator.eliminate_from_facts();
  }
  const Interval range = context.bounds(term);
  for (const std::size_t side : {0U, 1U}) {
    const Wide number = side == 1 ? range.high : range.low;
    if (!fits_int64(number)) continue;
    const TermId literal = terms.integer(static_cast<std::int64_t>(number));
    if (ends[side] == kNoTerm ||
        context.holds(terms.apply(side == 1 ? Op::Le : Op::Ge, literal, ends[side]))) {
      ends[side] = literal;
    }
  }
  return {ends[0], ends[1]};
}

}  // namespace shapesat::rules
