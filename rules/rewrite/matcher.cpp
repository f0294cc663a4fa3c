#include "rules/rewrite/matcher.h"

#include <algorithm>

#include "rules/algebra/polynomial.h"
#include "rules/limits.h"

namespace shapesat::rules {
namespace {

using egraph::Instruction;
using Form = Binding::Form;

constexpr std::size_t kFewOperands = 32;
constexpr std::size_t kOperandsPerStep = 4;

/// The views of pattern.h. Each returns true as soon as `next()` does.
class Views {
 public:
  Views(Bindings& bindings, MatchListener& listener, egraph::Budget& budget, egraph::Search* search)
      : bindings_(bindings),
        algebra_(bindings.algebra()),
        listener_(listener),
        budget_(budget),
        search_(search) {}

  template <class Next>
  bool each(const Instruction& step, Next&& next) {
    if (!budget_.spend(1 + algebra_.take_work())) return false;
    switch (static_cast<View>(step.view)) {
      case View::Member:
        return members(step, next);
      case View::EitherSign:
        return either_sign(step, next);
      case View::Choice:
        return choices(step, next);
      case View::Operand:
      case View::LastOperand:
      case View::OperandOrRest:
        return operands(step, next);
      case View::Factor:
        return factors(step, next);
      case View::Summand:
        return summands(step, next);
      case View::Scaled:
        return scaled_summands(step, next);
      case View::Divisor:
        return divisors(step, next);
      default:
        return once(step) && next();
    }
  }

 private:
  Binding& output(const Instruction& step, std::size_t index = 0) {
    return bindings_[step.output + index];
  }
  static RecipeId recipe(const Instruction& step) { return static_cast<RecipeId>(step.argument); }

  /// What follows the choice of one operand may read all the others, without building a node.
  bool pay_for_others(std::size_t operands) {
    return operands < kFewOperands ||
           budget_.spend(static_cast<std::int64_t>(operands / kOperandsPerStep));
  }

  /// The input if it is a node with this head, or else `kNoId`.
  Id node_with(const Instruction& step, Head head) {
    const Binding& input = bindings_[step.input];
    if (input.form == Form::Number) return kNoId;
    if (input.form == Form::OtherOperands && algebra_.head(input.id) != head) return kNoId;
    const Id id = bindings_.term(step.input);
    return algebra_.head(id) == head ? id : kNoId;
  }

  template <class Next>
  bool members(const Instruction& step, Next& next) {
    const Id root =
        bindings_.number(step.input) ? kNoId : algebra_.find(bindings_.term(step.input));
    if (root == kNoId || search_ == nullptr || !search_->reaches(root)) {
      output(step) = bindings_[step.input];
      return next();
    }
    std::size_t tried = 0;
    return search_->any_member(root, step.argument != 0, [&](Id member) {
      output(step) = Binding::node(member);
      return ++tried <= kMostMembersMatched && next();
    });
  }

  template <class Next>
  bool either_sign(const Instruction& step, Next& next) {
    const Id id = node_with(step, head_of(Kind::Zero));
    if (id == kNoId) return false;
    output(step) = Binding::node(algebra_.children(id)[0]);
    if (next()) return true;
    output(step) = Binding::node(algebra_.negate(algebra_.children(id)[0]));
    return next();
  }

  template <class Next>
  bool choices(const Instruction& step, Next& next) {
    const Id id = node_with(step, head_of(Kind::If));
    if (id == kNoId) return false;
    const std::span<const Id> parts = algebra_.children(id);
    for (const std::size_t arm : {1U, 2U}) {
      output(step) = {arm == 1 ? Form::Node : Form::Negation, 0, parts[0], 0};
      output(step, 1) = Binding::node(parts[arm]);
      output(step, 2) = Binding::node(parts[3 - arm]);
      if (next()) return true;
    }
    return false;
  }

  template <class Next>
  bool operands(const Instruction& step, Next& next) {
    const auto view = static_cast<View>(step.view);
    const Id id = node_with(step, static_cast<Head>(step.argument));
    if (id == kNoId) {
      output(step) = bindings_[step.input];
      output(step, 1).form = Form::Nothing;
      return view == View::LastOperand && next();
    }
    const std::span<const Id> all = algebra_.children(id);
    const std::size_t places = view == View::OperandOrRest && all.size() > 2 ? 2 : 1;
    for (std::size_t place = 0; place < places; ++place) {
      for (std::uint32_t i = 0; i < all.size() && pay_for_others(all.size()); ++i) {
        output(step, place) = Binding::node(all[i]);
        output(step, 1 - place) =
            all.size() == 2 ? Binding::node(all[1 - i]) : Binding{Form::OtherOperands, i, id, 0};
        if (next()) return true;
      }
    }
    return false;
  }

