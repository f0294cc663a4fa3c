// The linear and monotone provers: what they must prove, and that they are never wrong.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "rules/algebra/plain.h"
#include "rules/prove/linear.h"
#include "rules/prove/monotone.h"
#include "rules/term/evaluate.h"
#include "rules/text/parser.h"
#include "rules/text/source.h"
#include "rules/text/term_builder.h"
#include "rules/z3/solver.h"

namespace shapesat::rules {
namespace {

constexpr std::int64_t kSteps = 200'000;

/// `x`, `y` and `z` are ints, `p` is a bool, and every other name is a dim.
class Question {
 public:
  Question(std::string_view claim, std::string_view assumed)
      : plain_facts_(read(assumed)), plain_claim_(read(claim)) {
    algebra_.reset(terms_);
    try {
      consistent_ = facts_.add(normal_form(algebra_, plain_facts_));
      claim_ = normal_form(algebra_, plain_claim_);
    } catch (const Overflow&) {
      consistent_ = false;
    }
  }

  /// False if the facts plainly contradict each other, or there is no normal form.
  [[nodiscard]] bool askable() const { return consistent_; }

  bool monotone() {
    egraph::Budget budget(kSteps);
    return MonotoneProver(algebra_, facts_).proves(claim_, budget);
  }

  /// Checks a counterexample too.
  Verdict linear(std::int64_t steps = kSteps) {
    egraph::Budget budget(steps);
    LinearProver prover(algebra_, facts_);
    const Verdict verdict = prover.decide(claim_, budget);
    if (verdict == Verdict::Fails) check(prover.counterexample());
    return verdict;
  }

  /// Tries every point whose values are at most `reach` from 0.
  [[nodiscard]] bool refuted_in_box(std::int64_t reach) const {
    const std::span<const Variable> variables = terms_.variables();
    const auto least = [&](std::size_t i) { return variables[i].sort == Sort::Int ? -reach : 0; };
    const auto most = [&](std::size_t i) { return variables[i].sort == Sort::Bool ? 1 : reach; };
    Evaluator evaluator(terms_, std::array{plain_facts_, plain_claim_});
    Point point;
    while (point.size() < variables.size()) point.push_back(least(point.size()));
    while (true) {
      evaluator.move_to(point);
      if (evaluator.is_true(plain_facts_) && !evaluator.is_true(plain_claim_)) return true;
      std::size_t i = 0;
      for (; i < point.size() && point[i] == most(i); ++i) point[i] = least(i);
      if (i == point.size()) return false;
      ++point[i];
    }
  }

  [[nodiscard]] bool refuted_by_z3() const {
    constexpr unsigned kSolverSteps = 20'000;
    egraph::Budget budget(kSteps);
    Solver solver(terms_);
    solver.add_fact(plain_facts_);
    return solver.decide(plain_claim_, kSolverSteps, budget).verdict == Verdict::Fails;
  }

 private:
  TermId read(std::string_view text) {
    static const RuleSet no_rules;
    const std::shared_ptr<const Source> source = decode_source("claim", text);
    const auto variable = [&](const Expr& name) {
      const bool is_int = name.text == "x" || name.text == "y" || name.text == "z";
      const Sort number = is_int ? Sort::Int : Sort::Dim;
      return terms_.variable(name.text, name.text == "p" ? Sort::Bool : number);
    };
    return terms_.as_condition(
        TermBuilder(terms_, no_rules, source).read(Parser(source).expression(), variable));
  }

  void check(std::span<const Assignment> counterexample) {
    Point point(terms_.variables().size());
    for (const auto& [leaf, value] : counterexample) {
      const auto term = static_cast<TermId>(algebra_.value(leaf));
      point[static_cast<std::size_t>(terms_[term].value)] = value;
      EXPECT_TRUE(algebra_.known(leaf).range.contains(value));
    }
    EXPECT_EQ(evaluate(terms_, plain_claim_, point), Value{0});
    PlainWriter writer(algebra_);
    for (const Assignment& assignment : counterexample) {
      facts_.any_about(assignment.leaf, [&](Id fact) {
        EXPECT_EQ(evaluate(terms_, writer.write(fact), point), Value{1});
        return false;
      });
    }
  }

