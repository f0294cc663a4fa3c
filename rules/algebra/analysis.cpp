#include "rules/algebra/analysis.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cassert>
#include <iterator>
#include <set>

namespace shapesat::rules {
namespace {

constexpr std::uint64_t kLargestSize = 1U << 30U;
constexpr Interval kEitherTruth{0, 1};

Interval truth(bool can_hold, bool can_fail) { return {can_fail ? 0 : 1, can_hold ? 1 : 0}; }

/// The operators that a node adds to its children's.
std::uint64_t own_size(Kind kind, const egraph::Node& node) {
  if (kind >= Kind::If && kind <= Kind::Zero) return 1;
  std::uint64_t size = node.children.size() - 1;
  if (kind != Kind::Sum) return size;
  bool needs_negation = node.value == 0;
  for (const std::int64_t weight : node.weights) {
    size += weight != 1 && weight != -1 ? 1 : 0;
    needs_negation &= weight == -1;
  }
  return size + (node.value != 0 || needs_negation ? 1 : 0);
}

/// Rules match by operator, so they rely on this: a truth value is never read as a number.
[[maybe_unused]] bool is_well_sorted(const Graph& graph, const egraph::Node& node) {
  const auto is_bool = [&](Id id) { return graph.data(id).is_bool; };
  const std::span<const Id> parts = node.children;
  const auto kind = kind_of(node.symbol);
  if (kind == Kind::If) return is_bool(parts[0]) && is_bool(parts[1]) == is_bool(parts[2]);
  return kind >= Kind::Not ? std::ranges::all_of(parts, is_bool)
                           : std::ranges::none_of(parts, is_bool);
}

void summarize(const Graph& graph, const egraph::Node& node, Knowledge& known) {
  const auto kind = kind_of(node.symbol);
  std::uint64_t size = own_size(kind, node);
  for (const Id child : node.children) {
    const Knowledge& operand = graph.data(child);
    const auto child_kind = kind_of(graph.symbol(child));
    size += operand.size;
    if (operand.leaves != 0) {
      const bool is_alone = known.leaves == 0 || known.only_leaf == operand.only_leaf;
      known.only_leaf = is_alone ? operand.only_leaf : kNoId;
    }
    known.leaves |= operand.leaves;
    known.below |= operand.below;
    known.nonlinear |= operand.nonlinear;
    known.near |= kinds(child_kind);
    if (child_kind == Kind::Sum || child_kind == Kind::Product) known.near |= operand.near;
  }
  const auto first = kind_of(graph.symbol(node.children[0]));
  // A comparison has two sides, which saves its sum one addition; `!=` costs what `==` does.
  if ((kind == Kind::NonNegative || kind == Kind::Zero) && first == Kind::Sum) --size;
  if (kind == Kind::Not && first != Kind::Zero) ++size;
  known.size = static_cast<std::uint32_t>(std::min(size, kLargestSize));
}

/// A power is as odd as its base, so `n * n + n` is even. Whether the summands of odd weight pair
/// off in that way.
bool has_even_summands(const Graph& graph, const egraph::Node& node) {
  using Factors = boost::container::small_vector<Id, 4>;
  const auto factors_of = [&](const Id& term) {
    return kind_of(graph.symbol(term)) == Kind::Product ? graph.children(term)
                                                        : std::span(&term, 1);
  };
  const auto has_power = [&](const Id& term) {
    return std::ranges::adjacent_find(factors_of(term)) != factors_of(term).end();
  };
  if (std::ranges::none_of(node.children, has_power)) return false;
  std::set<Factors> unpaired;
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    if (node.weights[i] % 2 == 0) continue;
    Factors bases;
    std::ranges::unique_copy(factors_of(node.children[i]), std::back_inserter(bases));
    if (unpaired.erase(bases) == 0) unpaired.insert(bases);
  }
  return unpaired.empty();
}

void evaluate_sum(const Graph& graph, const egraph::Node& node, Knowledge& known) {
  known.range = Interval::exactly(node.value);
  known.residue = Residue::exactly(node.value);
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    const Knowledge& term = graph.data(node.children[i]);
    const std::int64_t weight = node.weights[i];
    known.range = known.range + scaled(term.range, weight);
    if (known.residue.modulus == 1) continue;
    if (term.residue.modulus != 1) {
      known.residue = known.residue + term.residue * Residue::exactly(weight);
    } else if (weight == 1 || weight == -1 || weight == kInt64Min) {
      known.residue = {};
    } else {
      known.residue = known.residue + Residue{weight < 0 ? -weight : weight, 0};
    }
  }
  if (known.residue.modulus == 1 && (known.near & kinds(Kind::Product)) != 0 &&
      has_even_summands(graph, node)) {
    known.residue = {2, floor_mod<std::int64_t>(node.value, 2)};
  }
}

void evaluate_product(const Graph& graph, std::span<const Id> factors, Knowledge& known) {
  for (std::size_t i = 0; i < factors.size(); ++i) {
    const bool first = i == 0;
    const Knowledge& factor = graph.data(factors[i]);
    Interval range = factor.range;
    Residue residue = factor.residue;
    if (i + 1 < factors.size() && factors[i + 1] == factors[i]) {
      range = meet(range * range, {0, kInfinity});
      residue = residue * residue;
      ++i;
    }
    known.range = first ? range : known.range * range;
    if (residue.modulus != 1 || known.residue.modulus != 1) {
      known.residue = first ? residue : known.residue * residue;
    }
  }
  known.nonlinear = true;
}

