// The evaluator, and Z3 against it.
#include "rules/z3/solver.h"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <limits>
#include <random>
#include <thread>

#include "rules/explain/verification.h"
#include "rules/term/evaluate.h"
#include "rules/text/parser.h"
#include "rules/text/source.h"
#include "rules/text/term_builder.h"
#include "rules/z3/smtlib.h"

namespace shapesat::rules {
namespace {

constexpr unsigned kSteps = 200'000;

/// `a`, `b` and `c` are ints and `n` is a dim, in that order.
class Integers : public testing::Test {
 protected:
  Integers() {
    for (const char* name : {"a", "b", "c"}) terms.variable(name, Sort::Int);
    terms.variable("n", Sort::Dim);
  }

  TermId read(std::string_view text) {
    const RuleSet no_rules;
    Parser parser(decode_source("test", text));
    return TermBuilder(terms, no_rules, parser.source())
        .read(parser.expression(),
              [&](const Expr& name) { return terms.variable(name.text, Sort::Int); });
  }

  std::string value(std::string_view text, const Point& point = {}) {
    const TermId id = read(text);
    const std::optional<Value> result = evaluate(terms, id, point);
    return result ? to_string(*result, terms[id].is_bool) : "too large";
  }

  ScalarProgram program(std::string_view output, Check::Kind kind = Check::Kind::Assume,
                        std::string_view check = "True") {
    return {.checks = {{kind, read(check)}}, .outputs = {read(output)}};
  }

  Verdict decide(std::string_view claim) {
    return solver.decide(read(claim), kSteps, budget).verdict;
  }

  TermId random_number(int depth) {
    constexpr std::array kOps{Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Mod,
                              Op::Min, Op::Max, Op::Abs, Op::Neg, Op::If};
    constexpr std::array<std::int64_t, 8> kLiterals{0, 1, -1, 2, -3, 7, kInt64Max, kInt64Min};
    if (depth == 0 && random() % 3 == 0)
      return terms.integer(kLiterals[random() % kLiterals.size()]);
    if (depth == 0) return terms.variables()[random() % 4].term;
    const Op op = kOps[random() % kOps.size()];
    std::array<TermId, 3> args{kNoTerm, kNoTerm, kNoTerm};
    for (std::size_t i = 0; i < arity(op); ++i) {
      const int below = static_cast<int>(random() % static_cast<unsigned>(depth));
      args[i] = op == Op::If && i == 0 ? random_condition(below) : random_number(below);
    }
    return terms.apply(op, args[0], args[1], args[2]);
  }

  TermId random_condition(int depth) {
    constexpr std::array kOps{Op::Lt, Op::Le, Op::Gt, Op::Ge, Op::Eq, Op::Ne, Op::And, Op::Or};
    const Op op = kOps[random() % kOps.size()];
    const auto operand = [&] {
      return is_comparison(op) ? random_number(depth) : random_condition(depth);
    };
    const TermId left = operand();
    return terms.apply(op, left, operand());
  }

  Point random_point() {
    Point point(4);
    for (std::int64_t& entry : point) entry = static_cast<std::int64_t>(random() % 9) - 4;
    point[3] = std::abs(point[3]);
    return point;
  }

  /// A claim on which Z3 goes on for as long as it is let: no 14 of these numbers can differ.
  TermId pigeons() {
    std::string clash = "False";
    for (int i = 0; i < 14; ++i) {
      clash += " or not 0 <= p" + std::to_string(i) + " < 13";
      for (int j = 0; j < i; ++j)
        clash += " or p" + std::to_string(i) + " == p" + std::to_string(j);
    }
    return read(clash);
  }

