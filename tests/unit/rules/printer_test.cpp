#include "rules/text/printer.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "rules/term/evaluate.h"
#include "rules/text/formats.h"
#include "rules/text/parser.h"
#include "rules/text/source.h"
#include "rules/text/term_builder.h"

namespace shapesat::rules {
namespace {

/// Reads the statements that the printer writes.
ScalarProgram read(Terms& terms, std::string_view text) {
  const RuleSet no_rules;
  Parser parser(decode_source("test", text));
  TermBuilder builder(terms, no_rules, parser.source());
  std::map<std::string, TermId> bound;
  const auto expression = [&] {
    return builder.read(parser.expression(), [&](const Expr& name) {
      return bound.contains(name.text) ? bound[name.text] : terms.variable(name.text, Sort::Int);
    });
  };
  ScalarProgram program;
  while (!parser.accept("return")) {
    const std::string word(parser.expect_name().text);
    if (parser.accept(":")) {
      parser.next();
    } else if (parser.accept("=")) {
      bound[word] = expression();
      program.checks.push_back({Check::Kind::Evaluate, bound[word]});
    } else {
      parser.expect("(");
      program.checks.push_back({Check::Kind::Require, expression()});
      while (!parser.accept(")")) parser.next();
    }
    parser.expect_newline();
  }
  do {
    program.outputs.push_back(expression());
  } while (parser.accept(","));
  return program;
}

std::string reprinted(const std::string& expression) {
  Terms terms;
  return to_text(terms, read(terms, "return " + expression).outputs[0]);
}

/// Both programs reject the same of the points of {-1, 0, 1, 2}^2, and agree on the others.
void expect_same_meaning(const Terms& terms, const ScalarProgram& a, const ScalarProgram& b) {
  for (std::int64_t i = 0; i < 16; ++i) {
    const Point point{i / 4 - 1, i % 4 - 1};
    EXPECT_EQ(run(terms, a, point).outputs, run(terms, b, point).outputs) << to_source(terms, a);
  }
}

TEST(Printer, KeepsOnlyTheParenthesesThatMatter) {
  for (const char* text : {"a - b - c", "a - (b - c)", "a * (b // c)", "(a + b) % -3", "-(a // b)",
                           "-a // b", "--a", "(a < b) == (c < d)", "not a < b and (c > 0 or d > 0)",
                           "min(a, b, c)", "min(a, min(b, c))", "a if b > 0 else c if d > 0 else e",
                           "(a if b > 0 else c) if d > 0 else e", "a - -9223372036854775808"}) {
    EXPECT_EQ(reprinted(text), text);
  }
  EXPECT_EQ(reprinted("((a * b)) + (c)"), "a * b + c");
}

TEST(Printer, BindsSharedTermsToFreshNames) {
  EXPECT_EQ(reprinted("(t0 + 1) * (t0 + 1)"), "t1 = t0 + 1\nt1 * t1");
}

TEST(Printer, LeavesAGuardedDivisionInItsGuard) {
  EXPECT_EQ(reprinted("a // k * (a // k) if k != 0 else 0"), "a // k * (a // k) if k != 0 else 0");
  EXPECT_EQ(reprinted("a // k if a // k > 0 else 0"), "t0 = a // k\nt0 if t0 > 0 else 0");
}

TEST(Printer, BindsADivisionAfterTheCheckThatProtectsIt) {
  Terms terms;
  const ScalarProgram program = read(terms, "require(k > 0)\nreturn a // k * (a // k) if a else 0");
  EXPECT_EQ(to_source(terms, program),
            "k: int\na: int\nrequire(k > 0)\nt0 = a // k\nreturn t0 * t0 if a != 0 else 0");
}

TEST(Printer, ForgetsABlocksBindings) {
  Terms terms;
  const std::vector<TermId> roots = read(terms, "return (a + 1) * (a + 1)").outputs;
  Printer printer(terms);
  printer.open_block();
  EXPECT_EQ(printer.print(roots).bindings.size(), 1U);
  EXPECT_EQ(printer.print(roots).bindings.size(), 0U);
  printer.close_block();
  EXPECT_EQ(printer.print(roots).bindings.size(), 1U);
}

TEST(Printer, PrintingThenParsingIsTheIdentity) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    Terms terms;
    std::vector<TermId> pool{terms.variable("a", Sort::Int), terms.variable("b", Sort::Int),
                             terms.integer(-2), terms.integer(0), terms.boolean(true)};
    const auto pick = [&] { return pool[random() % pool.size()]; };
    for (int i = 0; i < 25; ++i) {
      constexpr auto kFirst = static_cast<unsigned>(Op::Neg);
      const auto op = static_cast<Op>(kFirst + random() % (unsigned(Op::If) + 1 - kFirst));
      // A shift by a literal and a mask of the low bits are read as arithmetic.
      if (is_application(op) || is_bit_operator(op)) continue;
      pool.push_back(terms.apply(op, pick(), arity(op) > 1 ? pick() : kNoTerm,
                                 arity(op) > 2 ? pick() : kNoTerm));
    }
    const ScalarProgram program{{{Check::Kind::Require, terms.as_condition(pick())}},
                                {pool.back(), pick()}};
    const ScalarProgram again = read(terms, to_source(terms, program));
    ASSERT_EQ(again.outputs, program.outputs) << to_source(terms, program);
    expect_same_meaning(terms, program, again);
  }
}

TEST(Printer, PrintsVeryDeepTerms) {
  Terms terms;
  TermId deep = terms.variable("a", Sort::Int);
  for (int i = 0; i < 100'000; ++i) deep = terms.apply(Op::Sub, terms.integer(i % 7), deep);
  const ScalarProgram program{{}, {deep}};
  EXPECT_EQ(read(terms, to_source(terms, program)).outputs, program.outputs);
  EXPECT_LT(to_line(terms, deep).size(), 2'000U);
  EXPECT_LT(to_tree(terms, program).size(), 30'000'000U);
}

TEST(Printer, MakesAGuardedTermTotalRatherThanRepeatItWithoutEnd) {
  for (const bool shared : {true, false}) {
    Terms terms;
    const ScalarProgram seed = read(terms, "return a // b, a > 0, 1");
    TermId huge = seed.outputs[0];
    for (int i = 0; i < 300; ++i) {
      huge = terms.apply(Op::Max, shared ? huge : seed.outputs[2], terms.apply(Op::Neg, huge));
    }
    const ScalarProgram program{{}, {terms.apply(Op::If, seed.outputs[1], huge, seed.outputs[2])}};
    const std::string text = to_source(terms, program);
    EXPECT_LT(text.size(), 20'000U);
    expect_same_meaning(terms, program, read(terms, text));
  }
}

TEST(Formats, NamesStayText) {
  Terms terms;
  const ScalarProgram program{{}, {terms.variable("a\"\\&", Sort::Dim)}};
  EXPECT_NE(to_dot(terms, program).find(R"(label="a\"\\&amp;")"), std::string::npos);
  EXPECT_NE(to_json(terms, program).find(R"("name":"a\"\\&")"), std::string::npos);
  const ScalarProgram damaged{{}, {terms.variable("\t\xff", Sort::Dim)}};
  EXPECT_NE(to_json(terms, damaged).find("\"\\t\uFFFD\""), std::string::npos);
}

}  // namespace
}  // namespace shapesat::rules
