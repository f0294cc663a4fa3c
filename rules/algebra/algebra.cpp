#include "rules/algebra/algebra.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "rules/limits.h"

namespace shapesat::rules {
namespace {

std::int64_t common_weight(const Linear& linear) {
  std::int64_t factor = 0;
  for (const Summand& summand : linear.summands) {
    if (summand.weight == 1 || summand.weight == -1) return 1;
    factor = std::gcd(factor, checked_abs(summand.weight));
  }
  return factor;
}

void divide_by(Linear& linear, std::int64_t divisor) {
  if (divisor == 1) return;
  if (divisor < 0) linear.constant = checked_sub(0, linear.constant);
  linear.constant = floor_div(linear.constant, divisor < 0 ? -divisor : divisor);
  for (Summand& summand : linear.summands) {
    summand.weight = divisor == -1 ? checked_sub(0, summand.weight) : summand.weight / divisor;
  }
}

}  // namespace

void Linear::tidy() {
  // Most sums are made of a tidy one, and are tidy still.
  Summand* const first = summands.data();
  Summand* const last = first + summands.size();
  const Summand* at = first;
  while (at != last && at->weight != 0 && (at == first || at[-1].term < at->term)) ++at;
  if (at == last) return;
  std::sort(first, last, [](const Summand& a, const Summand& b) { return a.term < b.term; });
  std::size_t kept = 0;
  for (std::size_t i = 0; i < summands.size(); ++i) {
    Summand total = summands[i];
    while (i + 1 < summands.size() && summands[i + 1].term == total.term) {
      total.weight = checked_add(total.weight, summands[++i].weight);
    }
    if (total.weight != 0) summands[kept++] = total;
  }
  while (summands.size() > kept) summands.pop_back();
}

void Algebra::reset(Terms& terms, bool int64_variables) {
  graph_.clear();
  graph_.analysis().reset(terms, int64_variables);
  terms_ = &terms;
  leaves_.clear();
  splits_ = {};
  forget_work();
}

void Algebra::push() {
  graph_.push();
  splits_ = {};
}

void Algebra::pop() {
  graph_.pop();
  splits_ = {};
  while (!leaves_.empty() && leaves_.back() >= graph_.node_count()) leaves_.pop_back();
}

Id Algebra::leaf(TermId term) {
  const Id fresh = graph_.node_count();
  const Id id = node(Kind::Leaf, term, {});
  if (id != fresh) return id;
  Knowledge& known = graph_.edit(id);
  known.leaves = LeafMask{1} << (leaves_.size() % kMaskedLeaves);
  known.only_leaf = id;
  return leaves_.emplace_back(id);
}

bool Algebra::add_leaves(Id id, Leaves& leaves) const {
  const auto add = [&](Id leaf) {
    const auto place = std::ranges::lower_bound(leaves, leaf);
    if (place == leaves.end() || *place != leaf) leaves.insert(place, leaf);
  };
  if (masks_are_exact()) {
    for (LeafMask left = known(id).leaves; left != 0; left &= left - 1) {
      add(leaves_[static_cast<std::size_t>(std::countr_zero(left))]);
    }
    return true;
  }
  walked_.clear();
  boost::container::small_vector<Id, 32> queue{id};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    if (const Id leaf = known(queue[next]).only_leaf; leaf != kNoId) {
      add(leaf);
      continue;
    }
    for (const Id child : children(queue[next])) {
      if (queue.size() == kMostTermsWalked) return false;
      if (!walked_.set(child, true)) queue.push_back(child);
    }
  }
  return true;
}

bool Algebra::find_shared_leaf(Id a, Id b) const {
  Leaves leaves;
  Leaves others;
  if (!add_leaves(a, leaves) || !add_leaves(b, others)) return true;
  return std::ranges::any_of(leaves,
                             [&](Id leaf) { return std::ranges::binary_search(others, leaf); });
}