/// `and` is the minimum of truth values, and `or` the maximum.
void evaluate_extremum(const Graph& graph, std::span<const Id> operands, bool least,
                       Knowledge& known) {
  known.range = graph.data(operands[0]).range;
  known.residue = graph.data(operands[0]).residue;
  for (const Id id : operands.subspan(1)) {
    const Knowledge& operand = graph.data(id);
    const Interval hull = join(known.range, operand.range);
    const Interval common = meet(known.range, operand.range);
    known.range = least ? Interval{hull.low, common.high} : Interval{common.low, hull.high};
    if (known.residue.modulus != 1) known.residue = join(known.residue, operand.residue);
  }
}

void evaluate_choice(const Graph& graph, std::span<const Id> children, Knowledge& known) {
  const Interval& condition = graph.data(children[0]).range;
  const Knowledge& first = graph.data(children[condition.high == 0 ? 2 : 1]);
  const Knowledge& second = graph.data(children[condition.low == 1 ? 1 : 2]);
  known.range = join(first.range, second.range);
  known.residue = join(first.residue, second.residue);
  known.is_bool = first.is_bool;
}

void evaluate_by_table(const Graph& graph, const egraph::Node& node, Knowledge& known) {
  const Op op = operator_of(node.symbol);
  const Knowledge& first = graph.data(node.children.front());
  const Knowledge& last = graph.data(node.children.back());
  known.range = first.range;
  for (const Id operand : node.children.subspan(1)) {
    known.range = value_range(op, known.range, graph.data(operand).range, {});
  }
  if (is_bitwise(op)) {
    const KnownBits bits = known_bits(graph, op, node.children);
    if (const Interval both = meet(known.range, bits.range()); !both.empty()) known.range = both;
    known.residue = bits.residue();
  } else if (op == Op::TruncMod) {
    known.residue = floor_mod(first.residue, last.residue);
  } else if (op == Op::ShiftLeft && fits_int64(known.range.low)) {
    known.residue = {static_cast<std::int64_t>(known.range.low), 0};
  }
  known.nonlinear |= !truncates(op) || kind_of(graph.symbol(node.children.back())) != Kind::Int;
}

void evaluate(const Graph& graph, const egraph::Node& node, Knowledge& known) {
  const auto kind = kind_of(node.symbol);
  const Knowledge& a = graph.data(node.children.front());
  const Knowledge& b = graph.data(node.children.back());
  known.is_bool = kind >= Kind::NonNegative;
  switch (kind) {
    case Kind::Sum:
      evaluate_sum(graph, node, known);
      break;
    case Kind::Product:
      evaluate_product(graph, node.children, known);
      break;
    case Kind::Div:
    case Kind::Mod:
      known.range = kind == Kind::Div ? floor_div(a.range, b.range) : floor_mod(a.range, b.range);
      known.residue =
          kind == Kind::Div ? floor_div(a.residue, b.residue) : floor_mod(a.residue, b.residue);
      known.nonlinear |= kind_of(graph.symbol(node.children[1])) != Kind::Int;
      break;
    case Kind::Table:
      evaluate_by_table(graph, node, known);
      break;
    case Kind::If:
      evaluate_choice(graph, node.children, known);
      break;
    case Kind::NonNegative:
      known.range = truth(a.range.high >= 0, a.range.low < 0);
      break;
    case Kind::Zero:
      known.range = truth(a.range.contains(0) && (a.range.is_point() || a.residue.contains(0)),
                          a.range != Interval::exactly(0));
      break;
    case Kind::Not:
      known.range = {1 - a.range.high, 1 - a.range.low};
      break;
    default:
      evaluate_extremum(graph, node.children, kind == Kind::Min || kind == Kind::And, known);
  }
}

}  // namespace

Knowledge Analysis::make_leaf(TermId term) const {
  const Term& plain = (*terms_)[term];
  Knowledge known{.below = kinds(Kind::Leaf)};
  known.is_bool = plain.is_bool;
  known.nonlinear = plain.op != Op::Var;
  if (plain.is_bool) {
    known.range = kEitherTruth;
  } else if (plain.op == Op::Var) {
    known.range = any_variable_;
    if (terms_->variable_of(term).sort == Sort::Dim) known.range.low = 0;
  }
  return known;
}

template <class G>
Knowledge Analysis::make(const G& graph, const egraph::Node& node) {
  const auto kind = kind_of(node.symbol);
  if (kind == Kind::Leaf) return make_leaf(static_cast<TermId>(node.value));
  Knowledge known{.below = kinds(kind)};
  if (node.children.empty()) {
    known.range = Interval::exactly(node.value);
    known.residue = Residue::exactly(node.value);
    known.is_bool = kind == Kind::Bool;
    known.rewritten_at = ~Version{0};
    return known;
  }
  assert(is_well_sorted(graph, node));
  summarize(graph, node, known);
  evaluate(graph, node, known);
  if (known.residue.modulus != 1) {
    const Interval tight = tighten(known.range, known.residue);
    if (!tight.empty()) known.range = tight;
  }
  return known;
}

template Knowledge Analysis::make(const Graph&, const egraph::Node&);

bool Analysis::merge(Knowledge& into, const Knowledge& from) {
  assert(into.is_bool == from.is_bool);
  Interval range = meet(into.range, from.range);
  has_conflict_ |= range.empty();
  if (into.residue.modulus == 0) return false;
  const Residue residue =
      from.residue.modulus == 1 ? into.residue : meet(into.residue, from.residue);
  if (residue.modulus != 1) range = tighten(range, residue);
  if (range.empty() || (range == into.range && residue == into.residue)) return false;
  into.range = range;
  into.residue = residue;
  return true;
}

}  // namespace shapesat::rules
