#include "rules/context/c_operators.h"

#include <algorithm>
#include <bit>
#include <boost/unordered/unordered_flat_set.hpp>
#include <limits>
#include <string>

#include "rules/text/hidden_calls.h"

namespace shapesat::rules {
namespace {

constexpr Interval kInt32{std::numeric_limits<std::int32_t>::min() + 1,
                          std::numeric_limits<std::int32_t>::max()};

bool is_natural(Context& context, TermId id) {
  Terms& terms = context.terms();
  return context.decide(terms.apply(Op::Ge, id, terms.integer(0))) == Verdict::Holds;
}

class Translator {
 public:
  Translator(Context& context, const RuleSet& rules)
      : context_(context), terms_(context.terms()), rules_(rules) {}

  /// `id` is `original` over operands that are translated already.
  TermId translate(TermId original, TermId id) {
    const Term term = terms_[id];
    const auto [a, b, c] = term.args;
    if (term.op == Op::Min || term.op == Op::Max || term.op == Op::Abs)
      return as_conditional(terms_, id);
    if (is_division(term.op)) return division(terms_[original], term);
    // To shift a negative number left is undefined.
    if (term.op == Op::ShiftLeft && !is_natural(context_, terms_[original].args[0]))
      return terms_.apply(Op::Mul, a, terms_.apply(Op::ShiftLeft, terms_.integer(1), b));
    return id;
  }

  /// C computes what is made of small literals and conditions alone as an `int`. Where that may
  /// overflow, the first operand is made a `long long`.
  TermId widen(TermId original, TermId id) {
    const Term term = terms_[original];
    const auto is_narrow = [&](TermId operand) { return narrow_.contains(operand); };
    std::span<const TermId> typed = term.operands();
    if (term.op == Op::If) typed = typed.subspan(1);
    if (is_shift(term.op)) typed = typed.first(1);
    const bool is_int =
        term.is_bool || (term.op != Op::Var && std::ranges::all_of(typed, is_narrow));
    if (!is_int) return id;
    const auto lies_in = [&](TermId part, Interval limits) {
      const Interval range = context_.range(part);
      return meet(range, limits) == range;
    };
    if (term.is_bool ||
        (lies_in(original, kInt32) && (!is_shift(term.op) || lies_in(term.args[1], {0, 30})))) {
      narrow_.insert(original);
      return id;
    }
    if (term.op == Op::Int) return id;
    Term wide = terms_[id];
    TermId& first = wide.args[term.op == Op::If ? 1 : 0];
    first = terms_[first].op == Op::Int ? long_literal(terms_[first].value)
                                        : terms_.apply(Op::Mul, long_literal(1), first);
    return terms_.over(wide, std::identity());
  }

 private:
  TermId long_literal(std::int64_t value) {
    const std::string digits = std::to_string(value) + "LL";
    return terms_.variable(value < 0 ? '(' + digits + ')' : digits, Sort::Int);
  }

  TermId division(Term original, Term term) {
    const auto [a, b, c] = term.args;
    const std::string_view prefix = term.op == Op::Div ? "c_div_" : "c_mod_";
    const TermId fails = terms_.apply(Op::Eq, original.args[1], terms_.integer(0));
    const std::int64_t literal = terms_[b].op == Op::Int ? terms_[b].value : 0;
    if (is_power_of_two(literal)) {
      const int bits = std::countr_zero(static_cast<std::uint64_t>(literal));
      if (term.op == Op::Mod) return terms_.apply(Op::BitAnd, a, terms_.integer(literal - 1));
      // A shift of an `int` takes no greater count.
      if (bits < 32) return terms_.apply(Op::ShiftRight, a, terms_.integer(bits));
    }
    const Rule* chosen = nullptr;
    for (const Rule& identity : rules_.rules) {
      if (!identity.name.starts_with(prefix)) continue;
      chosen = &identity;
      const auto holds = [&](TermId condition) {
        const TermId instance = terms_.import(identity.terms, condition, original.operands());
        return context_.decide(terms_.apply(Op::Or, fails, instance)) == Verdict::Holds;
      };
      // The last needs only that the division does not fail.
      if (std::ranges::all_of(identity.conditions, holds)) break;
    }
    if (chosen == nullptr) throw Error({}, "the standard rule file c.rules is missing");
    return terms_.import(chosen->terms, chosen->right, term.operands());
  }

  Context& context_;
  Terms& terms_;
  const RuleSet& rules_;
  boost::unordered_flat_set<TermId> narrow_;
};

}  // namespace

void use_c_operators(Context& context, const RuleSet& rules, std::span<TermId> roots) {
  Translator translator(context, rules);
  transform(context.terms(), roots, std::bind_front(&Translator::translate, &translator));
  transform(context.terms(), roots, std::bind_front(&Translator::widen, &translator));
}

bool may_go_negative(Context& context, std::span<const TermId> roots) {
  const Terms& terms = context.terms();
  return std::ranges::any_of(terms.reached(roots), [&](TermId id) {
    return !terms[id].is_bool && !is_natural(context, id);
  });
}

}  // namespace shapesat::rules