void Algebra::accumulate(Linear& sum, Id id, std::int64_t weight) const {
  const Kind form = kind(id);
  const std::span<const Id> terms = children(id);
  if (form != Kind::Int && (form != Kind::Sum || terms.size() > kLongestFlattened)) {
    sum.summands.push_back({id, weight});
    return;
  }
  sum.constant = checked_add(sum.constant, checked_mul(value(id), weight));
  const std::span<const std::int64_t> factors = weights(id);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    sum.summands.push_back({terms[i], checked_mul(factors[i], weight)});
  }
}

Id Algebra::sum(Linear& linear) {
  linear.tidy();
  return tidy_sum(linear);
}

Id Algebra::tidy_sum(const Linear& linear) {
  if (linear.summands.empty()) return integer(linear.constant);
  if (linear.summands.size() == 1) {
    const Summand only = linear.summands[0];
    if (only.weight == 1 && linear.constant == 0) return only.term;
    return node(Kind::Sum, linear.constant, {&only.term, 1}, {&only.weight, 1});
  }
  const std::size_t count = linear.summands.size();
  if (sum_terms_.size() < count) {
    sum_terms_.resize(count);
    sum_weights_.resize(count);
  }
  for (std::size_t i = 0; i < count; ++i) {
    sum_terms_[i] = linear.summands[i].term;
    sum_weights_[i] = linear.summands[i].weight;
  }
  return node(Kind::Sum, linear.constant, {sum_terms_.data(), count}, {sum_weights_.data(), count});
}

Id Algebra::combine(Id a, Id b, std::int64_t weight_of_b) {
  Linear linear;
  accumulate(linear, a);
  accumulate(linear, b, weight_of_b);
  return sum(linear);
}

Id Algebra::affine(Id a, std::int64_t factor, std::int64_t offset) {
  if (factor == 0) return integer(offset);
  if (factor == 1 && offset == 0) return a;
  Linear linear;
  linear.constant = offset;
  accumulate(linear, a, factor);
  return tidy_sum(linear);
}

Id Algebra::monomial(std::span<const Id> factors) {
  if (factors.size() > 1) return node(Kind::Product, 0, factors);
  return factors.empty() ? integer(1) : factors[0];
}

Id Algebra::multiply_terms(Id a, Id b) {
  std::span<const Id> left = factors(a);
  std::span<const Id> right = factors(b);
  if (left.size() + right.size() > kHighestDegree) {
    left = {&a, 1};
    right = {&b, 1};
  }
  std::array<Id, kHighestDegree> merged{};
  std::ranges::merge(left, right, merged.begin());
  return monomial({merged.data(), left.size() + right.size()});
}

Id Algebra::multiply(Id a, Id b) {
  if (kind(a) == Kind::Int) return affine(b, value(a), 0);
  if (kind(b) == Kind::Int) return affine(a, value(b), 0);
  if (kind(a) != Kind::Sum && kind(b) != Kind::Sum) return multiply_terms(a, b);
  Linear left;
  Linear right;
  accumulate(left, a);
  accumulate(right, b);
  if (left.summands.size() * right.summands.size() > kLargestExpansion) return multiply_terms(a, b);
  Linear product;
  if (left.constant != 0) accumulate(product, b, left.constant);
  for (const Summand& x : left.summands) {
    product.summands.push_back({x.term, checked_mul(x.weight, right.constant)});
    for (const Summand& y : right.summands) {
      product.summands.push_back({multiply_terms(x.term, y.term), checked_mul(x.weight, y.weight)});
    }
  }
  return sum(product);
}

Id Algebra::divide(Kind kind, Id a, Id b) {
  if (!is_literal(a) || !is_literal(b)) return node(kind, 0, std::array{a, b});
  if (kind == Kind::Mod) return integer(floor_mod(value(a), value(b)));
  return integer(value(b) == -1 ? checked_sub(0, value(a)) : floor_div(value(a), value(b)));
}

Id Algebra::gather(Kind kind, Id a, Id b) { return gather(kind, std::array{a, b}); }

