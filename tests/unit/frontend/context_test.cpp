// The public `Expr` and `Context`. tests/python/test_context.py has the random sequences.
#include <gtest/gtest.h>

#include <cstdint>
#include <limits>
#include <optional>

#include "shapesat/shapesat.h"

namespace shapesat {
namespace {

TEST(Expr, DividesAsCppDoesUnlessItIsToldToFloor) {
  Context context;
  const Expr a = integer("a");
  const Expr b = integer("b");
  for (const int top : {-7, -6, 0, 7}) {
    for (const int bottom : {-2, 3}) {
      const auto scope = context.scope(a == top, b == bottom);
      EXPECT_TRUE(context.holds(a / b == top / bottom && a % b == top % bottom));
      EXPECT_TRUE(context.holds(a / bottom == top / bottom && a % bottom == top % bottom));
    }
  }
  EXPECT_EQ(context.simplify(floordiv(-7, 2)).value(), -4);
  EXPECT_EQ(context.simplify(floormod(-7, 2)).value(), 1);
}

TEST(Expr, CanBeTakenApart) {
  const Expr sum = dim("n") + 1;
  EXPECT_EQ(sum.op(), Op::Add);
  EXPECT_EQ(sum.operands()[0].name(), "n");
  EXPECT_EQ(sum.operands()[1].value(), 1);
  EXPECT_TRUE(sum.is_same(Expr(sum.op(), sum.operands())));
  EXPECT_FALSE(sum.is_same(integer("n") + 1));
}

TEST(Expr, RefusesWhatMeansNothing) {
  const Expr n = dim("n");
  EXPECT_THROW((void)(n + std::numeric_limits<std::uint64_t>::max()), Error);
  EXPECT_THROW((void)(n && n > 0), Error);
  EXPECT_THROW((void)Expr(Op::Add, {&n, 1}), Error);
  EXPECT_THROW((void)Context().holds(n), Error);
}

TEST(Expr, OfAnyDepthIsComparedAndFreed) {
  const auto chain = [] {
    Expr expr = dim("n");
    for (int count = 0; count < 100'000; ++count) expr = maximum(expr, expr);
    return expr;
  };
  EXPECT_TRUE(chain().is_same(chain()));
}

TEST(Context, ClosingAScopeClosesThoseInsideIt) {
  Context context;
  const Expr n = dim("n");
  std::optional outer(context.scope(n < 8));
  std::optional inner(context.scope(n < 4));
  outer.reset();
  EXPECT_FALSE(context.holds(n < 8));
  const auto later = context.scope(n < 6);
  inner.reset();
  EXPECT_EQ(context.bounds(n).high, 5);
}

TEST(Context, AScopeMayOutliveIt) {
  std::optional<Context> context(std::in_place);
  const auto scope = context->scope();
  context->assume(dim("n") == 3);
  const Expr result = context->simplify(dim("n") + 1);
  context.reset();
  EXPECT_EQ(result.value(), 4);
}

}  // namespace
}  // namespace shapesat
