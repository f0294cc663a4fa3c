#include "rules/z3/bit_vectors.h"

#include <algorithm>
#include <array>
#include <vector>

#include "rules/limits.h"
#include "rules/z3/session.h"

namespace shapesat::rules {
namespace {

constexpr unsigned kInt64Bits = 64;

/// With its sign bit. More than any limit if the range has no end.
unsigned width_of(const Interval& range) {
  if (range.low == -kInfinity || range.high == kInfinity) return 2 * kWidestBitVector;
  unsigned width = 1;
  while (range.low >> (width - 1) < -1 || range.high >> (width - 1) > 0) ++width;
  return width;
}

/// Signed bit-vectors. A truth value is 0 or 1 in two bits.
class Blaster {
 public:
  Blaster(const Terms& terms, std::span<const Interval> ranges, smt::Session& session)
      : terms_(terms),
        ranges_(ranges),
        session_(session),
        z3_(session.context()),
        words_(terms.count()) {}

  /// Its operands must have been added. Returns false if it has no encoding of a bearable size.
  bool add(TermId id) {
    const Term& term = terms_[id];
    const Interval& range = ranges_[id];
    const unsigned working = working_width(id);
    if (is_application(term.op) || working > kWidestBitVector ||
        (bits_ += working) > kMostBitVectorBits) {
      return false;
    }
    if (term.op == Op::Var && (!fits_int64(range.low) || !fits_int64(range.high))) return false;
    const unsigned width = std::min(working, width_of(range));
    words_[id] = {Z3_mk_extract(z3_, width - 1, 0, encode(id, working)), width};
    return true;
  }

  void require(TermId id) { session_.add(is_true(id)); }

  [[nodiscard]] std::int64_t value(TermId variable) const {
    std::uint64_t bits = 0;
    Z3_get_numeral_uint64(z3_, session_.evaluate(widened(variable, kInt64Bits)), &bits);
    return static_cast<std::int64_t>(bits);
  }

 private:
  struct Word {
    Z3_ast bits = nullptr;
    unsigned width = 0;
  };

  /// One in which the operands fit, and the operator cannot overflow.
  [[nodiscard]] unsigned working_width(TermId id) const {
    const Term& term = terms_[id];
    if (term.operands().empty()) return width_of(ranges_[id]);
    unsigned widest = 2;
    for (const TermId operand : term.operands()) widest = std::max(widest, words_[operand].width);
    unsigned needed = widest + 1;
    if (term.op == Op::Mul) needed = words_[term.args[0]].width + words_[term.args[1]].width;
    if (term.op == Op::ShiftLeft) needed = words_[term.args[0]].width + kLargestShift;
    // A count is compared with 63, which takes seven bits.
    const unsigned least = is_shift(term.op) ? 7 : 2;
    return std::max({least, widest + 1, std::min(needed, width_of(ranges_[id]))});
  }

  [[nodiscard]] Z3_ast widened(TermId id, unsigned width) const {
    return Z3_mk_sign_ext(z3_, width - words_[id].width, words_[id].bits);
  }
  [[nodiscard]] Z3_ast number(Wide value, unsigned width) const {
    return Z3_mk_int64(z3_, static_cast<std::int64_t>(value), Z3_mk_bv_sort(z3_, width));
  }
  [[nodiscard]] Z3_ast is_true(TermId id) const {
    return Z3_mk_not(z3_, Z3_mk_eq(z3_, words_[id].bits, number(0, words_[id].width)));
  }

  Z3_ast variable(TermId id, unsigned width) {
    Z3_ast bits = Z3_mk_fresh_const(z3_, "v", Z3_mk_bv_sort(z3_, width));
    session_.add(Z3_mk_bvsge(z3_, bits, number(ranges_[id].low, width)));
    session_.add(Z3_mk_bvsle(z3_, bits, number(ranges_[id].high, width)));
    return bits;
  }