  Terms terms_;
  TermId plain_facts_;
  TermId plain_claim_;
  Algebra algebra_;
  Facts facts_{algebra_};
  Id claim_ = kNoId;
  bool consistent_ = false;
};

struct Claim {
  std::string_view text;
  std::string_view facts = "True";
};

TEST(LinearProver, ProvesWhatHolds) {
  const std::vector<Claim> claims{
      {"(x + 1) // 2 + x // 2 == x"},
      {"x // 4 // 6 == x // 24"},
      {"x % 12 % 4 == x % 4"},
      {"x // -3 == -x // 3"},
      {"6 * x + 10 * y != 15 * z + 1 or z % 2 == 1"},
      {"(3 * x + 1) // 7 + (4 * x + 5) // 7 <= x"},
      {"min(x, y) + max(x, y) == x + y"},
      {"abs(x + y) <= abs(x) + abs(y)"},
      {"(x if p else y) <= max(x, y)"},
      {"(x < y) == (not y <= x)"},
      {"max(0, min(n, b) - min(n, a)) == max(0, min(n, b) - a)"},
      {"(max(0, n - k) + 2) // 3 == max(0, (n - k + 2) // 3)"},
      {"min(n, max(0, x + n if x < 0 else x)) == (max(0, x + n) if x < 0 else min(x, n))"},
      {"n % 2 == 0", "n % 4 == 2"},
      {"i < n - 1", "i < j and j < n"},
      {"x != 3", "x < 0 or x > 5"},
      {"n % k < k", "k > 0"},
      {"n // k <= n"},
      {"n * k % k == 0"},
      {"(64 * x * k + 64 * x) % (k + 1) == 0"},
      {"max(-1, k * x) // k == max(-1, x)", "k > 0"},
      {"(min(n, a) - 1) // abs(x) >= -1"},
      {"n * m >= n + m", "n >= 2 and m >= 2"},
  };
  for (const auto& [text, facts] : claims) {
    EXPECT_EQ(Question(text, facts).linear(), Verdict::Holds) << text;
  }
}

TEST(LinearProver, RefutesWhatFails) {
  const std::vector<Claim> claims{
      {"(x + 43) // 42 != 0"},
      {"x % 7 != 3 or x % 11 != 5 or x % 13 != 1"},
      {"max(0, min(n, b) - a) == min(n, b) - min(n, a)"},
      {"i < n - 2", "i < j and j < n"},
      {"p or x != 1000"},
      {"a * b * c <= 2147483647", "a >= 2 and b >= 2 and c >= 2"},
      {"x * y != 1"},
      {"n < 9223372036854775807"},
  };
  for (const auto& [text, facts] : claims) {
    EXPECT_EQ(Question(text, facts).linear(), Verdict::Fails) << text;
  }
}

TEST(LinearProver, IsUnknownWithoutBudgetOrARealCounterexample) {
  EXPECT_EQ(Question("min(x, y) + max(x, y) == x + y", "True").linear(0), Verdict::Unknown);
  EXPECT_EQ(Question("n * n != 2 * k * k", "k > 0").linear(), Verdict::Unknown);
}

TEST(MonotoneProver, ProvesBoundsOfIndicesAndGuards) {
  const std::vector<Claim> claims{
      {"0 <= i // (32 * s) < t", "s > 0 and i < 32 * s * t"},
      {"0 <= s * (i // 16 % t) + i // (16 * t) < s * t", "i < 16 * s * t"},
      {"(s + -s % k) // k >= 1", "s > 0 and k > 0"},
      {"i * s + j < n * s", "i < n and j < s"},
      {"i // (s // 4 + 1) < 4 * t", "i < 4 * t * (s // 4) + 4 * t"},
      {"j + i * t < s * t", "i < k and k <= s and j < t"},
      {"i + s // 2 < s", "i < s - s // 2"},
      {"n // k * k <= n", "k > 0"},
      {"n // k <= (n + m) // k", "k > 0"},
      {"s * t != s", "s >= 2 and t >= 2"},
      {"s * (t // 4) < s * (t // 4) * (u // 4)", "s >= 2 and t >= 32 and u >= 32"},
      {"n * min(a, b) <= n * max(a, c)"},
      {"(n * x if x > 0 else n) >= n"},
      {"16 * a * b * c > 2147483647 or 8 * (a // 2) * (b // 2) * c <= 2147483647 + 4 * a"},
      {"3 * a * b * c > 2147483647 or 3 * a * b * c - a <= 2147483647"},
      {"16 * a * b * c > 2147483647 or 32 * a * b <= 2147483647", "c >= 2"},
      {"16 * a * b * c > 2147483647 or c * ((a + 1) // 2) * ((b + 1) // 2) <= 2147483647"},
      {"16 * a * b * c > 2147483647 + 8 * a * b or 8 * a * b * c <= 2147483647"},
      {"a * b + a * c > 0", "i < 64 * a * k * (b + c)"},
      {"a * ((b - min(a, b)) // 2) >= 0"},
      {"a * b <= 1000", "2 * a * b * c <= 4001 and c >= 2"},
  };
  for (const auto& [text, facts] : claims) EXPECT_TRUE(Question(text, facts).monotone()) << text;
}

TEST(ProverMethods, CutOffDeepTerms) {
  constexpr int kDepth = 100'000;
  Terms terms;
  Algebra algebra;
  algebra.reset(terms);
  const Facts facts(algebra);
  const Id n = algebra.leaf(terms.variable("n", Sort::Dim));
  Id number = n;
  Id truth = algebra.zero(n);
  for (int i = 0; i < kDepth; ++i) {
    number = algebra.divide(i % 2 == 0 ? Kind::Mod : Kind::Div, algebra.add(number, n),
                            algebra.integer(3));
    truth = algebra.gather(i % 2 == 0 ? Kind::And : Kind::Or, truth, algebra.zero(number));
  }
  const Id shallow = algebra.non_negative(
      algebra.subtract(number, algebra.divide(Kind::Div, number, algebra.integer(2))));
  LinearProver linear(algebra, facts);
  MonotoneProver monotone(algebra, facts);
  egraph::Budget budget(kSteps);
  EXPECT_TRUE(monotone.proves(shallow, budget));
  EXPECT_EQ(linear.decide(shallow, budget), Verdict::Holds);
  const Id false_at_zero = algebra.negation(truth);
  EXPECT_FALSE(monotone.proves(false_at_zero, budget));
  EXPECT_NE(linear.decide(false_at_zero, budget), Verdict::Holds);
}

/// Writes random claims. Both sides are often built from the same parts, so that many are true.
class ClaimWriter {
 public:
  enum class Flavour : std::uint8_t { Linear, Polynomial, Extreme };

