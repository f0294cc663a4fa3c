#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "rules/extract/extractor.h"
#include "rules/term/evaluate.h"
#include "rules/text/parser.h"
#include "rules/text/printer.h"
#include "rules/text/source.h"
#include "rules/text/term_builder.h"

namespace shapesat::rules {
namespace {

constexpr std::array kEfforts{Effort::Fast, Effort::Default, Effort::Max};

/// The extractor alone: terms are put in normal form, and no rule is applied.
struct Bench {
  Bench() { algebra.reset(terms); }

  std::vector<TermId> read(std::string_view text) {
    const RuleSet no_rules;
    Parser parser(decode_source("test", text));
    TermBuilder builder(terms, no_rules, parser.source());
    const auto variable = [&](const Expr& name) { return terms.variable(name.text, Sort::Int); };
    std::vector<TermId> outputs{builder.read(parser.expression(), variable)};
    while (parser.accept(",")) outputs.push_back(builder.read(parser.expression(), variable));
    return outputs;
  }

  /// Puts two terms in one class, as a rule would.
  void equate(std::string_view pair) {
    const std::vector<TermId> sides = read(pair);
    const Id kept = normal_form(algebra, sides[0]);
    const Id other = normal_form(algebra, sides[1]);
    algebra.graph().merge(kept, other);
    derivation.push_back({.before = plain.write(kept), .after = plain.write(other)});
  }

  Id form_of(TermId id) {
    const Term term = terms[id];
    if (term.op == Op::Int) return algebra.integer(term.value);
    if (term.op == Op::Var) return algebra.leaf(id);
    std::array<Id, 3> args{kNoId, kNoId, kNoId};
    std::ranges::transform(term.operands(), args.begin(), [&](TermId arg) { return classes[arg]; });
    try {
      return algebra.apply(term.op, args[0], args[1], args[2]);
    } catch (const Overflow&) {
      return algebra.leaf(id);
    }
  }

  std::vector<TermId> extract(const std::vector<TermId>& outputs, Effort effort, bool with_source) {
    const std::vector<TermId> order = terms.reached(outputs);
    classes.assign(terms.count(), kNoId);
    for (const TermId id : order) classes[id] = form_of(id);
    std::vector<Id> roots;
    for (const TermId output : outputs) roots.push_back(classes[output]);
    if (explains) {
      for (const TermId id : order)
        derivation.push_back({.before = id, .after = plain.write(classes[id])});
    }
    std::vector<TermId> results(outputs.size());
    egraph::Budget budget;
    extractor.extract(roots, with_source ? SourceMap{outputs, order, classes} : SourceMap{}, effort,
                      budget, explains ? &derivation : nullptr, results);
    return results;
  }

  std::string text(std::string_view input) {
    std::string joined;
    for (const TermId result : extract(read(input), Effort::Default, false)) {
      joined += (joined.empty() ? "" : ", ") + to_line(terms, result);
    }
    return joined;
  }

  std::size_t size(std::string_view input) {
    const std::vector<TermId> outputs = read(input);
    const std::vector<TermId> results = extract(outputs, Effort::Default, false);
    for (std::size_t i = 0; i < outputs.size(); ++i) expect_equal(outputs[i], results[i]);
    return terms.size(results);
  }

  void expect_equal(TermId a, TermId b) {
    Evaluator evaluator(terms, std::array{a, b});
    for (int trial = 0; trial < 8; ++trial) {
      Point point(terms.variables().size());
      for (auto& value : point) value = static_cast<std::int64_t>(random() % 13) - 6;
      evaluator.move_to(point);
      ASSERT_TRUE(evaluator.value(a) == evaluator.value(b))
          << to_line(terms, a) << " became " << to_line(terms, b);
    }
  }

  /// The classes of the congruence closure of the derivation, by term.
  [[nodiscard]] std::vector<TermId> closure() const {
    std::vector<TermId> label(terms.count());
    std::iota(label.begin(), label.end(), 0);
    const auto join = [&](TermId a, TermId b) {
      if (label[a] == label[b]) return false;
      std::ranges::replace(label, TermId{label[a]}, TermId{label[b]});
      return true;
    };
    for (const Step& step : derivation) join(step.before, step.after);
    for (bool changed = true; changed;) {
      changed = false;
      std::map<std::vector<TermId>, TermId> seen;
      for (TermId id = 0; id < terms.count(); ++id) {
        std::vector<TermId> key{static_cast<TermId>(terms[id].op)};
        for (const TermId operand : terms[id].operands()) key.push_back(label[operand]);
        if (key.size() > 1) changed |= join(id, seen.try_emplace(key, id).first->second);
      }
    }
    return label;
  }

