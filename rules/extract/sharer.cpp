#include "rules/extract/sharer.h"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <tuple>

#include "rules/limits.h"

namespace shapesat::rules {
namespace {

std::uint64_t random_value(Id atom) { return egraph::mix(egraph::mix(1, atom), 0) | 1U; }
std::uint64_t bit_of(Id id) { return std::uint64_t{1} << (id % 64U); }
std::uint64_t bits(std::int64_t number) { return static_cast<std::uint64_t>(number); }

std::int64_t weight_in(const Linear& linear, Id term) {
  const auto found = std::ranges::find(linear.summands, term, &Summand::term);
  return found == linear.summands.end() ? 0 : found->weight;
}

/// `a - times * b`.
Linear difference(const Linear& a, std::int64_t times, const Linear& b) {
  Linear rest = a;
  rest.constant = checked_sub(a.constant, checked_mul(times, b.constant));
  for (const Summand& summand : b.summands) {
    rest.summands.push_back({summand.term, checked_sub(0, checked_mul(times, summand.weight))});
  }
  rest.tidy();
  return rest;
}

/// The distinct whole numbers by which a summand of `part` turns into one of `whole`.
SmallVector<std::int64_t> ratios(const Linear& whole, const Linear& part) {
  SmallVector<std::int64_t> found;
  for (const Summand& summand : part.summands) {
    const std::int64_t weight = weight_in(whole, summand.term);
    if (weight == 0 || weight == kInt64Min || weight % summand.weight != 0) continue;
    const std::int64_t ratio = weight / summand.weight;
    if (std::ranges::find(found, ratio) == found.end()) found.push_back(ratio);
  }
  return found;
}

std::size_t length(const Linear& linear) {
  return linear.summands.size() + (linear.constant != 0 ? 1 : 0);
}

/// The part of `a` whose weights are to those in `b` as `x` is to `y`.
Linear in_proportion(const Linear& a, std::int64_t x, const Linear& b, std::int64_t y) {
  Linear part;
  if (checked_mul(a.constant, y) == checked_mul(b.constant, x)) part.constant = a.constant;
  for (const Summand& summand : a.summands) {
    if (checked_mul(summand.weight, y) == checked_mul(weight_in(b, summand.term), x)) {
      part.summands.push_back(summand);
    }
  }
  return part;
}

}  // namespace

void Sharer::clear() {
  if (!views_.empty()) by_value_.clear();
  views_.clear();
  view_ends_.clear();
  paid_.clear();
  hints_.clear();
}

void Sharer::add_view(ClassId id, Id node) {
  View view{.node = node, .id = id, .kind = algebra_.kind(node)};
  const Id tested = tested_polynomial(algebra_, node);
  const Id polynomial = tested != kNoId ? tested : node;
  if (algebra_.children(polynomial).size() > kLongestSearched) return;
  view.is_comparison = tested != kNoId;
  view.is_polynomial = !algebra_.known(node).is_bool;
  const bool is_sum = algebra_.kind(polynomial) == Kind::Sum;
  const std::span<const Id> terms =
      is_sum ? algebra_.children(polynomial) : std::span(&polynomial, 1);
  view.constant = is_sum ? algebra_.value(polynomial) : 0;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    std::uint64_t product = is_sum ? bits(algebra_.weights(polynomial)[i]) : 1;
    for (const Id factor : algebra_.factors(terms[i])) {
      product *= random_value(factor);
      view.atoms |= bit_of(factor);
    }
    view.value += product;
    view.terms |= bit_of(terms[i]);
    view.has_product |= algebra_.kind(terms[i]) == Kind::Product;
  }
  if (view.is_polynomial) {
    by_value_.insert(egraph::mix(0, view.value), static_cast<Id>(views_.size()));
  }
  views_.push_back(view);
}

void Sharer::add_views() {
  for (auto id = static_cast<ClassId>(view_ends_.size()); id < choices_.class_count(); ++id) {
    const Id root = choices_[id].root;
    if (root != kNoId && !algebra_.is_literal(root)) {
      choices_.each_member(id, [&](Id member) {
        if (member != root) add_view(id, member);
      });
      add_view(id, root);
    }
    view_ends_.push_back(static_cast<std::uint32_t>(views_.size()));
  }
}

template <class Visit>
void Sharer::each_with_value(std::uint64_t value, Visit visit) const {
  std::ignore = by_value_.find(egraph::mix(0, value), [&](Id index) {
    if (views_[index].value == value) visit(views_[index]);
    return false;
  });
}

std::span<Sharer::View> Sharer::views_of(ClassId id) {
  const std::uint32_t begin = id == 0 ? 0 : view_ends_[id - 1];
  return std::span(views_).subspan(begin, view_ends_[id] - begin);
}

