// The columns of each entry in the table of scalar operators agree with one another.

#include "rules/term/operators.h"

#include <gtest/gtest.h>

#include <array>
#include <limits>
#include <span>
#include <vector>

#include "rules/z3/theorem.h"

namespace shapesat::rules {
namespace {

constexpr auto kEntries = std::span(kScalarOperators).subspan(static_cast<std::size_t>(Op::Neg));

using Operands = std::array<std::int64_t, 3>;

bool takes_bool(const ScalarOperator& entry, std::size_t operand) {
  return entry.sorts == Sorts::Logic || (entry.sorts == Sorts::Choice && operand == 0);
}

std::vector<Operands> operands_for(const ScalarOperator& entry) {
  std::vector<Operands> all{{}};
  for (std::size_t i = 0; i < entry.arity; ++i) {
    std::vector<Operands> longer;
    for (Operands operands : all) {
      for (const std::int64_t value : {-7, -2, 0, 1, 3}) {
        operands[i] = value;
        if (!takes_bool(entry, i) || value == 0 || value == 1) longer.push_back(operands);
      }
    }
    all = longer;
  }
  return all;
}

TEST(Operators, ARangeHoldsTheValues) {
  for (const ScalarOperator& entry : kEntries) {
    // The value of a call is that of just one of the functions that it may stand for.
    if (is_application(entry.op)) continue;
    for (const Operands& at : operands_for(entry)) {
      for (const Operands& other : operands_for(entry)) {
        const auto hull = [&](std::size_t i) {
          return join(Interval::exactly(at[i]), Interval::exactly(other[i]));
        };
        EXPECT_TRUE(value_range(entry.op, hull(0), hull(1), hull(2))
                        .contains(exact_value(entry.op, at[0], at[1], at[2])))
            << symbol(entry.op) << " at " << at[0] << ", " << at[1];
      }
    }
  }
}

TEST(Operators, Z3FindsTheValuesAndNoOthers) {
  for (const ScalarOperator& entry : kEntries) {
    // The value of a call is that of just one of the functions that it may stand for.
    if (is_application(entry.op)) continue;
    Terms terms;
    std::array<TermId, 3> variables{kNoTerm, kNoTerm, kNoTerm};
    for (std::size_t i = 0; i < entry.arity; ++i) {
      variables[i] = terms.variable(std::array{"a", "b", "c"}[i], Sort::Int);
    }
    const TermId result = terms.apply(entry.op, variables[0], variables[1], variables[2]);
    TermId claim = terms.boolean(true);
    for (const Operands& at : operands_for(entry)) {
      TermId agrees =
          terms.apply(Op::Eq, result, terms.integer(exact_value(entry.op, at[0], at[1], at[2])));
      for (std::size_t i = 0; i < entry.arity; ++i) {
        const TermId elsewhere = terms.apply(Op::Ne, variables[i], terms.integer(at[i]));
        agrees = terms.apply(Op::Or, elsewhere, agrees);
      }
      claim = terms.apply(Op::And, claim, agrees);
    }
    const egraph::Budget unlimited(std::numeric_limits<std::int64_t>::max());
    EXPECT_EQ(decide_theorem(terms, {}, claim, Domain::Int64, unlimited).verdict, Verdict::Holds)
        << symbol(entry.op);
  }
}

}  // namespace
}  // namespace shapesat::rules