  std::uint64_t random() { return state = egraph::mix(state, 1); }

  /// Outputs that share subterms, mostly polynomials. `large` adds literals that overflow.
  std::vector<TermId> random_outputs(bool large) {
    std::vector<TermId> numbers = read("a, b, c, 2, 3, -1, 8");
    if (large) numbers.insert(numbers.end(), {terms.integer(kInt64Min), terms.integer(kInt64Max)});
    std::vector<TermId> truths = read("a < b");
    const auto pick = [&](const auto& items) { return items[random() % items.size()]; };
    constexpr std::array kArithmetic{Op::Add, Op::Add, Op::Sub, Op::Sub, Op::Mul, Op::Mul,
                                     Op::Mul, Op::Min, Op::Max, Op::Neg, Op::Abs};
    for (int step = 0; step < 16; ++step) {
      const TermId a = numbers[numbers.size() - 1 - (random() % 4)];
      const TermId b = pick(numbers);
      const Op op = pick(kArithmetic);
      const TermId truth = pick(truths);
      const TermId next = terms.apply(op, a, arity(op) == 2 ? b : kNoTerm);
      numbers.push_back(pick(std::array{next, next, next, next, next, next,
                                        terms.apply(Op::Mod, a, terms.integer(4)),
                                        terms.apply(Op::If, truth, a, b)}));
      const TermId test = terms.apply(pick(std::array{Op::Lt, Op::Ge, Op::Eq, Op::Ne}), a, b);
      truths.push_back(terms.apply(pick(std::array{Op::And, Op::Or, Op::Eq}), truth, test));
    }
    return {numbers.back(), pick(numbers), pick(numbers), pick(truths)};
  }

  Terms terms;
  Algebra algebra;
  PlainWriter plain{algebra};
  TermExtractor extractor{algebra, plain};
  std::vector<Id> classes;
  Derivation derivation;
  bool explains = false;
  std::uint64_t state = 0;
};

TEST(Spelling, ReadsAsAPersonWouldWriteIt) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"1 + n * 2", "2 * n + 1"},
      {"max(0, -6 + n)", "max(n - 6, 0)"},
      {"-n + 5", "5 - n"},
      {"-a + b", "b - a"},
      {"-2 * a - 2 * b", "-2 * (a + b)"},
      {"-3 * a + b", "b - 3 * a"},
      {"-a - 3 * b", "-3 * b - a"},
      {"a - (b + c) + 0 * a", "a - b - c"},
      {"i + 1 <= n", "i < n"},
      {"0 <= n - 3", "n >= 3"},
      {"not (a - b == 0)", "a != b"},
      {"max(a - b, b - a)", "abs(a - b)"},
      {"a * s * s + b * s + c", "(a * s + b) * s + c"},
      {"a // b > 0 and b != 0", "b != 0 and a // b > 0"},
  };
  for (const auto& [input, expected] : cases) EXPECT_EQ(Bench().text(input), expected) << input;
}

TEST(Spelling, FactorsAndShares) {
  const std::vector<std::pair<std::string, std::size_t>> cases{
      {"3 * a + 3 * b + c - 3 * d", 4},
      {"32 * a * s + 8 * b * s + 8 * c + d", 6},
      {"a * c + a * d + b * c + b * d + e", 4},
      {"a * b - 3 * a - 2 * b + 6", 3},
      {"a * a * b * b", 2},
      {"a * c * d, b * c * d", 3},
      {"16 * a * b, 16 * a * c", 3},
      {"a + c + d, b + c + d", 3},
      {"a + 4 * b + 4 * c, d - b - c", 4},
      {"a + b + 1, 3 * a + 3 * b + 3", 3},
      {"max(a, c, d), max(b, c, d)", 3},
      {"4 * a * b + 1, a * b <= 7", 4},
      {"4 * a + 4 * b * c, a + b * c < d", 4},
      {"a * b - 3 * a - 2 * b <= 100", 4},
      {"a < b, (c if a >= b else d)", 2},
      {"(a < b) == (c < d)", 3},
  };
  for (const auto& [input, expected] : cases) EXPECT_EQ(Bench().size(input), expected) << input;
}