void Sharer::mark_links(Circuit& circuit) {
  const auto mark = [&](ClassId id, bool is_link) {
    for (View& view : views_of(id)) view.is_link = is_link;
  };
  for (const ClassId id : circuit.order()) {
    mark(id, true);
    const Choice& choice = circuit.choice(id);
    for (const ClassId operand : choice.reads()) {
      if (circuit.choice(operand).op != choice.op) mark(operand, false);
    }
  }
  for (const ClassId root : circuit.roots()) mark(root, false);
}

std::size_t Sharer::window() const {
  return std::max(kMostPairs / std::max<std::size_t>(paid_.size(), 1), kNarrowestWindow);
}

void Sharer::find_overlaps(Circuit& circuit) {
  add_views();
  for (const std::uint32_t index : paid_) views_[index].selected = false;
  paid_.clear();
  hints_.clear();
  for (const ClassId id : circuit.order()) {
    for (std::uint32_t index = id == 0 ? 0 : view_ends_[id - 1]; index < view_ends_[id]; ++index) {
      views_[index].selected = true;
      paid_.push_back(index);
    }
  }
  mark_links(circuit);
  for (std::size_t i = 0; i < paid_.size(); ++i) {
    const View& a = views_[paid_[i]];
    for (std::size_t j = i - std::min(i, window()); j < i; ++j) {
      const View& b = views_[paid_[j]];
      if (a.id != b.id && !(a.compared && b.compared)) unless_overflow([&] { compare(a, b); });
    }
  }
  for (const std::uint32_t index : paid_) views_[index].compared = true;
}

void Sharer::suggest(Id shared, const View& a, const View& b) {
  hints_.push_back({choices_.class_of(shared), a.id, b.id});
}

void Sharer::compare(const View& a, const View& b) {
  if ((a.is_link && a.kind != Kind::Product) || (b.is_link && b.kind != Kind::Product)) return;
  const bool gathers =
      (kinds(a.kind) & kinds(Kind::Min, Kind::Max, Kind::And, Kind::Or)) != 0 && a.kind == b.kind;
  if (gathers) share_operands(a, b);
  if ((a.atoms & b.atoms) == 0) return;
  const bool overlap = (a.terms & b.terms) != 0;
  const auto reuse = [&](const View& target, const View& paid) {
    if (paid.kind != Kind::Sum && paid.kind != Kind::Product) return;
    if (target.is_comparison && overlap) reuse_as_side(target, paid);
    if (!target.is_polynomial) return;
    if (overlap && paid.kind == Kind::Sum) subtract(target, paid);
    if (target.has_product && (paid.atoms & ~target.atoms) == 0) {
      decomposer_.offer_factors(target.node, paid.node);
    }
  };
  reuse(a, b);
  reuse(b, a);
  if (overlap && a.kind == Kind::Sum && b.kind == Kind::Sum) share_summands(a, b);
  if (a.is_polynomial && b.is_polynomial && a.has_product && b.has_product) share_factors(a, b);
}

void Sharer::share_operands(const View& a, const View& b) {
  SmallVector<Id> common;
  std::ranges::set_intersection(algebra_.children(a.node), algebra_.children(b.node),
                                std::back_inserter(common), algebra_.operand_order());
  if (common.size() < 2) return;
  suggest(algebra_.gather(a.kind, as_span(common)), a, b);
  for (const Id node : {a.node, b.node}) {
    if (common.size() < algebra_.children(node).size()) {
      decomposer_.offer_subset(node, as_span(common));
    }
  }
}

/// Offers both as a multiple of the summands that they have in proportion, plus the rest.
void Sharer::share_summands(const View& a, const View& b) {
  const Linear first = linear_of(algebra_, a.node);
  const Linear second = linear_of(algebra_, b.node);
  for (const Summand& lead : first.summands) {
    const std::int64_t partner = weight_in(second, lead.term);
    if (partner == 0) continue;
    const Linear common = in_proportion(first, lead.weight, second, partner);
    const auto is_earlier = [&](const Summand& summand) { return summand.term < lead.term; };
    if (length(common) < 2 || std::ranges::any_of(common.summands, is_earlier)) continue;
    const std::int64_t unit = std::gcd(checked_abs(lead.weight), checked_abs(partner));
    const std::int64_t times = checked_abs(lead.weight / unit) * (is_negative(common) ? -1 : 1);
    const Id base = divided(algebra_, common, {.number = times});
    if (base == a.node || base == b.node) continue;
    suggest(base, a, b);
    decomposer_.offer_with(a.node, times, base);
    decomposer_.offer_with(b.node, partner / (lead.weight / times), base);
  }
}