  Z3_ast encode(TermId id, unsigned width) {
    const Term& term = terms_[id];
    if (term.op == Op::Var) return variable(id, width);
    if (term.operands().empty()) return number(term.value, width);
    Z3_ast a = widened(term.args[term.op == Op::If ? 1 : 0], width);
    Z3_ast b = widened(term.operands().back(), width);
    Z3_ast zero = number(0, width);
    const auto choose = [&](Z3_ast test, Z3_ast x, Z3_ast y) { return Z3_mk_ite(z3_, test, x, y); };
    const auto truth = [&](Z3_ast test) { return choose(test, number(1, width), zero); };
    const auto quotient = [&](Z3_ast dividend) {
      return choose(Z3_mk_eq(z3_, b, zero), zero, Z3_mk_bvsdiv(z3_, dividend, b));
    };
    const auto count = [&] {
      Z3_ast largest = number(kLargestShift, width);
      return choose(Z3_mk_bvslt(z3_, b, zero), zero,
                    choose(Z3_mk_bvsgt(z3_, b, largest), largest, b));
    };
    const auto rounds_up = [&] {
      return Z3_mk_not(z3_, Z3_mk_eq(z3_, Z3_mk_bvsrem(z3_, a, b), Z3_mk_bvsmod(z3_, a, b)));
    };
    // clang-format off
    switch (term.op) {
      case Op::Neg: return Z3_mk_bvneg(z3_, a);
      case Op::Abs: return choose(Z3_mk_bvslt(z3_, a, zero), Z3_mk_bvneg(z3_, a), a);
      case Op::Not: return truth(Z3_mk_eq(z3_, a, zero));
      case Op::Add: return Z3_mk_bvadd(z3_, a, b);
      case Op::Sub: return Z3_mk_bvsub(z3_, a, b);
      case Op::Mul: return Z3_mk_bvmul(z3_, a, b);
      case Op::Div: return Z3_mk_bvsub(z3_, quotient(a), truth(rounds_up()));
      case Op::Mod: return Z3_mk_bvsmod(z3_, a, b);
      case Op::TruncDiv: return quotient(a);
      case Op::TruncMod: return Z3_mk_bvsrem(z3_, a, b);
      case Op::Min: return choose(Z3_mk_bvslt(z3_, a, b), a, b);
      case Op::Max: return choose(Z3_mk_bvslt(z3_, a, b), b, a);
      case Op::And:
      case Op::BitAnd: return Z3_mk_bvand(z3_, a, b);
      case Op::Or:
      case Op::BitOr: return Z3_mk_bvor(z3_, a, b);
      case Op::BitXor: return Z3_mk_bvxor(z3_, a, b);
      case Op::ShiftLeft: return Z3_mk_bvshl(z3_, a, count());
      case Op::ShiftRight: return Z3_mk_bvashr(z3_, a, count());
      case Op::Lt: return truth(Z3_mk_bvslt(z3_, a, b));
      case Op::Le: return truth(Z3_mk_bvsle(z3_, a, b));
      case Op::Gt: return truth(Z3_mk_bvsgt(z3_, a, b));
      case Op::Ge: return truth(Z3_mk_bvsge(z3_, a, b));
      case Op::Eq: return truth(Z3_mk_eq(z3_, a, b));
      case Op::Ne: return truth(Z3_mk_not(z3_, Z3_mk_eq(z3_, a, b)));
      default: return choose(is_true(term.args[0]), a, b);
    }
    // clang-format on
  }

  const Terms& terms_;
  std::span<const Interval> ranges_;
  smt::Session& session_;
  Z3_context z3_;
  std::vector<Word> words_;
  std::size_t bits_ = 0;
};

}  // namespace

Decision search_bit_vectors(const Terms& terms, std::span<const TermId> conditions,
                            std::span<const Interval> ranges, std::int64_t steps,
                            egraph::Budget& budget) {
  smt::Session session(0, smt::Theory::BitVectors);
  Blaster blaster(terms, ranges, session);
  const std::vector<TermId> order = terms.reached(conditions);
  if (!std::ranges::all_of(order, [&](TermId id) { return blaster.add(id); })) return {};
  for (const TermId condition : conditions) blaster.require(condition);
  const smt::Answer answer = session.check(steps, budget);
  budget.poll();
  if (answer == smt::Answer::GaveUp) return {};
  if (answer == smt::Answer::Impossible) return {Verdict::Holds, {}};
  Decision found{Verdict::Fails, Point(terms.variables().size())};
  for (const TermId id : order) {
    if (terms[id].op == Op::Var)
      found.counterexample[static_cast<std::size_t>(terms[id].value)] = blaster.value(id);
  }
  return found;
}

}  // namespace shapesat::rules