TEST(Spelling, ChoosesAmongMembersDespiteCycles) {
  Bench bench;
  bench.equate("(n + 1) // 2 - 3, (n - 5) // 2");
  bench.equate("(n - 5) // 2 + 3, (n + 1) // 2");
  EXPECT_EQ(bench.text("max((n + 1) // 2 - 3, 0)"), "max((n - 5) // 2, 0)");
}

TEST(Spelling, SubstitutesAPolynomialForItsAtom) {
  Bench bench;
  bench.explains = true;
  bench.equate("x % 8, x - 8 * (x // 8)");
  const std::vector<TermId> outputs = bench.read("x % 8 + 24 * (x // 8)");
  const TermId result = bench.extract(outputs, Effort::Default, true)[0];
  EXPECT_EQ(to_line(bench.terms, result), "x + 16 * (x // 8)");
  EXPECT_EQ(bench.closure()[result], bench.closure()[outputs[0]]);
}

TEST(Spelling, GivesARetiredMemberASecondChance) {
  Bench bench;
  bench.equate("max(a - 9, -9) >= b, max(a, 0) - 9 >= b");
  bench.algebra.graph().retire(normal_form(bench.algebra, bench.read("max(a, 0) - 9 >= b")[0]));
  EXPECT_EQ(bench.size("max(a, 0), max(a - 9, -9) >= b"), 3);
}

TEST(Spelling, KeepsValuesAndNeverGrows) {
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    Bench bench;
    bench.state = seed;
    const std::vector<TermId> outputs = bench.random_outputs(seed % 4 == 3);
    const Effort effort = seed % 100 == 0 ? Effort::Max : kEfforts[seed % 3 == 0 ? 0 : 1];
    for (const bool with_source : {true, false}) {
      const std::vector<TermId> results = bench.extract(outputs, effort, with_source);
      for (std::size_t i = 0; i < outputs.size(); ++i) bench.expect_equal(outputs[i], results[i]);
      EXPECT_TRUE(!with_source || bench.terms.size(results) <= bench.terms.size(outputs)) << seed;
    }
  }
}

TEST(Spelling, JournalsTrueStepsThatReachTheResult) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Bench bench;
    bench.state = seed;
    bench.explains = true;
    const std::vector<TermId> outputs = bench.random_outputs(false);
    const std::vector<TermId> results = bench.extract(outputs, Effort::Default, seed % 2 == 0);
    for (const Step& step : bench.derivation) bench.expect_equal(step.before, step.after);
    const std::vector<TermId> label = bench.closure();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      EXPECT_EQ(label[outputs[i]], label[results[i]]) << seed;
    }
  }
}

TEST(Spelling, GroupsTheWeightsOfALongSum) {
  Bench bench;
  TermId total = bench.terms.integer(0);
  for (int i = 0; i < 200; ++i) {
    const TermId variable = bench.terms.variable("x" + std::to_string(i), Sort::Int);
    const TermId weight = bench.terms.integer(std::array{3, 5, -7, 11}[i % 4]);
    total = bench.terms.apply(Op::Add, total, bench.terms.apply(Op::Mul, weight, variable));
  }
  const std::vector<TermId> results = bench.extract({total}, Effort::Fast, true);
  bench.expect_equal(total, results[0]);
  EXPECT_EQ(bench.terms.size(results), 199 + 4);
}

TEST(Spelling, KeepsAChainOfPartialSums) {
  Bench bench;
  std::vector<TermId> outputs = bench.read("x");
  for (int i = 0; i < 2'000; ++i) {
    const TermId variable = bench.terms.variable("x" + std::to_string(i), Sort::Int);
    outputs.push_back(bench.terms.apply(Op::Add, outputs.back(), variable));
  }
  for (const Effort effort : {Effort::Fast, Effort::Default}) {
    EXPECT_EQ(bench.extract(outputs, effort, true), outputs);
  }
}

TEST(Spelling, SurvivesGreatDepth) {
  constexpr std::size_t kLevels = 10'000;
  for (const Effort effort : kEfforts) {
    Bench bench;
    const std::vector<TermId> atoms = bench.read("n, 3");
    TermId chain = atoms[0];
    for (std::size_t level = 0; level < kLevels; ++level) {
      chain = bench.terms.apply(Op::Add, bench.terms.apply(Op::Add, chain, atoms[1]), atoms[1]);
      chain = bench.terms.apply(Op::Mod, chain, atoms[0]);
    }
    EXPECT_EQ(bench.terms.size(bench.extract({chain}, effort, true)), 2 * kLevels);
  }
}

}  // namespace
}  // namespace shapesat::rules
