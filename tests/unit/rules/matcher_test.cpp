#include "rules/rewrite/matcher.h"

#include <gtest/gtest.h>

#include <string>

#include "rules/algebra/plain.h"
#include "rules/term/evaluate.h"
#include "tests/unit/rules/random_program.h"

namespace shapesat::rules {
namespace {

/// Keeps the left side as each match instantiates it.
class Instances final : public MatchListener {
 public:
  Id partner(Id term) override { return term; }
  bool found(Bindings& bindings) override {
    all.push_back(bindings.build_side(bindings.pattern().left_recipe));
    return all.size() == 8;
  }

  std::vector<Id> all;
};

/// The rule `left -> left`, if the matcher takes it.
std::optional<Pattern> pattern_of(Rule& rule, const Terms& terms, TermId left,
                                  bool through_classes) {
  rule.left = rule.right = rule.terms.import(terms, left);
  try {
    return compile(rule, false, through_classes);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::vector<Id> instances(Algebra& algebra, const Pattern& pattern, Id root) {
  Instances listener;
  egraph::Budget budget(100'000);
  if (may_match(algebra, pattern, root)) match(algebra, pattern, root, listener, budget);
  return listener.all;
}

/// Every subterm is tried as a pattern on every other, as a user's rule can have any left side.
TEST(Matcher, FindsOnlyEqualities) {
  std::size_t matches = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    test::RandomProgram random(seed);
    Algebra algebra;
    PlainWriter plain(algebra);
    algebra.reset(random.terms);
    try {
      for (const TermId output : random.program.outputs)
        static_cast<void>(normal_form(algebra, output));
    } catch (const Overflow&) {
      continue;
    }
    const Id nodes = algebra.graph().node_count();
    std::vector<TermId> equalities;
    for (const TermId left : random.terms.reached(random.program.outputs)) {
      Rule rule;
      const std::optional<Pattern> pattern = pattern_of(rule, random.terms, left, seed % 2 == 0);
      for (Id root = 0; pattern && root < nodes; ++root) {
        for (const Id instance : instances(algebra, *pattern, root)) {
          ++matches;
          if (instance != root)
            equalities.push_back(
                random.terms.apply(Op::Eq, plain.write(instance), plain.write(root)));
        }
      }
    }
    Evaluator evaluator(random.terms, equalities);
    for (int i = 0; i < 10; ++i) {
      evaluator.move_to(random.point());
      for (const TermId equality : equalities)
        ASSERT_NE(evaluator.value(equality), Value{}) << "seed " << seed;
    }
  }
  EXPECT_GT(matches, 5000U);
}

}  // namespace
}  // namespace shapesat::rules
