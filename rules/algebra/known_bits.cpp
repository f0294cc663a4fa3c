// Which bits of a value are known, in two's complement of unlimited width.
#include <algorithm>
#include <bit>

#include "rules/algebra/analysis.h"
#include "rules/limits.h"

namespace shapesat::rules {
namespace {

using Word = std::uint64_t;

/// The highest bit whose power of two is an int64.
constexpr int kHighestBit = 62;

Word word(std::int64_t value) { return static_cast<Word>(value); }
std::int64_t low_bits(int count) { return static_cast<std::int64_t>((Word{1} << count) - 1); }

KnownBits exactly(std::int64_t value) { return {~value, value}; }
KnownBits only(const KnownBits& a, std::int64_t mask) { return {a.zeros & mask, a.ones & mask}; }
KnownBits together(const KnownBits& a, const KnownBits& b) {
  return {a.zeros | b.zeros, a.ones | b.ones};
}
KnownBits either(const KnownBits& a, const KnownBits& b) {
  return {a.zeros & b.zeros, a.ones & b.ones};
}

KnownBits combined(Op op, const KnownBits& a, const KnownBits& b) {
  if (op == Op::BitAnd) return {a.zeros | b.zeros, a.ones & b.ones};
  if (op == Op::BitOr) return {a.zeros & b.zeros, a.ones | b.ones};
  return {(a.zeros & b.zeros) | (a.ones & b.ones), (a.zeros & b.ones) | (a.ones & b.zeros)};
}

/// A carry is known where the least and the greatest sum agree on it.
KnownBits sum(const KnownBits& a, const KnownBits& b) {
  const Word greatest = word(~a.zeros) + word(~b.zeros);
  const Word least = word(a.ones) + word(b.ones);
  const Word known_carries =
      ~(greatest ^ word(a.zeros ^ b.zeros)) | (least ^ word(a.ones ^ b.ones));
  const std::int64_t known =
      (a.zeros | a.ones) & (b.zeros | b.ones) & static_cast<std::int64_t>(known_carries);
  return only(exactly(static_cast<std::int64_t>(least)), known & kInt64Max);
}

KnownBits scaled(KnownBits a, std::int64_t weight) {
  const Word size = word(weight < 0 ? -weight : weight);
  const int shift = std::countr_zero(size);
  if (!std::has_single_bit(size)) {
    a = {low_bits(std::min(std::countr_one(word(a.zeros)), kHighestBit)), 0};
  }
  a = only({static_cast<std::int64_t>(word(a.zeros) << shift) | low_bits(shift),
            static_cast<std::int64_t>(word(a.ones) << shift)},
           kInt64Max);
  return weight < 0 ? sum({a.ones, a.zeros}, exactly(1)) : a;
}

/// The high bits that the ends of the range share, and the low ones that the residue fixes.
KnownBits of_analyses(const Knowledge& known) {
  const Residue& residue = known.residue;
  if (residue.modulus == 0) return exactly(residue.remainder);
  const KnownBits low =
      only(exactly(residue.remainder), low_bits(std::countr_zero(word(residue.modulus))));
  const Interval& range = known.range;
  if (!fits_int64(range.low) || !fits_int64(range.high) || (range.low < 0) != (range.high < 0))
    return low;
  const auto least = static_cast<std::int64_t>(range.low);
  const Word differing = word(least ^ static_cast<std::int64_t>(range.high));
  return together(low,
                  only(exactly(least), ~low_bits(static_cast<int>(std::bit_width(differing)))));
}

class Walk {
 public:
  explicit Walk(const Graph& graph) : graph_(graph) {}

  KnownBits of_bitwise(Op op, std::span<const Id> operands) {
    KnownBits bits = of(operands[0]);
    for (const Id operand : operands.subspan(1)) bits = combined(op, bits, of(operand));
    return bits;
  }

 private:
  KnownBits of(Id id) {
    const KnownBits own = of_analyses(graph_.data(id));
    visits_left_ -= std::ssize(graph_.children(id));
    return visits_left_ < 0 ? own : together(own, of_operator(id));
  }

  KnownBits of_operator(Id id) {
    const std::span<const Id> children = graph_.children(id);
    const Head head = graph_.symbol(id);
    switch (kind_of(head)) {
      case Kind::Sum:
        return of_sum(id);
      case Kind::Div:
      case Kind::Mod: {
        const Interval& divisor = graph_.data(children[1]).range;
        if (!divisor.is_point() || !fits_int64(divisor.low) || !is_power_of_two(divisor.low))
          return {};
        const int shift = std::countr_zero(static_cast<Word>(divisor.low));
        const KnownBits bits = of(children[0]);
        if (kind_of(head) == Kind::Div) return {bits.zeros >> shift, bits.ones >> shift};
        return combined(Op::BitAnd, bits, exactly(low_bits(shift)));
      }
      case Kind::If:
        return either(of(children[1]), of(children[2]));
      case Kind::Table:
        return is_bitwise(operator_of(head)) ? of_bitwise(operator_of(head), children)
                                             : KnownBits{};
      default:
        return {};
    }
  }

  /// Negating loses the carries, so a sum of negative weights is read as the complement of one of
  /// positive weights.
  KnownBits of_sum(Id id) {
    const std::span<const std::int64_t> weights = graph_.weights(id);
    if (std::ranges::min(weights) == kInt64Min) return {};
    const bool inverts = std::ranges::max(weights) < 0;
    KnownBits total = exactly(inverts ? ~graph_.value(id) : graph_.value(id));
    for (std::size_t i = 0; i < weights.size(); ++i) {
      total = sum(total, scaled(of(graph_.children(id)[i]), inverts ? -weights[i] : weights[i]));
    }
    return inverts ? KnownBits{total.ones, total.zeros} : total;
  }

  const Graph& graph_;
  std::int64_t visits_left_ = kMostTermsReadForBits;
};

}  // namespace

Interval KnownBits::range() const {
  return (zeros | ones) < 0 ? Interval{ones, ~zeros} : Interval{};
}

Residue KnownBits::residue() const {
  const int count = std::min(std::countr_one(word(zeros | ones)), kHighestBit);
  return {std::int64_t{1} << count, ones & low_bits(count)};
}

KnownBits known_bits(const Graph& graph, Op op, std::span<const Id> operands) {
  return Walk(graph).of_bitwise(op, operands);
}

}  // namespace shapesat::rules