  /// Calls `visit(term, weight, rest)` for each summand of the input, until it returns true.
  template <class Visit>
  bool any_summand(const Instruction& step, Visit&& visit) {
    if (bindings_.number(step.input)) return false;
    const Id id = bindings_.term(step.input);
    if (algebra_.kind(id) != Kind::Sum) return visit(id, 1, Binding::literal(0));
    const std::span<const Id> terms = algebra_.children(id);
    for (std::uint32_t i = 0; i < terms.size() && pay_for_others(terms.size()); ++i) {
      const Binding rest = terms.size() == 1 ? Binding::literal(algebra_.value(id))
                                             : Binding{Form::OtherSummands, i, id, 0};
      if (visit(terms[i], algebra_.weights(id)[i], rest)) return true;
    }
    return false;
  }

  template <class Next>
  bool factors(const Instruction& step, Next& next) {
    SmallVector<Id> tried;
    return any_summand(step, [&](Id term, std::int64_t weight, const Binding& rest) {
      const std::span<const Id> all = algebra_.factors(term);
      for (std::uint32_t i = 0; i < all.size(); ++i) {
        if (algebra_.head(all[i]) != step.argument) continue;
        output(step) = Binding::node(all[i]);
        output(step, 1) = all.size() == 1 ? Binding::literal(weight)
                                          : Binding{Form::OtherFactors, i, term, weight};
        output(step, 2) = rest;
        if (rest.form == Form::OtherSummands && is_in_other_summands(all[i], rest)) {
          if (std::ranges::count(tried, all[i]) > 0) continue;
          tried.push_back(all[i]);
          if (!split_by(step, all[i])) continue;
        }
        if (next()) return true;
      }
      return false;
    });
  }

  template <class Next>
  bool summands(const Instruction& step, Next& next) {
    return any_summand(step, [&](Id term, std::int64_t weight, const Binding& rest) {
      output(step) = Binding::node(algebra_.affine(term, weight, 0));
      output(step, 1) = rest;
      return next();
    });
  }

  template <class Next>
  bool scaled_summands(const Instruction& step, Next& next) {
    return any_summand(step, [&](Id term, std::int64_t weight, const Binding& rest) {
      if (weight == 1) return false;
      output(step) = Binding::node(term);
      output(step, 1) = Binding::literal(weight);
      output(step, 2) = rest;
      return next();
    });
  }

  template <class Next>
  bool divisors(const Instruction& step, Next& next) {
    const Id whole = bindings_.term(step.input);
    const SmallVector<Id> candidates = divisors_of(whole, static_cast<Register>(step.argument));
    return std::ranges::any_of(candidates, [&](Id divisor) {
      const std::optional<Division> division = split_multiples(algebra_, whole, divisor);
      if (!division || !algebra_.is_integer(division->remainder, 0)) return false;
      output(step) = Binding::node(divisor);
      output(step, 1) = Binding::node(division->quotient);
      return next();
    });
  }

  /// A quick test, which may miss that they share none.
  [[nodiscard]] bool shares_no_factor(Id whole, Id dividend) const;
  SmallVector<Id> divisors_of(Id whole, Register other);
  [[nodiscard]] bool is_in_other_summands(Id factor, const Binding& rest) const;
  /// Puts the quotient and the remainder of the input by `divisor` in the last two outputs.
  bool split_by(const Instruction& step, Id divisor);
  bool once(const Instruction& step);
  bool split_constant(const Instruction& step);
  bool split_signs(const Instruction& step);
  bool remove(const Instruction& step);
  bool equal(const Instruction& step);