  Terms terms;
  Solver solver{terms};
  egraph::Budget budget;
  std::minstd_rand random{7};
};

TEST_F(Integers, DivisionFloorsAndIsTotal) {
  EXPECT_EQ(value("-7 // 2"), "-4");
  EXPECT_EQ(value("7 % -2"), "-1");
  EXPECT_EQ(value("7 // 0"), "0");
  EXPECT_EQ(value("7 % 0"), "7");
  EXPECT_EQ(value("a < b and not a == 0", {-1, 0}), "True");
}

TEST_F(Integers, ValuesAreExactBeyondInt64) {
  EXPECT_EQ(value("a // -1", {kInt64Min}), "9223372036854775808");
  EXPECT_EQ(value("a * a * a // (a * a) - a", {kInt64Max}), "0");
  EXPECT_EQ(value("-(a * a * a) // (a * a + 1)", {kInt64Max}), "-9223372036854775807");
  EXPECT_EQ(value("-(a * a * a) % 10", {kInt64Max}), "7");
}

TEST_F(Integers, AHugeNumberMattersOnlyWhereItIsUsed) {
  EXPECT_EQ(value("((a ** 64) ** 64) ** 64", {9}), "too large");
  EXPECT_EQ(value("((a ** 64) ** 64) ** 64 if b > 0 else 5", {9, 0}), "5");
}

TEST_F(Integers, ProgramsShortCircuit) {
  for (const char* guarded :
       {"a // b if b != 0 else 1", "b == 0 or a // b > 0", "not (b != 0 and a % b > 0)"}) {
    EXPECT_EQ(run(terms, program(guarded), {5, 0}).outputs, std::vector{Value{1}}) << guarded;
  }
  const Outcome eager = run(terms, program("1", Check::Kind::Evaluate, "0 * (a // b)"), {5, 0});
  EXPECT_EQ(eager.kind, Outcome::Kind::DivisionByZero);
  EXPECT_EQ(eager.division, read("a // b"));
  EXPECT_EQ(eager.check, 0U);
}

TEST_F(Integers, AssumptionsAreTestedFirst) {
  ScalarProgram checked = program("a", Check::Kind::Require, "a > 0");
  checked.checks.push_back({Check::Kind::Assume, read("b > 0")});
  EXPECT_EQ(run(terms, checked, {0, 0}).kind, Outcome::Kind::AssumptionBroken);
  EXPECT_EQ(run(terms, checked, {0, 1}).kind, Outcome::Kind::RequirementFailed);
  EXPECT_EQ(run(terms, checked, {1, 1}).kind, Outcome::Kind::Accepted);
}

TEST_F(Integers, VariablesKeepToTheirSorts) {
  EXPECT_EQ(decide("n >= 0"), Verdict::Holds);
  EXPECT_EQ(decide("a >= 0"), Verdict::Fails);
  EXPECT_EQ(decide("-2**63 <= a <= 2**63 - 1"), Verdict::Holds);
  EXPECT_EQ(decide("a < 2**63 - 1"), Verdict::Fails);
  EXPECT_EQ(decide("a + n <= 2**63 - 1"), Verdict::Fails);
}

TEST_F(Integers, FactsLastUntilAReset) {
  solver.add_fact(read("0 <= a < n"));
  EXPECT_EQ(decide("a % n == a"), Verdict::Holds);
  EXPECT_EQ(decide("a * c + b < n * c"), Verdict::Fails);
  solver.add_fact(read("0 <= b < c"));
  EXPECT_EQ(decide("a * c + b < n * c"), Verdict::Holds);
  solver.reset();
  EXPECT_EQ(decide("a % n == a"), Verdict::Fails);
}

TEST_F(Integers, FactsOutliveAClaimThatRanOutOfSteps) {
  solver.add_fact(read("a > 3"));
  EXPECT_EQ(solver.decide(pigeons(), 50'000, budget).verdict, Verdict::Unknown);
  EXPECT_EQ(decide("a // 2 >= 2"), Verdict::Holds);
}

TEST_F(Integers, NothingBeforeAResetChangesAnAnswer) {
  const TermId claim = read("a * b + 7 * (c // 3) != n % 11 + 40 or a < 2");
  const Decision first = solver.decide(claim, kSteps, budget);
  const std::int64_t steps = solver.steps_used();
  for (int i = 0; i < 20; ++i) std::ignore = solver.decide(random_condition(3), 20'000, budget);
  solver.reset();
  EXPECT_EQ(solver.decide(claim, kSteps, budget).counterexample, first.counterexample);
  EXPECT_EQ(solver.steps_used(), steps);
}

TEST_F(Integers, BackstopsStopZ3) {
  constexpr unsigned kEndless = std::numeric_limits<unsigned>::max();
  constexpr std::chrono::milliseconds kSoon{50};
  budget = egraph::Budget(0, egraph::Budget::Clock::now() + kSoon);
  EXPECT_EQ(solver.decide(pigeons(), kEndless, budget).verdict, Verdict::Unknown);
  EXPECT_EQ(budget.reason(), egraph::StopReason::Timeout);

  std::atomic<bool> flag = false;
  budget = egraph::Budget(0, {}, &flag);
  const std::jthread user([&] {
    std::this_thread::sleep_for(kSoon);
    flag = true;
  });
  EXPECT_EQ(solver.decide(pigeons(), kEndless, budget).verdict, Verdict::Unknown);
  EXPECT_EQ(budget.reason(), egraph::StopReason::Interrupted);
  budget = {};
  EXPECT_EQ(decide("n + 1 > 0"), Verdict::Holds);
}

TEST_F(Integers, DeepGraphsNeedNoStack) {
  TermId number = read("a");
  TermId condition = read("a > 0");
  for (int i = 0; i < 50'000; ++i) {
    number = terms.apply(Op::Add, number, terms.integer(1));
    condition = terms.apply(Op::Not, condition);
  }
  EXPECT_EQ(evaluate(terms, number, {1}), Value{50'001});
  const TermId claim = terms.apply(Op::Eq, condition, terms.apply(Op::Gt, number, read("50000")));
  EXPECT_EQ(solver.decide(claim, 20'000'000, budget).verdict, Verdict::Holds);
}

// Wherever a claim is true at a point, Z3 is asked to prove that no such point exists.
TEST_F(Integers, NoLemmaRulesOutARealPoint) {
  int found = 0;
  for (int i = 0; i < 300; ++i) {
    const Point point = random_point();
    const TermId number = random_number(4);
    const std::optional<Value> actual = evaluate(terms, number, point);
    if (!actual || !actual->fits_int64()) continue;
    TermId claim = terms.apply(Op::Ne, number, terms.integer(actual->small));
    for (std::size_t k = 0; k < point.size(); ++k) {
      const TermId away = terms.apply(Op::Sub, terms.variables()[k].term, terms.integer(point[k]));
      claim = terms.apply(Op::Or, claim,
                          terms.apply(Op::Gt, terms.apply(Op::Abs, away), terms.integer(i % 2)));
    }
    const Verdict verdict = solver.decide(claim, kSteps, budget).verdict;
    ASSERT_NE(verdict, Verdict::Holds) << i;
    found += verdict == Verdict::Fails ? 1 : 0;
  }
  EXPECT_GT(found, 250);
}

TEST_F(Integers, VerdictsAgreeWithTheEvaluator) {
  int proved = 0;
  for (int i = 0; i < 300; ++i) {
    solver.reset();
    const std::array roots{random_condition(2), random_condition(3)};
    solver.add_fact(roots[0]);
    const Decision decision = solver.decide(roots[1], 50'000, budget);
    Evaluator evaluator(terms, roots);
    const auto refutes = [&](const Point& point) {
      evaluator.move_to(point);
      return evaluator.is_true(roots[0]) && !evaluator.is_true(roots[1]);
    };
    ASSERT_TRUE(decision.verdict != Verdict::Fails || refutes(decision.counterexample)) << i;
    if (decision.verdict != Verdict::Holds) continue;
    ++proved;
    for (int k = 0; k < 300; ++k) ASSERT_FALSE(refutes(random_point())) << i;
  }
  EXPECT_GT(proved, 20);
}

/// Without a derivation, only the ends are compared.
Decision verify(Terms& terms, const ScalarProgram& before, const ScalarProgram& after) {
  return verify_steps(terms, {}, before, after, {}, {}, {}).decision;
}

TEST_F(Integers, VerifyRefutesAFalseStepThoughTheEndsAgree) {
  const ScalarProgram same = program("n");
  const TermId claim = read("n // 2 < n");
  Step step{Step::Reason::Facts, claim, terms.boolean(true), {}, {}, {{claim}}};
  const Verification found = verify_steps(terms, {}, same, same, {step}, {}, {});
  EXPECT_EQ(found.decision.verdict, Verdict::Fails);
  EXPECT_EQ(found.claim, claim);
  step.facts = read("n >= 1");
  EXPECT_EQ(verify_steps(terms, {}, same, same, {step}, {}, {}).decision.verdict, Verdict::Holds);

  EarlyWork early;
  early.literal_folds.push_back({read("a % 4"), read("a")});
  EXPECT_EQ(verify_steps(terms, {}, same, same, {}, early, {}).decision.verdict, Verdict::Fails);
}

TEST_F(Integers, VerifyComparesValues) {
  const ScalarProgram before = program("max(max(n - 2, 0) - 2, 0)");
  EXPECT_EQ(verify(terms, before, program("max(n - 4, 0)")).verdict, Verdict::Holds);
  EXPECT_EQ(verify(terms, before, program("max(n - 4, 0) > 0")).verdict, Verdict::Fails);
  const Decision far = verify(terms, before, program("max(n - 4, 0) + (7 * n == 864192)"));
  EXPECT_EQ(far.verdict, Verdict::Fails);
  EXPECT_EQ(far.counterexample, (Point{0, 0, 0, 123456}));
}

TEST_F(Integers, VerifySeesEqualFactorsInProducts) {
  const ScalarProgram before =
      program("(((n // 80 - 3) // 2 - 1) // 2 + 1) ** 2 * ((a - 1) // 8 + 1)");
  EXPECT_EQ(verify(terms, before, program("((n - 80) // 320) ** 2 * ((a + 7) // 8)")).verdict,
            Verdict::Holds);
}

TEST_F(Integers, VerifyComparesWhatIsRejectedAndAssumed) {
  using enum Check::Kind;
  const ScalarProgram before = program("a * b // b");
  EXPECT_EQ(verify(terms, before, program("a", Require, "b != 0")).verdict, Verdict::Holds);
  EXPECT_EQ(verify(terms, before, program("a")).verdict, Verdict::Fails);
  EXPECT_EQ(verify(terms, before, program("a", Require, "b > 0")).verdict, Verdict::Fails);
  EXPECT_EQ(verify(terms, before, program("a", Assume, "b != 0")).verdict, Verdict::Fails);
  EXPECT_EQ(verify(terms, program("a // n * n if n > 0 else 0"), program("a // n * n")).verdict,
            Verdict::Fails);
  EXPECT_EQ(verify(terms, program("a * b // b", Assume, "b > 0"), program("a")).verdict,
            Verdict::Holds);
}

TEST_F(Integers, VerifyRejectsWhereTheEvaluatorDoes) {
  for (int i = 0; i < 100; ++i) {
    const ScalarProgram before{.checks = {{Check::Kind::Evaluate, random_condition(3)}},
                               .outputs = {}};
    const Point point = random_point();
    std::string here = "True";
    for (std::size_t k = 0; k < point.size(); ++k) {
      here += " and " + terms.variables()[k].name + " == " + std::to_string(point[k]);
    }
    const bool accepted = run(terms, before, point).kind == Outcome::Kind::Accepted;
    const Check pinned{Check::Kind::Assume, read(here)};
    const Check outcome{Check::Kind::Require, terms.boolean(accepted)};
    EXPECT_NE(verify(terms, {{pinned, before.checks[0]}, {}}, {{pinned, outcome}, {}}).verdict,
              Verdict::Fails)
        << i;
  }
}

TEST_F(Integers, SmtLibEscapesNames) {
  const ScalarProgram odd{.checks = {},
                          .outputs = {terms.variable("div", Sort::Dim), read("a - -2"),
                                      terms.variable("x|) (assert false)\n", Sort::Int)}};
  const std::string script = to_smtlib(terms, odd);
  for (const char* line :
       {"(declare-const a Int)\n", "(assert (<= 0 |$div| 9223372036854775807))\n",
        "(declare-const |$x%7C) (assert false)%0A| Int)\n",
        "(define-fun t.0 () Int (- a (- 2)))\n(define-fun accepted.all () Bool true)\n"}) {
    EXPECT_NE(script.find(line), std::string::npos) << line << " is not in\n" << script;
  }
}

}  // namespace
}  // namespace shapesat::rules