  ClaimWriter(unsigned seed, Flavour flavour) : random_(seed), flavour_(flavour) {}

  std::string claim() {
    shared_.clear();
    for (int i = 0; i < 2; ++i) shared_.push_back(number(1 + below(2)));
    if (flavour_ != Flavour::Polynomial || below(2) == 0) return condition(2);
    std::string text = below(2) == 0 ? guard(">") + " or " : "";
    return text += guard("<=");
  }

  std::string facts() {
    std::string text = "True";
    for (std::size_t count = below(4); count > 0; --count) text += " and " + fact();
    return text;
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  std::string pick(std::initializer_list<std::string_view> options) {
    return std::string(options.begin()[below(options.size())]);
  }

  std::string fact() {
    if (below(3) == 0) return condition(0);
    if (flavour_ != Flavour::Linear && below(2) == 0) return "i < " + product();
    return pick({"i < n", "k > 0", "n >= 2", "n <= 3", "x <= n", "i + k <= n", "n % 2 == 0",
                 "x != 0", "x < 0", "n == 2 * k"});
  }

  std::string product() {
    std::string text = pick({"1", "1", "2", "3", "-1"});
    for (std::size_t count = 1 + below(3); count > 0; --count) {
      text += " * " + pick({"n", "n", "k", "k", "x", "(n - 1)", "(n // 2)", "((k + 1) // 2)",
                            "(i // k)", "(i % n)"});
    }
    return text;
  }

  std::string guard(std::string_view op) {
    const std::string left = product();
    return fmt::format("{} {} {}", left, op, below(3) == 0 ? product() : std::to_string(below(12)));
  }

  std::string literal() {
    if (flavour_ != Flavour::Extreme || below(3) != 0) {
      return pick({"0", "1", "1", "2", "2", "3", "4", "6", "-1", "-2", "-3"});
    }
    return pick({"9223372036854775807", "9223372036854775806", "(-9223372036854775807 - 1)",
                 "-9223372036854775807", "4611686018427387904", "2147483647", "281474976710656",
                 "-4294967296"});
  }

  std::string number(std::size_t depth) {
    if (depth == 0) {
      if (!shared_.empty() && below(3) == 0) return shared_[below(shared_.size())];
      return below(4) == 0 ? literal() : pick({"n", "n", "k", "i", "x"});
    }
    const std::string a = number(depth - 1);
    const bool scales = below(2) == 0;
    const bool by_literal = scales && (flavour_ == Flavour::Linear || below(3) == 0);
    const std::string b = by_literal ? literal() : number(below(depth));
    if (scales) return fmt::format("({} {} {})", a, pick({"*", "*", "//", "//", "%"}), b);
    if (below(2) == 0) return fmt::format("({} {} {})", a, pick({"+", "-"}), b);
    if (below(4) != 0) return fmt::format("{}({}, {})", pick({"min", "max"}), a, b);
    return fmt::format("({} if {} else {})", a, condition(0), b);
  }

  std::string condition(std::size_t depth) {
    if (below(24) == 0) return "p";
    const bool compound = depth > 0 && below(3) == 0;
    const std::string a = compound ? condition(depth - 1) : number(below(depth + 2));
    const std::string b = compound ? condition(depth - 1) : number(below(depth + 1));
    const std::string op = compound ? pick({"or", "or", "or not", "and", "=="})
                                    : pick({"<", "<=", "<=", ">=", ">=", "==", "!="});
    return fmt::format("({} {} {})", a, op, b);
  }

  std::mt19937 random_;
  Flavour flavour_;
  std::vector<std::string> shared_;
};

struct Proofs {
  int linear = 0;
  int monotone = 0;
  int undecided = 0;
};

/// `--gtest_shuffle --gtest_random_seed=N --gtest_repeat=M` tries other claims.
template <class Refuted>
Proofs try_claims(ClaimWriter::Flavour flavour, int count, const Refuted& refuted) {
  const int seed = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
  ClaimWriter writer(static_cast<unsigned>(seed), flavour);
  Proofs proofs;
  for (int i = 0; i < count; ++i) {
    const std::string claim = writer.claim();
    const std::string facts = writer.facts();
    SCOPED_TRACE(fmt::format("{} given {}", claim, facts));
    Question question(claim, facts);
    if (!question.askable()) continue;
    const Verdict linear = question.linear();
    const bool monotone = question.monotone();
    EXPECT_FALSE((monotone || linear == Verdict::Holds) && refuted(question));
    proofs.linear += linear == Verdict::Holds ? 1 : 0;
    proofs.monotone += monotone ? 1 : 0;
    proofs.undecided += linear == Verdict::Unknown ? 1 : 0;
  }
  EXPECT_GT(proofs.linear, count / 20);
  EXPECT_GT(proofs.monotone, count / 20);
  return proofs;
}

bool in_box(const Question& question) { return question.refuted_in_box(4); }
bool by_z3(const Question& question) { return question.refuted_by_z3(); }

TEST(ProverMethods, AgreeWithBruteForceAndDecideNearlyAllLinearClaims) {
  constexpr int kCount = 3000;
  EXPECT_LE(try_claims(ClaimWriter::Flavour::Linear, kCount, in_box).undecided, kCount / 100);
}

TEST(ProverMethods, AgreeWithBruteForceOnPolynomials) {
  try_claims(ClaimWriter::Flavour::Polynomial, 3000, in_box);
}

TEST(ProverMethods, AgreeWithZ3) {
  try_claims(ClaimWriter::Flavour::Linear, 300, by_z3);
  try_claims(ClaimWriter::Flavour::Extreme, 600, by_z3);
}

}  // namespace
}  // namespace shapesat::rules
