#include "rules/term/term.h"

#include <gtest/gtest.h>

#include <cstdint>

namespace shapesat::rules {
namespace {

TEST(Terms, StayWhereTheyAreAsOthersAreAdded) {
  Terms terms;
  const TermId n = terms.variable("n", Sort::Dim);
  const Term* place = &terms[n];
  for (std::int64_t i = 0; i < 10'000; ++i) terms.apply(Op::Add, n, terms.integer(i));
  EXPECT_EQ(&terms[n], place);
}

}  // namespace
}  // namespace shapesat::rules
