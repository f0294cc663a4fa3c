// The simplifier's promise, on seeded random programs. SHAPESAT_CASES sets how many to try, and
// SHAPESAT_SEED where to start.
#include "rules/context/simplifier.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <optional>
#include <string>

#include "rules/load/loader.h"
#include "rules/term/evaluate.h"
#include "rules/text/printer.h"
#include "tests/unit/rules/random_program.h"

namespace shapesat::rules {
namespace {

using test::RandomProgram;

constexpr int kPoints = 60;

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* const text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return text == nullptr ? otherwise : std::stoull(text);
}

Simplifier standard(const Options& options) {
  static const auto kRules = std::make_shared<const RuleSet>(
      load_standard_rules(Keep::Everything, SHAPESAT_SOURCE_DIR "/rules/standard"));
  return Simplifier(kRules, options);
}

/// Calls `test` on one in `share` of the programs, until it fails.
template <class Test>
void for_each_program(std::uint64_t share, Test&& test) {
  const std::uint64_t first = setting("SHAPESAT_SEED", 0);
  for (std::uint64_t seed = first; seed <= first + setting("SHAPESAT_CASES", 3000) / share;
       ++seed) {
    RandomProgram random(seed);
    test(random);
    ASSERT_FALSE(testing::Test::HasFailure()) << "seed " << seed << ":\n"
                                              << to_source(random.terms, random.program);
  }
}

/// Calls `test(point, outcome)` wherever the program's assumptions hold.
template <class Test>
void for_each_point(RandomProgram& random, Test&& test) {
  Evaluator evaluator(random.terms, roots_of(random.program));
  for (int i = 0; i < kPoints && !testing::Test::HasFailure(); ++i) {
    const Point point = random.point();
    const Outcome outcome = run(evaluator, random.program, point);
    if (outcome.kind != Outcome::Kind::AssumptionBroken && outcome.kind != Outcome::Kind::TooLarge)
      test(point, outcome);
  }
}

bool is_accepted(const Outcome& outcome) { return outcome.kind == Outcome::Kind::Accepted; }

/// What `call` returns. It may refuse only a program that accepts no input.
template <class Call>
auto unless_refused(RandomProgram& random, Call&& call) -> std::optional<decltype(call())> {
  try {
    return call();
  } catch (const Error& error) {
    for_each_point(random, [&](const Point&, const Outcome& outcome) {
      EXPECT_FALSE(is_accepted(outcome)) << error.what();
    });
    return std::nullopt;
  }
}

void expect_the_promise(const Options& options, std::uint64_t share) {
  Simplifier simplifier = standard(options);
  for_each_program(share, [&](RandomProgram& random) {
    Terms& terms = random.terms;
    const auto simplified =
        unless_refused(random, [&] { return simplifier.simplify(terms, random.program); });
    if (!simplified) return;
    const ScalarProgram& result = simplified->program;
    EXPECT_LE(terms.size(result.outputs), terms.size(random.program.outputs));
    for (std::size_t i = 0; i < result.outputs.size(); ++i) {
      EXPECT_EQ(terms[result.outputs[i]].is_bool, terms[random.program.outputs[i]].is_bool);
    }
    Evaluator evaluator(terms, roots_of(result));
    for_each_point(random, [&](const Point& point, const Outcome& expected) {
      const Outcome actual = run(evaluator, result, point);
      if (is_accepted(actual) == is_accepted(expected) && actual.outputs == expected.outputs)
        return;
      ADD_FAILURE() << "differs at " << describe(terms, roots_of(random.program), point) << ":\n"
                    << to_source(terms, result);
    });
  });
}

TEST(Simplifier, KeepsValuesAndRejectionsAtFastEffort) {
  expect_the_promise({.effort = Effort::Fast}, 1);
}
TEST(Simplifier, KeepsValuesAndRejectionsAtDefaultEffort) { expect_the_promise({}, 1); }
TEST(Simplifier, KeepsValuesAndRejectionsAtMaxEffort) {
  expect_the_promise({.effort = Effort::Max}, 100);
}
TEST(Simplifier, KeepsValuesAndRejectionsWithOnlyZ3) {
  expect_the_promise({.prover = ProverChoice::Z3}, 50);
}

TEST(Simplifier, StaysRightWhenInterrupted) {
  const std::atomic<bool> interrupt = true;
  expect_the_promise({.interrupt = &interrupt}, 10);
}

TEST(Simplifier, GivesTheSameResultWhenReusedOrExplaining) {
  Simplifier reused = standard({});
  for_each_program(20, [&](RandomProgram& random) {
    // Graphs are compared, as explaining can change the order in which bindings are printed.
    Terms common;
    const auto graph = [&](Simplifier& simplifier) {
      Terms terms = random.terms;
      return unless_refused(random, [&] {
        std::vector<TermId> roots = roots_of(simplifier.simplify(terms, random.program).program);
        for (TermId& root : roots) root = common.import(terms, root);
        return roots;
      });
    };
    Simplifier fresh = standard({.explain = true, .statistics = true});
    EXPECT_EQ(graph(reused), graph(fresh));
  });
}

TEST(Simplifier, BoundsHoldEveryValue) {
  Simplifier simplifier = standard({});
  for_each_program(10, [&](RandomProgram& random) {
    const auto ranges =
        unless_refused(random, [&] { return simplifier.bounds(random.terms, random.program); });
    if (!ranges) return;
    for_each_point(random, [&](const Point&, const Outcome& outcome) {
      for (std::size_t i = 0; i < outcome.outputs.size(); ++i) {
        const Value& value = outcome.outputs[i];
        EXPECT_TRUE(!value.fits_int64() || (*ranges)[i].contains(value.small))
            << "output " << i << " is " << value.small;
      }
    });
  });
}

TEST(Simplifier, ProvesOnlyWhatHoldsAndRefutesWithARealPoint) {
  Simplifier simplifier = standard({});
  const auto all_true = [](const Outcome& outcome) {
    return std::ranges::count(outcome.outputs, Value{}) == 0;
  };
  for_each_program(30, [&](RandomProgram& random) {
    const auto decision =
        unless_refused(random, [&] { return simplifier.prove(random.terms, random.program); });
    if (decision && decision->verdict == Verdict::Fails) {
      const Outcome outcome = run(random.terms, random.program, decision->counterexample);
      EXPECT_TRUE(is_accepted(outcome) && !all_true(outcome));
    } else if (decision && decision->verdict == Verdict::Holds) {
      for_each_point(random,
                     [&](const Point&, const Outcome& outcome) { EXPECT_TRUE(all_true(outcome)); });
    }
  });
}

/// The size of the result, if the program is not refused.
std::optional<std::size_t> size_of(Simplifier& simplifier, RandomProgram& random) {
  return unless_refused(random, [&] {
    return random.terms.size(simplifier.simplify(random.terms, random.program).program.outputs);
  });
}

TEST(Simplifier, NeverGivesMoreAtAHigherEffort) {
  std::array simplifiers{standard({.effort = Effort::Fast}), standard({}),
                         standard({.effort = Effort::Max})};
  for_each_program(60, [&](RandomProgram& random) {
    std::size_t least = SIZE_MAX;
    for (Simplifier& simplifier : simplifiers) {
      const std::size_t size = size_of(simplifier, random).value_or(0);
      EXPECT_LE(size, std::exchange(least, size));
    }
  });
}

TEST(Simplifier, GivesAsLittleUnderUnrelatedAssumptions) {
  Simplifier simplifier = standard({});
  for_each_program(10, [&](RandomProgram& random) {
    RandomProgram crowded = random;
    Terms& terms = crowded.terms;
    for (int i = 0; i < 70; ++i) {
      const TermId index = terms.variable("index" + std::to_string(i), Sort::Dim);
      const TermId extent = terms.variable("extent" + std::to_string(i), Sort::Dim);
      const TermId fact =
          terms.apply(Op::Lt, terms.apply(Op::Div, index, terms.integer(i + 1)), extent);
      crowded.program.checks.insert(crowded.program.checks.begin(), {Check::Kind::Assume, fact});
    }
    EXPECT_EQ(size_of(simplifier, random), size_of(simplifier, crowded));
  });
}

TEST(Context, AnswersRightlyInAScopeAndForgetsItAfterwards) {
  const Simplifier simplifier = standard({});
  for_each_program(5, [&](RandomProgram& random) {
    Terms& terms = random.terms;
    const std::vector<TermId>& outputs = random.program.outputs;
    Context context = simplifier.context(terms);
    const std::vector<TermId> without_facts = context.simplify(outputs);
    ScalarProgram result = random.program;
    bool is_consistent = true;
    bool holds = false;
    Interval range;
    {
      const Context::Scope scope(context);
      for (const Check& check : random.program.checks) {
        if (check.kind != Check::Kind::Evaluate) context.assume(check.term);
      }
      is_consistent = context.is_consistent();
      holds = context.holds(outputs[0]);
      range = context.bounds(outputs[0]);
      result.outputs = context.simplify(outputs);
    }
    EXPECT_EQ(context.simplify(outputs), without_facts);
    Evaluator evaluator(terms, roots_of(result));
    for_each_point(random, [&](const Point& point, const Outcome& expected) {
      const Outcome actual = run(evaluator, result, point);
      EXPECT_EQ(is_accepted(actual), is_accepted(expected)) << to_source(terms, result);
      EXPECT_EQ(actual.outputs, expected.outputs) << to_source(terms, result);
      if (!is_accepted(expected)) return;
      const Value& value = expected.outputs[0];
      EXPECT_TRUE(is_consistent);
      EXPECT_TRUE(!holds || value != Value{});
      EXPECT_TRUE(!value.fits_int64() || range.contains(value.small));
    });
  });
}

TEST(Context, SimplifiesToEqualTermsUnderItsFacts) {
  const Simplifier simplifier = standard({});
  for_each_program(3, [&](RandomProgram& random) {
    Context context = simplifier.context(random.terms);
    ScalarProgram result = random.program;
    bool is_consistent = true;
    for (const Check& check : random.program.checks) {
      static_cast<void>(context.rewrite(result.outputs[0]));
      if (check.kind != Check::Kind::Evaluate) is_consistent &= context.learn(check.term);
    }
    for (TermId& output : result.outputs) output = context.rewrite(output);
    Evaluator evaluator(random.terms, roots_of(result));
    for_each_point(random, [&](const Point& point, const Outcome& expected) {
      if (!is_accepted(expected)) return;
      EXPECT_TRUE(is_consistent);
      EXPECT_EQ(run(evaluator, result, point).outputs, expected.outputs)
          << to_source(random.terms, result);
    });
  });
}

}  // namespace
}  // namespace shapesat::rules