Id Algebra::gather(Kind kind, std::span<const Id> operands) {
  const bool least = kind == Kind::Min || kind == Kind::And;
  SmallVector<Id> flat;
  Id literal = kNoId;
  for (const Id& operand : operands) {
    const bool nested =
        this->kind(operand) == kind && children(operand).size() <= kLongestFlattened;
    for (const Id id : nested ? children(operand) : std::span(&operand, 1)) {
      if (!is_literal(id)) {
        flat.push_back(id);
      } else if (literal == kNoId || (value(id) < value(literal)) == least) {
        literal = id;
      }
    }
  }
  Id* const first = flat.data();
  std::sort(first, first + flat.size());
  flat.resize(static_cast<std::size_t>(std::unique(first, first + flat.size()) - first));
  if (literal != kNoId) {
    const bool is_truth = this->kind(literal) == Kind::Bool;
    if (flat.empty() || (is_truth && (value(literal) == 0) == least)) return literal;
    if (!is_truth) flat.push_back(literal);
  }
  return flat.size() == 1 ? flat[0] : node(kind, 0, as_span(flat));
}

Id Algebra::bitwise(Op op, std::span<const Id> operands) {
  const std::int64_t neutral = op == Op::BitAnd ? -1 : 0;
  std::int64_t literal = neutral;
  SmallVector<Id> flat;
  for (const Id& operand : operands) {
    const bool nested =
        head(operand) == head_of(Kind::Table, op) && children(operand).size() <= kLongestFlattened;
    for (const Id id : nested ? children(operand) : std::span(&operand, 1)) {
      if (is_literal(id)) {
        literal = static_cast<std::int64_t>(exact_value<Wide>(op, literal, value(id)));
      } else {
        flat.push_back(id);
      }
    }
  }
  std::sort(flat.data(), flat.data() + flat.size());
  SmallVector<Id> kept;
  for (const Id id : flat) {
    if (kept.empty() || kept.back() != id) {
      kept.push_back(id);
    } else if (op == Op::BitXor) {
      kept.pop_back();
    }
  }
  if (kept.empty() || (op != Op::BitXor && literal == ~neutral)) return integer(literal);
  if (literal != neutral) kept.push_back(integer(literal));
  return kept.size() == 1 ? kept[0] : node(Kind::Table, 0, as_span(kept), {}, op);
}

Id Algebra::power(Id count) { return by_table(Op::ShiftLeft, integer(1), count); }

Id Algebra::by_table(Op op, Id a, Id b) {
  if (is_literal(a) && is_literal(b)) {
    const Wide number = exact_value<Wide>(op, value(a), value(b));
    if (fits_int64(number)) return integer(static_cast<std::int64_t>(number));
  }
  return node(Kind::Table, 0, std::array{a, b}, {}, op);
}

Id Algebra::floored(Id id) {
  const Id a = children(id)[0];
  const Id b = children(id)[1];
  const Id remainder = divide(Kind::Mod, a, b);
  const Id signs_differ =
      choose(non_negative(a), non_negative(affine(b, -1, -1)), non_negative(affine(b, 1, -1)));
  const Id rounds_up = gather(Kind::And, signs_differ, negation(zero(remainder)));
  if (operator_of(head(id)) == Op::TruncMod)
    return subtract(remainder, choose(rounds_up, b, integer(0)));
  return add(divide(Kind::Div, a, b), choose(rounds_up, integer(1), integer(0)));
}

Id Algebra::choose(Id condition, Id then, Id otherwise) {
  if (kind(condition) != Kind::Not)
    return node(Kind::If, 0, std::array{condition, then, otherwise});
  return node(Kind::If, 0, std::array{children(condition)[0], otherwise, then});
}

Id Algebra::non_negative(Linear& linear) {
  linear.tidy();
  if (linear.summands.empty()) return boolean(linear.constant >= 0);
  divide_by(linear, common_weight(linear));
  return node(Kind::NonNegative, 0, std::array{tidy_sum(linear)});
}

Id Algebra::zero(Linear& linear) {
  linear.tidy();
  if (linear.summands.empty()) return boolean(linear.constant == 0);
  const std::int64_t factor = common_weight(linear);
  if (linear.constant % factor != 0) return boolean(false);
  divide_by(linear, linear.summands[0].weight < 0 ? -factor : factor);
  return node(Kind::Zero, 0, std::array{tidy_sum(linear)});
}