  Bindings& bindings_;
  Algebra& algebra_;
  MatchListener& listener_;
  egraph::Budget& budget_;
  egraph::Search* search_;
};

bool Views::shares_no_factor(Id whole, Id dividend) const {
  if (!algebra_.is_literal(whole))
    return algebra_.kind(dividend) != Kind::Sum && !algebra_.share_leaf(whole, dividend);
  return std::ranges::all_of(algebra_.weights(dividend),
                             [](std::int64_t weight) { return weight == 1 || weight == -1; });
}

SmallVector<Id> Views::divisors_of(Id whole, Register other) {
  SmallVector<Id> found;
  const auto offer = [&](Id divisor) {
    if (!algebra_.is_integer(divisor, 1) && std::ranges::find(found, divisor) == found.end())
      found.push_back(divisor);
  };
  if (other != 0 && shares_no_factor(whole, bindings_.term(other))) return found;
  const Id common = common_factor(algebra_, whole);
  if (other == 0) {
    Linear scaled;
    algebra_.accumulate(scaled, common);
    offer(common);
    for (const Summand& part : scaled.summands) {
      offer(algebra_.integer(part.weight));
      for (const Id factor : algebra_.factors(part.term)) offer(factor);
    }
    return found;
  }
  Linear dividend;
  bindings_.accumulate_register(dividend, other, 1);
  for (const Summand& summand : dividend.summands) {
    Linear pair;
    algebra_.accumulate(pair, common);
    pair.summands.push_back(summand);
    offer(common_factor(algebra_, pair));
  }
  if (common != whole && !algebra_.is_literal(whole)) {
    if (const auto division = split_multiples(algebra_, whole, common)) offer(division->quotient);
  }
  return found;
}

bool Views::is_in_other_summands(Id factor, const Binding& rest) const {
  if ((algebra_.known(rest.id).near & kinds(Kind::Product)) == 0) return false;
  const std::span<const Id> terms = algebra_.children(rest.id);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    if (i != rest.index && std::ranges::count(algebra_.factors(terms[i]), factor) > 0) return true;
  }
  return false;
}

bool Views::split_by(const Instruction& step, Id divisor) {
  const std::optional<Division> division =
      split_multiples(algebra_, bindings_.term(step.input), divisor);
  if (!division) return false;
  const std::size_t first = static_cast<View>(step.view) == View::Factor ? 1 : 0;
  output(step, first) = Binding::node(division->quotient);
  output(step, first + 1) = Binding::node(division->remainder);
  return true;
}

bool Views::split_constant(const Instruction& step) {
  const Id id = bindings_.term(step.input);
  const bool has_constant = algebra_.kind(id) == Kind::Int || algebra_.kind(id) == Kind::Sum;
  output(step) = Binding::literal(has_constant ? algebra_.value(id) : 0);
  output(step, 1) = algebra_.kind(id) == Kind::Int ? Binding::literal(0) : Binding::node(id);
  if (algebra_.kind(id) == Kind::Sum && algebra_.value(id) != 0) {
    output(step, 1) = {Form::OtherSummands, Binding::kConstant, id, 0};
  }
  return true;
}

bool Views::split_signs(const Instruction& step) {
  Linear all;
  bindings_.accumulate_register(all, step.input, 1);
  std::array<Linear, 2> sides;
  sides[all.constant < 0 ? 1 : 0].constant = checked_abs(all.constant);
  for (const Summand& summand : all.summands) {
    sides[summand.weight < 0 ? 1 : 0].summands.push_back(
        {summand.term, checked_abs(summand.weight)});
  }
  output(step) = Binding::node(algebra_.sum(sides[0]));
  output(step, 1) = Binding::node(algebra_.sum(sides[1]));
  return true;
}

bool Views::remove(const Instruction& step) {
  Linear whole;
  Linear part;
  const Binding input = bindings_[step.input];
  const bool is_rest = input.form == Form::OtherSummands;
  if (!is_rest) bindings_.accumulate_register(whole, step.input, 1);
  bindings_.accumulate(part, recipe(step));
  part.tidy();
  if (is_rest) {
    // This is asked for each summand of a sum, so a miss must not copy all the others.
    const auto is_there = [&](const Summand& wanted) {
      return std::ranges::binary_search(algebra_.children(input.id), wanted.term);
    };
    if (!std::ranges::all_of(part.summands, is_there)) return false;
    bindings_.accumulate_register(whole, step.input, 1);
  }
  if (!holds_all(whole, part)) return false;
  bindings_.accumulate(whole, recipe(step), -1);
  output(step) = Binding::node(algebra_.sum(whole));
  return true;
}

bool Views::equal(const Instruction& step) {
  const Recipe& wanted = bindings_.pattern().recipes[recipe(step)];
  if (wanted.form == Recipe::Form::Sum && wanted.parts.empty())
    return bindings_.number(step.input) == wanted.number;
  return bindings_.term(step.input) == bindings_.build(recipe(step));
}

/// The views that succeed at most once.
bool Views::once(const Instruction& step) {
  switch (static_cast<View>(step.view)) {
    case View::Children: {
      const Id id = node_with(step, static_cast<Head>(step.argument));
      if (id == kNoId) return false;
      std::ranges::transform(algebra_.children(id), &output(step), Binding::node);
      return true;
    }
    case View::Negated: {
      const Id id = bindings_.term(step.input);
      output(step) = {Form::Negation, 0, id, 0};
      return algebra_.kind(id) == Kind::Not || algebra_.kind(id) == Kind::NonNegative;
    }
    case View::Constant:
      return split_constant(step);
    case View::Signs:
      return split_signs(step);
    case View::Multiples:
      return split_by(step, bindings_.build(recipe(step)));
    case View::Remove:
      return remove(step);
    case View::Build:
      output(step) = Binding::node(bindings_.build(recipe(step)));
      return true;
    case View::Partner:
      output(step) = Binding::node(listener_.partner(bindings_.build(recipe(step))));
      return true;
    case View::Test:
      return bindings_.passes(bindings_.pattern().tests[static_cast<std::size_t>(step.argument)]);
    case View::Equal:
      return equal(step);
    default: {
      const Binding& input = bindings_[step.input];
      const bool is_whole = input.form == Form::Node || input.form == Form::Negation;
      return input.form == Form::Number || (is_whole && algebra_.is_literal(input.id));
    }
  }
}

}  // namespace

bool match(Algebra& algebra, const Pattern& pattern, Id root, MatchListener& listener,
           egraph::Budget& budget, egraph::Search* search) {
  Bindings bindings(algebra, pattern, root);
  Views views(bindings, listener, budget, search);
  auto found = [&] {
    return !budget.exhausted() && bindings.passes_tests() && listener.found(bindings);
  };
  try {
    return egraph::run_matches(pattern.program, views, found);
  } catch (const Overflow&) {
    return false;
  }
}

}  // namespace shapesat::rules
