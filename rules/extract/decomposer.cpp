#include "rules/extract/decomposer.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "rules/algebra/polynomial.h"
#include "rules/limits.h"

namespace shapesat::rules {
namespace {

/// The plain operator that joins the operands of such a node.
Op joining_operator(Head head) {
  switch (kind_of(head)) {
    case Kind::Table:
      return operator_of(head);
    case Kind::Product:
      return Op::Mul;
    case Kind::Min:
      return Op::Min;
    case Kind::Max:
      return Op::Max;
    case Kind::And:
      return Op::And;
    default:
      return Op::Or;
  }
}

Linear number(std::int64_t value) { return {.constant = value, .summands = {}}; }

Linear with_constant(const Linear& linear, std::int64_t constant) {
  return {.constant = constant, .summands = linear.summands};
}

Parts peel(const Linear& linear, std::size_t index) {
  Parts parts;
  parts.outside.constant = linear.constant;
  for (std::size_t i = 0; i < linear.summands.size(); ++i) {
    (i == index ? parts.inside : parts.outside).summands.push_back(linear.summands[i]);
  }
  return parts;
}

Parts by_sign(const Linear& linear) {
  Parts parts;
  for (const Summand& summand : linear.summands) {
    (summand.weight > 0 ? parts.inside : parts.outside).summands.push_back(summand);
  }
  return parts;
}

/// A weight of -1 costs nothing when it is subtracted, and an operator when it comes first.
std::size_t last_to_add(const Linear& linear) {
  const auto rank = [](const Summand& summand) {
    return (summand.weight < 0 ? 1 : 0) + (summand.weight == -1 ? 1 : 0);
  };
  std::size_t best = 0;
  for (std::size_t i = 1; i < linear.summands.size(); ++i) {
    if (rank(linear.summands[i]) >= rank(linear.summands[best])) best = i;
  }
  return best;
}

bool has_bare_minus(const Linear& linear) {
  return std::ranges::find(linear.summands, -1, &Summand::weight) != linear.summands.end();
}

std::int64_t content(const Linear& linear) {
  std::int64_t common = 0;
  for (const Summand& each : linear.summands) common = std::gcd(common, checked_abs(each.weight));
  return common;
}

}  // namespace

Id tested_polynomial(const Algebra& algebra, Id node) {
  if (algebra.kind(node) == Kind::Not) {
    node = algebra.children(node)[0];
    if (algebra.kind(node) != Kind::Zero) return kNoId;
  }
  const Kind kind = algebra.kind(node);
  return kind == Kind::Zero || kind == Kind::NonNegative ? algebra.children(node)[0] : kNoId;
}

void Decomposer::widen(ClassId id) {
  decompose(id);
  choices_.mark_widened(id);
  choices_.each_member(id, [&](Id member) { unless_overflow([&] { offer_others(member); }); });
  // A rule that left a term smaller on its own may have cost it a part that others share.
  const Graph& graph = algebra_.graph();
  const Id root = choices_[id].root;
  Id member = graph.next_member(root);
  for (int left = kMostRetired; left > 0 && member != root; member = graph.next_member(member)) {
    if (!graph.retired(member) || algebra_.kind(member) <= Kind::Leaf) continue;
    --left;
    offer_first(member);
    unless_overflow([&] { offer_others(member); });
  }
}

void Decomposer::offer_first(Id node) {
  const std::span<const Id> children = algebra_.children(node);
  switch (algebra_.kind(node)) {
    case Kind::Int:
    case Kind::Bool:
    case Kind::Leaf:
      choices_.offer(node, Op::Var, kNoId);
      break;
    case Kind::Sum:
      children.size() == 1 ? first_of_affine(node) : first_of_sum(node);
      break;
    case Kind::Div:
      choices_.offer(node, Op::Div, children[0], children[1]);
      break;
    case Kind::Mod:
      choices_.offer(node, Op::Mod, children[0], children[1]);
      break;
    case Kind::If:
      choices_.offer(node, Op::If, children[0], children[1], children[2]);
      break;
    case Kind::NonNegative:
    case Kind::Zero:
    case Kind::Not:
      first_of_comparison(node);
      break;
    default:
      first_of_operands(node);
  }
}

void Decomposer::offer_others(Id node) {
  const Kind kind = algebra_.kind(node);
  if (kind <= Kind::Leaf || kind == Kind::Div || kind == Kind::Mod) return;
  if (algebra_.children(node).size() > kLongestSearched) return;
  if (kind == Kind::Sum) {
    others_of_sum(node);
  } else if (kind == Kind::If) {
    others_of_choice(node);
  } else if (tested_polynomial(algebra_, node) != kNoId) {
    others_of_comparison(node);
  } else if (kind == Kind::Product || kind == Kind::Table) {
    others_of_operands(node);
  }
}

void Decomposer::offer_sum(Id node, const Linear& a, const Linear& b) {
  const bool turned = is_negative(a) && (!is_negative(b) || has_bare_minus(a));
  const Linear& second = turned ? a : b;
  const bool subtracts = turned || is_negative(b);
  const Id left = node_of(algebra_, turned ? b : a);
  const Id right = node_of(algebra_, second, subtracts ? -1 : 1);
  choices_.offer(node, subtracts ? Op::Sub : Op::Add, left, right);
}

void Decomposer::offer_multiple(Id node, const Linear& linear, Group group) {
  if (group.factor == kNoId && is_negative(linear)) group.number = -group.number;
  const Id factor = group.factor != kNoId ? group.factor : algebra_.integer(group.number);
  choices_.offer(node, Op::Mul, factor, divided(algebra_, linear, group));
}

void Decomposer::first_of_affine(Id node) {
  const Id term = algebra_.children(node)[0];
  const std::int64_t weight = algebra_.weights(node)[0];
  const std::int64_t constant = algebra_.value(node);
  const auto times = [&](std::int64_t factor) { return algebra_.affine(term, factor, 0); };
  if (constant == 0 && weight == -1) {
    choices_.offer(node, Op::Neg, term);
  } else if (constant == 0) {
    choices_.offer(node, Op::Mul, algebra_.integer(weight), term);
  } else if (weight < 0 && weight != kInt64Min) {
    const Id left = algebra_.integer(constant);
    choices_.offer(node, Op::Sub, left, times(-weight));
  } else {
    const Id left = times(weight);
    choices_.offer(node, Op::Add, left, algebra_.integer(constant));
  }
}

void Decomposer::first_of_sum(Id node) {
  Linear linear = linear_of(algebra_, node);
  const std::size_t length = linear.summands.size();
  if (linear.constant != 0) {
    offer_sum(node, with_constant(linear, 0), number(linear.constant));
  } else if (length > kLongestSearched) {
    first_of_long_sum(node, linear);
  } else {
    const SmallVector<Group> groups = groups_of(algebra_, linear);
    const bool grouped = !groups.empty() && groups[0].gain > 0;
    if (grouped && groups[0].members == length) {
      offer_multiple(node, linear, groups[0]);
      return;
    }
    const Parts parts =
        grouped ? split_off(algebra_, linear, groups[0]) : peel(linear, last_to_add(linear));
    offer_sum(node, parts.outside, parts.inside);
  }
}

/// Cuts near the middle, and between summands of different magnitude, if there are any.
void Decomposer::first_of_long_sum(Id node, Linear& linear) {
  const auto magnitude = [](const Summand& summand) {
    const auto bits = static_cast<std::uint64_t>(summand.weight);
    return summand.weight < 0 ? -bits : bits;
  };
  const std::span<Summand> all(linear.summands.data(), linear.summands.size());
  std::ranges::sort(all, {}, [&](const Summand& s) { return std::pair(magnitude(s), s.term); });
  auto cut = all.begin() + static_cast<std::ptrdiff_t>(all.size() / 2);
  const auto run = std::ranges::equal_range(all, magnitude(*cut), {}, magnitude);
  if (run.size() < all.size()) {
    cut = run.begin() - all.begin() > all.end() - run.end() ? run.begin() : run.end();
  } else if (magnitude(*cut) > 1 && cut->weight != kInt64Min) {
    offer_multiple(node, linear, {.number = checked_abs(cut->weight)});
    return;
  }
  Parts parts;
  parts.inside.summands.assign(all.begin(), cut);
  parts.outside.summands.assign(cut, all.end());
  offer_sum(node, parts.inside, parts.outside);
}

void Decomposer::offer_with(Id node, std::int64_t times, Id part) {
  const Id multiple = algebra_.affine(part, times, 0);
  const Linear rest = linear_of(algebra_, algebra_.subtract(node, multiple));
  const bool is_all = rest.summands.empty() && rest.constant == 0;
  if (is_all && times == -1) choices_.offer(node, Op::Neg, part);
  const bool subtracts = times < 0 && !is_all && (times == -1 || !is_negative(rest));
  const std::int64_t factor = subtracts ? checked_abs(times) : times;
  const Id operand = subtracts ? algebra_.affine(part, factor, 0) : multiple;
  if (factor != 1 && factor != -1) choices_.offer(operand, Op::Mul, algebra_.integer(factor), part);
  if (is_all) return;
  if (subtracts) {
    choices_.offer(node, Op::Sub, node_of(algebra_, rest), operand);
  } else if (is_negative(rest)) {
    choices_.offer(node, Op::Sub, operand, node_of(algebra_, rest, -1));
  } else {
    choices_.offer(node, Op::Add, operand, node_of(algebra_, rest));
  }
}

void Decomposer::offer_factors(Id node, Id divisor) {
  const std::optional<Division> division = split_multiples(algebra_, node, divisor);
  if (!division || algebra_.is_literal(division->quotient)) return;
  const bool is_exact = algebra_.is_integer(division->remainder, 0);
  const bool subtracts = !is_exact && is_negative(linear_of(algebra_, division->quotient));
  const Id quotient = subtracts ? algebra_.negate(division->quotient) : division->quotient;
  const Id product = algebra_.multiply(quotient, divisor);
  choices_.offer(product, Op::Mul, quotient, divisor);
  if (!is_exact) offer_with(node, subtracts ? -1 : 1, product);
}

void Decomposer::others_of_sum(Id node) {
  const Linear linear = linear_of(algebra_, node);
  const std::size_t length = linear.summands.size();
  const std::int64_t common = std::gcd(content(linear), checked_abs(linear.constant));
  if (common > 1) offer_multiple(node, linear, {.number = common});
  if (length == 1) {
    const Id term = linear.summands[0].term;
    if (linear.constant != 0 || algebra_.kind(term) != Kind::Product) return;
    for (const Id factor : algebra_.children(term))
      offer_multiple(node, linear, {.factor = factor});
    return;
  }
  for (const Group& group : groups_of(algebra_, linear)) {
    const Parts parts = split_off(algebra_, linear, group);
    if (group.members < length) {
      offer_sum(node, parts.outside, parts.inside);
    } else if (linear.constant == 0) {
      offer_multiple(node, linear, group);
    }
    if (group.factor == kNoId || parts.outside.summands.empty()) continue;
    const Id quotient = divided(algebra_, parts.inside, group);
    const std::optional<Division> kernel =
        split_multiples(algebra_, quotient, common_factor(algebra_, quotient));
    if (kernel) offer_factors(node, kernel->quotient);
  }
  for (std::size_t i = 0; i < length; ++i) {
    const Parts parts = peel(linear, i);
    offer_sum(node, parts.outside, parts.inside);
  }
}

void Decomposer::offer_comparison(Id node, Id left, Id right, bool strict) {
  const Kind kind = algebra_.kind(node);
  if (kind == Kind::NonNegative) {
    choices_.offer(node, strict ? Op::Gt : Op::Ge, left, right);
  } else {
    choices_.offer(node, kind == Kind::Zero ? Op::Eq : Op::Ne, left, right);
  }
}

/// The comparison tests `a + b`, and is offered as one of `a` with `-b`.
void Decomposer::offer_sides(Id node, const Linear& a, const Linear& b) {
  const bool strict = algebra_.kind(node) == Kind::NonNegative && a.constant + b.constant == -1;
  const Id left = node_of(algebra_, strict ? with_constant(a, 0) : a);
  const Id right = node_of(algebra_, strict ? with_constant(b, 0) : b, -1);
  offer_comparison(node, left, right, strict);
}

void Decomposer::first_of_comparison(Id node) {
  const Id polynomial = tested_polynomial(algebra_, node);
  if (polynomial == kNoId) {
    choices_.offer(node, Op::Not, algebra_.children(node)[0]);
    return;
  }
  try {
    const Linear linear = linear_of(algebra_, polynomial);
    Parts sides = by_sign(linear);
    const bool to_left =
        sides.inside.summands.empty() || (linear.constant > 0 && !sides.outside.summands.empty());
    (to_left ? sides.inside : sides.outside).constant = linear.constant;
    offer_sides(node, sides.inside, sides.outside);
  } catch (const Overflow&) {
    offer_comparison(node, polynomial, algebra_.integer(0));
  }
}

void Decomposer::others_of_comparison(Id node) {
  const Linear linear = linear_of(algebra_, tested_polynomial(algebra_, node));
  const std::size_t length = linear.summands.size();
  if (length == 1 || length > kLongestSearched) return;
  const auto offer_either_way = [&](const Linear& a, const Linear& b) {
    const auto adds = [](const Summand& summand) { return summand.weight > 0; };
    const bool a_adds = std::ranges::any_of(a.summands, adds);
    if (a_adds) offer_sides(node, a, b);
    if (!std::ranges::all_of(a.summands, adds) || std::ranges::any_of(b.summands, adds)) {
      offer_sides(node, b, a);
    }
  };
  offer_either_way(with_constant(linear, 0), number(linear.constant));
  for (const Group& group : groups_of(algebra_, linear)) {
    const Parts parts = split_off(algebra_, linear, group);
    if (group.members < length) offer_either_way(parts.inside, parts.outside);
  }
  for (std::size_t i = 0; i < length; ++i) {
    const Parts parts = peel(linear, i);
    offer_either_way(parts.inside, parts.outside);
  }
}

void Decomposer::offer_subset(Id node, std::span<const Id> some) {
  SmallVector<Id> others;
  std::ranges::set_difference(algebra_.children(node), some, std::back_inserter(others),
                              algebra_.operand_order());
  const Kind kind = algebra_.kind(node);
  const auto join = [&](std::span<const Id> operands) {
    return kind == Kind::Product ? algebra_.monomial(operands)
                                 : algebra_.with_children(node, operands);
  };
  Id a = join(some);
  Id b = join(as_span(others));
  if (algebra_.operand_order()(others[0], some[0])) std::swap(a, b);
  choices_.offer(node, joining_operator(algebra_.head(node)), a, b);
}

bool Decomposer::offer_abs(Id node) {
  if (algebra_.kind(node) != Kind::Max) return false;
  const std::span<const Id> operands = algebra_.children(node);
  for (const Id a : operands) {
    if (algebra_.kind(a) != Kind::Sum || algebra_.weights(a)[0] > 0) continue;
    const auto opposes = [&](Id b) {
      return algebra_.known(b).leaves == algebra_.known(a).leaves && b != a &&
             b == algebra_.negate(a);
    };
    const auto b = std::ranges::find_if(operands, opposes);
    if (b == operands.end()) continue;
    if (operands.size() > 2) {
      offer_subset(node, std::array{std::min(a, *b), std::max(a, *b)});
    } else {
      choices_.offer(node, Op::Abs, *b);
      choices_.offer(node, Op::Abs, a);
    }
    return true;
  }
  return false;
}

void Decomposer::first_of_operands(Id node) {
  const std::span<const Id> operands = algebra_.children(node);
  if (operands.size() > kLongestSearched) {
    offer_subset(node, operands.first(operands.size() / 2));
    return;
  }
  try {
    if (offer_abs(node)) return;
  } catch (const Overflow&) {
    offer_subset(node, operands.last(1));
    return;
  }
  if (operands.size() == 2) {
    choices_.offer(node, joining_operator(algebra_.head(node)), operands[0], operands[1]);
  } else {
    offer_subset(node, operands.last(1));
  }
}

void Decomposer::others_of_operands(Id node) {
  const std::span<const Id> operands = algebra_.children(node);
  if (operands.size() == 2) return;
  SmallVector<Id> halves;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    offer_subset(node, operands.subspan(i, 1));
    if (i + 1 < operands.size() && operands[i + 1] == operands[i]) halves.push_back(operands[i++]);
  }
  if (halves.size() > 1) offer_subset(node, as_span(halves));
}

void Decomposer::others_of_choice(Id node) {
  const Id condition = algebra_.children(node)[0];
  const Id then = algebra_.children(node)[1];
  const Id otherwise = algebra_.children(node)[2];
  const Id opposite = algebra_.negation(condition);
  if (choices_.find(opposite) != kNoId) choices_.offer(node, Op::If, opposite, otherwise, then);
  if (!algebra_.known(node).is_bool || algebra_.negation(then) != otherwise) return;
  choices_.offer(node, Op::Eq, condition, then);
  choices_.offer(node, Op::Ne, condition, otherwise);
}

}  // namespace shapesat::rules
