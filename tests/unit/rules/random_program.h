// Seeded random scalar programs, and points at which to run them.
#pragma once

#include <array>
#include <cstdint>
#include <random>
#include <vector>

#include "rules/term/interval.h"
#include "rules/term/scalar_program.h"
#include "rules/term/verdict.h"

namespace shapesat::rules::test {

/// Subterms are reused often, as the rules look for terms that belong together.
class RandomProgram {
 public:
  explicit RandomProgram(std::uint64_t seed)
      : random_(seed), extreme_(below(6) == 0), nonlinear_(below(2) == 0) {
    constexpr std::array kNames{"n", "m", "k", "j"};
    for (std::size_t i = 0, count = 1 + below(kNames.size()); i < count; ++i) {
      numbers_.push_back(terms.variable(kNames[i], below(3) == 0 ? Sort::Int : Sort::Dim));
    }
    for (std::size_t i = below(4); i > 0; --i) {
      const bool is_assumed = below(3) != 0;
      const TermId condition = below(2) == 0 ? bound() : truth(1);
      program.checks.push_back(
          {is_assumed ? Check::Kind::Assume : Check::Kind::Require, condition});
    }
    if (below(8) == 0) program.checks.push_back({Check::Kind::Evaluate, number(2)});
    for (std::size_t i = 1 + below(2); i > 0; --i) {
      const int depth = 2 + static_cast<int>(below(3));
      program.outputs.push_back(below(4) == 0 ? truth(depth) : number(depth));
    }
  }

  Point point() {
    constexpr std::array<std::int64_t, 5> kScales{2, 4, 9, 40, 1000};
    const std::int64_t scale = kScales[below(kScales.size())];
    Point values;
    for (const Variable& variable : terms.variables()) {
      const std::int64_t value = below(12) == 0 ? large() : between(-scale, scale);
      values.push_back(variable.sort == Sort::Dim && value < 0 ? -(value + 1) : value);
    }
    return values;
  }

  Terms terms;
  ScalarProgram program;

 private:
  std::size_t below(std::size_t count) { return random_() % count; }
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(below(static_cast<std::size_t>(high - low + 1)));
  }
  std::int64_t large() {
    constexpr std::array<std::int64_t, 7> kLarge{kInt64Max,
                                                 kInt64Max - 1,
                                                 kInt64Min,
                                                 kInt64Min + 1,
                                                 std::int64_t{1} << 62U,
                                                 2'147'483'647,
                                                 -(std::int64_t{1} << 40U)};
    return kLarge[below(kLarge.size())];
  }
  TermId literal() { return terms.integer(extreme_ && below(4) == 0 ? large() : between(-4, 9)); }
  TermId variable() { return terms.variables()[below(terms.variables().size())].term; }
  Op comparison() { return static_cast<Op>(static_cast<std::size_t>(Op::Lt) + below(6)); }

  /// Operands are made in a fixed order, which the arguments of one call are not.
  TermId binary(Op op, TermId first, int depth) { return terms.apply(op, first, number(depth)); }

  TermId bound() {
    const Op op = comparison();
    const TermId subject =
        below(4) == 0 ? terms.apply(Op::Mod, variable(), terms.integer(4)) : variable();
    return terms.apply(op, subject, below(3) == 0 ? variable() : literal());
  }

  TermId divisor(int depth) {
    if (nonlinear_ && below(2) == 0) return number(std::min(depth, 1));
    constexpr std::array<std::int64_t, 10> kDivisors{1, 2, 2, 3, 4, 4, 6, 8, -2, -3};
    return extreme_ && below(6) == 0 ? terms.integer(large())
                                     : terms.integer(kDivisors[below(kDivisors.size())]);
  }

  /// `a // d * d`, with or without `a % d` beside it, or behind a guard.
  TermId division_idiom(int depth) {
    const TermId a = number(depth);
    const TermId d = divisor(depth);
    const TermId rounded = terms.apply(Op::Mul, terms.apply(Op::Div, a, d), d);
    switch (below(4)) {
      case 0:
        return terms.apply(Op::Add, rounded, terms.apply(Op::Mod, a, d));
      case 1:
        return terms.apply(Op::Sub, a, rounded);
      case 2: {
        const TermId guard = terms.apply(below(2) == 0 ? Op::Gt : Op::Ne, d, terms.integer(0));
        return terms.apply(Op::If, guard, rounded, below(2) == 0 ? terms.integer(0) : number(0));
      }
      default: {
        const TermId index = binary(Op::Add, terms.apply(Op::Mul, a, d), depth);
        return terms.apply(below(2) == 0 ? Op::Div : Op::Mod, index, d);
      }
    }
  }

  TermId compound(int depth) {
    constexpr std::array kPlain{Op::Add, Op::Add, Op::Sub, Op::Sub,
                                Op::Min, Op::Min, Op::Max, Op::Max};
    const std::size_t choice = below(kPlain.size() + 10);
    const TermId first = number(depth);
    if (choice < kPlain.size()) return binary(kPlain[choice], first, depth);
    switch (choice - kPlain.size()) {
      case 0:
      case 1:
        return terms.apply(Op::Mul, first, nonlinear_ && below(2) == 0 ? number(depth) : literal());
      case 2:
      case 3:
        return terms.apply(Op::Div, first, divisor(depth));
      case 4:
        return terms.apply(Op::Mod, first, divisor(depth));
      case 5:
        return terms.apply(below(2) == 0 ? Op::Neg : Op::Abs, first);
      case 7:
        return terms.apply(Op::Add, first, truth(depth));
      case 6:
        return division_idiom(depth);
      default: {
        const TermId condition = truth(depth);
        return terms.apply(Op::If, condition, first, number(depth));
      }
    }
  }

  TermId number(int depth) {
    if (depth <= 0 || below(6) == 0) {
      if (below(3) == 0) return literal();
      return below(2) == 0 ? variable() : numbers_[below(numbers_.size())];
    }
    numbers_.push_back(compound(depth - 1));
    return numbers_.back();
  }

  TermId truth(int depth) {
    if (depth <= 0 || below(2) != 0) {
      const Op op = comparison();
      return binary(op, number(depth), depth - 1);
    }
    constexpr std::array kJunctions{Op::And, Op::And, Op::Or,  Op::Or,
                                    Op::Eq,  Op::Ne,  Op::Not, Op::If};
    const Op op = kJunctions[below(kJunctions.size())];
    std::array<TermId, 3> operands{kNoTerm, kNoTerm, kNoTerm};
    for (std::size_t i = 0; i < arity(op); ++i) {
      const std::size_t choice = below(8);
      if (choice == 0) {
        operands[i] = terms.boolean(below(2) == 0);
      } else {
        operands[i] = choice == 1 && i > 0 ? operands[0] : truth(depth - 1);
      }
    }
    return terms.apply(op, operands[0], operands[1], operands[2]);
  }

  std::mt19937_64 random_;
  bool extreme_;
  bool nonlinear_;
  std::vector<TermId> numbers_;
};

}  // namespace shapesat::rules::test