Id Algebra::non_negative(Id a) {
  Linear linear;
  accumulate(linear, a);
  return non_negative(linear);
}

Id Algebra::zero(Id a) {
  Linear linear;
  accumulate(linear, a);
  return zero(linear);
}

Id Algebra::negation(Id condition) {
  switch (kind(condition)) {
    case Kind::Bool:
      return boolean(value(condition) == 0);
    case Kind::Not:
      return children(condition)[0];
    case Kind::NonNegative:
      return node(Kind::NonNegative, 0, std::array{affine(children(condition)[0], -1, -1)});
    default:
      return node(Kind::Not, 0, std::array{condition});
  }
}

Id Algebra::compare(Op op, Id a, Id b) {
  if (op == Op::Ne) return negation(compare(Op::Eq, a, b));
  if (op == Op::Lt || op == Op::Le) std::swap(a, b);
  if (is_literal(a) && is_literal(b)) {
    const bool equal = value(a) == value(b);
    return boolean(op == Op::Eq ? equal
                                : value(a) > value(b) || (equal && (op == Op::Le || op == Op::Ge)));
  }
  if (known(a).is_bool) return choose(a, b, negation(b));
  Linear difference;
  difference.constant = op == Op::Lt || op == Op::Gt ? -1 : 0;
  accumulate(difference, a);
  accumulate(difference, b, -1);
  return op == Op::Eq ? zero(difference) : non_negative(difference);
}

Id Algebra::apply(Op op, Id a, Id b, Id c) {
  switch (op) {
    case Op::Neg:
      return negate(a);
    case Op::Abs:
      return gather(Kind::Max, a, negate(a));
    case Op::Not:
      return negation(a);
    case Op::Add:
      return add(a, b);
    case Op::Sub:
      return subtract(a, b);
    case Op::Mul:
      return multiply(a, b);
    case Op::Div:
      return divide(Kind::Div, a, b);
    case Op::Mod:
      return divide(Kind::Mod, a, b);
    case Op::Min:
      return gather(Kind::Min, a, b);
    case Op::Max:
      return gather(Kind::Max, a, b);
    case Op::BitAnd:
    case Op::BitOr:
    case Op::BitXor:
      return bitwise(op, std::array{a, b});
    case Op::ShiftLeft:
      return multiply(a, power(b));
    case Op::ShiftRight:
      return divide(Kind::Div, a, power(b));
    case Op::And:
      return gather(Kind::And, a, b);
    case Op::Or:
      return gather(Kind::Or, a, b);
    case Op::If:
      return choose(a, b, c);
    default:
      return is_comparison(op) ? compare(op, a, b) : by_table(op, a, b);
  }
}

Id Algebra::with_children(Id id, std::span<const Id> children) {
  const Kind form = kind(id);
  switch (form) {
    case Kind::Int:
    case Kind::Bool:
    case Kind::Leaf:
      return id;
    case Kind::Sum: {
      Linear linear;
      linear.constant = value(id);
      for (std::size_t i = 0; i < children.size(); ++i) {
        accumulate(linear, children[i], weights(id)[i]);
      }
      return sum(linear);
    }
    case Kind::Product:
      return std::accumulate(children.begin() + 1, children.end(), children[0],
                             [&](Id product, Id factor) { return multiply(product, factor); });
    case Kind::Div:
    case Kind::Mod:
      return divide(form, children[0], children[1]);
    case Kind::Table: {
      const Op op = operator_of(head(id));
      return is_bitwise(op) ? bitwise(op, children) : by_table(op, children[0], children[1]);
    }
    case Kind::If:
      return choose(children[0], children[1], children[2]);
    case Kind::NonNegative:
      return non_negative(children[0]);
    case Kind::Zero:
      return zero(children[0]);
    case Kind::Not:
      return negation(children[0]);
    default:
      return gather(form, children);
  }
}

}  // namespace shapesat::rules