/// Offers both as a multiple of the monomial that divides them, if that takes an operator.
void Sharer::share_factors(const View& a, const View& b) {
  const Monomial first = common_monomial(algebra_, a.node);
  if (first.factors.empty()) return;
  const Monomial second = common_monomial(algebra_, b.node);
  SmallVector<Id> common;
  std::ranges::set_intersection(first.factors, second.factors, std::back_inserter(common));
  const auto offer_both = [&](std::int64_t number) {
    const Id divisor = algebra_.affine(algebra_.monomial(as_span(common)), number, 0);
    if (divisor == a.node || divisor == b.node) return;
    suggest(divisor, a, b);
    decomposer_.offer_factors(a.node, divisor);
    decomposer_.offer_factors(b.node, divisor);
  };
  if (common.size() > 1) offer_both(1);
  const std::int64_t number = std::gcd(first.number, second.number);
  if (!common.empty() && number > 1) offer_both(number);
}

/// Offers `target` as a multiple of `paid` plus the rest, if the rest is shorter.
void Sharer::subtract(const View& target, const View& paid) {
  if (target.kind != Kind::Sum) return;
  const Linear whole = linear_of(algebra_, target.node);
  const Linear part = linear_of(algebra_, paid.node);
  for (const std::int64_t times : ratios(whole, part)) {
    if (part.summands.size() == 1 && part.constant == 0 && times != 1 && times != -1) continue;
    const Linear rest = difference(whole, times, part);
    if (length(rest) < length(whole) || rest.summands.empty()) {
      decomposer_.offer_with(target.node, times, paid.node);
    }
  }
}

/// If `side` is a multiple of the tested polynomial plus a rest, compares it with that rest.
void Sharer::reuse_as_side(const View& comparison, const View& side) {
  const Linear tested = linear_of(algebra_, tested_polynomial(algebra_, comparison.node));
  const Linear given = linear_of(algebra_, side.node);
  for (const std::int64_t times : ratios(given, tested)) {
    Linear rest = difference(given, times, tested);
    const std::int64_t exact = rest.constant;
    const bool ordered = comparison.kind == Kind::NonNegative;
    // In an inequality, the rest's constant may be moved by as much as `times`.
    const auto offer_against = [&](Id other, std::int64_t constant) {
      const std::int64_t slack = checked_mul(checked_sub(exact, constant), times < 0 ? -1 : 1);
      if (slack < 0 || slack > (ordered ? checked_abs(times) : 0)) return false;
      const bool strict = slack == checked_abs(times);
      if (times > 0) decomposer_.offer_comparison(comparison.node, side.node, other, strict);
      if (times < 0) decomposer_.offer_comparison(comparison.node, other, side.node, strict);
      return true;
    };
    bool found = false;
    each_with_value(side.value - (bits(times) * comparison.value), [&](const View& other) {
      rest.constant = other.constant;
      if (node_of(algebra_, rest) == other.node) found |= offer_against(other.node, other.constant);
    });
    if (rest.summands.size() >= tested.summands.size()) continue;
    rest.constant = 0;
    if (offer_against(node_of(algebra_, rest), 0) || found) continue;
    rest.constant = exact;
    offer_against(node_of(algebra_, rest), exact);
  }
}

void Sharer::offer(Op op, Id a, Id b) { choices_.offer(algebra_.apply(op, a, b), op, a, b); }

void Sharer::combine(const View& a, const View& b) {
  const auto look_up = [&](Op op, const View& x, const View& y, std::uint64_t value,
                           std::uint64_t constant) {
    each_with_value(value, [&](const View& target) {
      if (bits(target.constant) != constant && !(target.selected && op == Op::Mul)) return;
      if (choices_[target.id].is_free || choices_.has(target.id, op, x.id, y.id)) return;
      unless_overflow([&] {
        offer(op, x.node, y.node);
        if (bits(target.constant) == constant) return;
        decomposer_.offer_with(target.node, 1, algebra_.apply(op, x.node, y.node));
      });
    });
  };
  const std::uint64_t first = bits(a.constant);
  const std::uint64_t second = bits(b.constant);
  look_up(Op::Mul, a, b, (a.value * (b.value + second)) + (first * b.value), first * second);
  if (a.id == b.id) return;
  look_up(Op::Add, a, b, a.value + b.value, first + second);
  look_up(Op::Sub, a, b, a.value - b.value, first - second);
  look_up(Op::Sub, b, a, b.value - a.value, second - first);
}

void Sharer::find_sides() {
  if (window() < paid_.size()) return;
  add_views();
  for (const std::uint32_t index : paid_) {
    const View& comparison = views_[index];
    if (!comparison.is_comparison) continue;
    for (const View& side : views_) {
      if (side.terms != comparison.terms || side.selected || side.kind != Kind::Sum) continue;
      unless_overflow([&] { reuse_as_side(comparison, side); });
    }
  }
}

void Sharer::resubstitute() {
  for (std::size_t i = 0; i < paid_.size(); ++i) {
    const View& a = views_[paid_[i]];
    for (std::size_t j = i - std::min(i, window()); j <= i && a.is_polynomial; ++j) {
      if (views_[paid_[j]].is_polynomial) combine(views_[paid_[j]], a);
    }
  }
}

}  // namespace shapesat::rules
