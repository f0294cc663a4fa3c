// Reading rule files, and proving what they say.
#include "rules/load/loader.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <utility>

#include "rules/load/checker.h"
#include "rules/term/evaluate.h"
#include "rules/text/source.h"

namespace shapesat::rules {
namespace {

RuleSet load(std::string_view text, Trust trust = Trust::Proved) {
  return with_rules({}, decode_source("t.rules", text), trust);
}

/// The first line of the error, or nothing if the text loads.
std::string refusal(std::string_view text, Trust trust = Trust::Proved) {
  try {
    std::ignore = load(text, trust);
  } catch (const Error& error) {
    return to_string(error.place()) + ": " + error.message();
  }
  return {};
}

std::string sorts(const Terms& terms) {
  std::string text;
  for (const Variable& variable : terms.variables()) {
    text += variable.name + (variable.sort == Sort::Bool ? "? " : " ");
  }
  return text;
}

TEST(Loader, ReadsEachKindOfDeclaration) {
  const RuleSet set = load(
      "one: twice(a) -> 2 * a\n"
      "two: a + a ~> twice(a)\n"
      "three: a - b <-> a + -b\n"
      "propose four: min(a, b) -> a when small(a)\n"
      "template five(x) = max(lo, x + k)\n"
      "def twice(x) = plus(x, x)\n"
      "def plus(x, y) = x + y");
  std::vector<Rule::Kind> kinds;
  for (const Rule& rule : set.rules) kinds.push_back(rule.kind);
  using enum Rule::Kind;
  EXPECT_EQ(kinds, (std::vector{Directed, Exploring, Reversible, Proposal}));
  EXPECT_EQ(sorts(set.templates.at(0).terms), "x lo k ");
  EXPECT_EQ(set.templates[0].parameters, 1U);
  const Definition& twice = *set.find_definition("twice");
  EXPECT_EQ(evaluate(twice.terms, twice.body, {21}), Value{42});
}

TEST(Loader, ADeclarationContinuesOnIndentedLinesAndInBrackets) {
  const std::string rule = "r: min(a,\nb) +  # why\n\n    # more\n    0\n  -> a\n\twhen a <= b";
  const RuleSet set = load("# A comment.\n" + rule + "  # done\nnext: a * 1 -> a\n");
  ASSERT_EQ(set.rules.size(), 2U);
  EXPECT_EQ(set.rules[0].text, rule);
  EXPECT_EQ(to_string(set.rules[1].place), "t.rules:9:1");
  EXPECT_EQ(refusal("r: a + 0\n  -> b"),
            "t.rules:2:6: `b` is not on the left side, so a match gives it no value");
  EXPECT_EQ(refusal("r: a + 0\n  -> a )").substr(0, 11), "t.rules:2:8");
}

TEST(Loader, SortsGuardsFromConditions) {
  const Rule rule =
      load(
          "r: a % b -> a when literal(a, b) and 0 <= a < b and not related(a, b + 1) and shrinks()")
          .rules[0];
  EXPECT_EQ(rule.conditions.size(), 2U);
  ASSERT_EQ(rule.guards.size(), 4U);
  EXPECT_EQ(rule.guards[1].arguments, std::vector{rule.terms.variables()[1].term});
  EXPECT_TRUE(rule.guards[2].negated);
  EXPECT_EQ(rule.guards[3].kind, Guard::Kind::Shrinks);
}

TEST(Loader, UseMakesAVariableABool) {
  const auto sorts_in = [](const std::string& rule) {
    return sorts(load("def pick(c, x) = x if c else 0\nr: " + rule).rules[0].terms);
  };
  EXPECT_EQ(sorts_in("(a if c else b) -> a when c"), "a c? b ");
  EXPECT_EQ(sorts_in("(p if c else False) -> c and p"), "p? c? ");
  EXPECT_EQ(sorts_in("p == q -> p when q"), "p? q? ");
  EXPECT_EQ(sorts_in("pick(c, 0) -> 0"), "c? ");
}

TEST(Loader, RefusesMalformedDeclarations) {
  for (const auto& [text, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"a + 0 -> a", "1:1: expected a rule"},
           {"r: a + 0 = a", "1:10: expected `->`, `~>` or `<->`"},
           {"r: a + 0 ->", "1:12: expected an expression"},
           {"r: a + 0 -> a\nr: a * 1 -> a", "2:1: `r` is already declared at t.rules:1:1"},
           {"r: a + 0 -> a when b > 0", "1:20: `b` is not on the left side"},
           {"def f(a, b) = a + 0\nr: f(a, b) -> b", "2:15: `b` is not on the left side"},
           {"r: a * 0 + b <-> b + 0", "1:18: `a` is not on the right side"},
           {"r: a < b -> a", "1:13: the left side is a bool"},
           {"r: a -> a + 0", "1:4: a bare variable"},
           {"r: a + 0 <-> a", "1:14: a bare variable"},
           {"r: a + 0 -> a when a + 1", "1:20: a condition is a bool"},
           {"r: a + 0 -> a when a > 0 or literal(a)", "1:29: `literal` is a guard"},
           {"r: a + 0 -> a when related(a)", "1:20: `related` takes 2 arguments, not 1"},
           {"r: a + 0 -> a by r(a)", "1:18: no rule `r` comes before"},
           {"r: a + 0 -> a by s(a)\ns: a + 0 -> a", "1:18: no rule `s` comes before"},
           {"s: a + 0 -> a\nr: a + 0 -> a by s()", "2:18: `s` takes 1 argument (a), not 0"},
           {"propose s: a + 1 -> a\nr: a + 1 -> a by s(a)", "2:18: `s` is a proposal"},
           {"r: mim(a, a) -> a", "1:4: unknown function `mim`; did you mean `min`?"},
           {"def f(a) = g(a)\ndef g(a) = f(a)", "1:1: `f` is recursive (f -> g -> f)"},
           {"def f(a, a) = a", "1:10: two parameters are named `a`"},
           {"def f(a) = b", "1:12: `b` is not a parameter of `f`"},
           {"def min(a) = a", "1:1: `min` is built in"}}) {
    EXPECT_TRUE(refusal(text).starts_with(std::string("t.rules:") + message)) << text << "\n"
                                                                              << refusal(text);
  }
}

TEST(Loader, RefusesDefinitionsThatGrowWithoutEnd) {
  const auto chain = [](int length, int step, const std::string& inner) {
    std::string text = "def f" + std::to_string(step < 0 ? 0 : length + 1) + "(x) = x * x + 1\n";
    for (int i = 1; i <= length; ++i) {
      const std::string callee = "f" + std::to_string(i + step);
      text += "def f" + std::to_string(i) + "(x) = " + callee + "(" +
              (inner.empty() ? callee + "(x)" : inner) + ")\n";
    }
    return text;
  };
  EXPECT_NE(refusal(chain(60, -1, "")).find("limit of 20000 terms"), std::string::npos);
  EXPECT_NE(refusal(chain(5000, 1, "x")).find("limit of 100 `def`s"), std::string::npos);
  EXPECT_EQ(refusal(chain(500, -1, "x")), "");
}

TEST(Loader, MissingStandardFilesAreAnError) {
  EXPECT_THROW(std::ignore = load_standard_rules(Keep::Everything, SHAPESAT_SOURCE_DIR "/docs"),
               Error);
}

TEST(Loader, CanKeepOnlyTheDefinitions) {
  const RuleSet set = load_standard_rules(Keep::DefinitionsOnly);
  EXPECT_NE(set.find_definition("ceildiv"), nullptr);
  EXPECT_TRUE(set.templates.empty());
  for (const Rule& rule : set.rules) EXPECT_EQ(rule.kind, Rule::Kind::Identity) << rule.name;
}

TEST(Loader, AUsersRuleTakesAStandardOnesPlaceButNotAsALemma) {
  RuleSet standard = load(
      "factor: a * b % d -> 0 when a % d == 0\n"
      "even: a * (a + 1) % 2 -> 0 by factor(a, a + 1, 2), factor(a + 1, a, 2)");
  standard.standard_files = {standard.rules[0].place.source};
  const RuleSet set = with_rules(standard, decode_source("my.rules", "factor: a * 1 -> a"));
  ASSERT_EQ(set.rules.size(), 2U);
  EXPECT_EQ(set.find_rule("factor")->place.source->name, "my.rules");
  for (const RuleReport& report : check_rules(set)) EXPECT_EQ(report.verdict, Verdict::Holds);
}

TEST(Checker, AFalseRuleIsRefusedWithAWitnessEvenIfTrusted) {
  EXPECT_EQ(refusal("div_div: a // b // c -> a // (b * c)", Trust::Trusted),
            "t.rules:1:1: div_div is false at a=1, b=2, c=-1: 0 != -1");
  EXPECT_EQ(refusal("r: p or q -> p"), "t.rules:1:1: r is false at p=False, q=True: True != False");
  EXPECT_EQ(refusal("r: 7 * a == 864192 -> False"),
            "t.rules:1:1: r is false at a=123456: True != False");
  EXPECT_EQ(refusal("r: m // d -> m when m % d == 0"),
            "t.rules:1:1: r is false at m=1, d=-1: -1 != 1");
  EXPECT_EQ(refusal("r: a + b -> 1 when a == a * b"),
            "t.rules:1:1: r is false at a=0, b=0: 0 != 1");
  EXPECT_EQ(refusal("r: a // a -> 1"), "t.rules:1:1: r is false at a=0: 0 != 1");
  EXPECT_NE(refusal("r: min(a, 2**63 - 1) -> a").find("is false"), std::string::npos);
}

TEST(Checker, GuardsAreNoPartOfAProof) {
  const Rule rule = load("r: a // d -> -a // -d when only(d < 0)").rules[0];
  EXPECT_EQ(rule.conditions.size(), 1U);
  EXPECT_EQ(rule.restrictions, rule.conditions);
  EXPECT_EQ(refusal("r: a // a -> 1 when only(a != 0)"), "t.rules:1:1: r is false at a=0: 0 != 1");
}

TEST(Checker, AnUndecidedRuleNeedsTrustOrALemma) {
  const std::string hard = "r: a * (a + 1) % 2 -> 0";
  EXPECT_NE(refusal(hard).find("r is not proved"), std::string::npos);
  EXPECT_EQ(refusal(hard, Trust::Trusted), "");
  EXPECT_EQ(refusal("factor: a * b % d -> 0 when a % d == 0\n" + hard +
                    " by factor(a, a + 1, 2), factor(a + 1, a, 2)"),
            "");
}

TEST(Checker, ARuleIsNoBetterThanItsLemmas) {
  const auto reports =
      check_rules({}, decode_source("t.rules", "bad: a + 1 -> a\nr: a + 2 -> a by bad(a)"));
  ASSERT_EQ(reports.size(), 2U);
  EXPECT_EQ(reports[0].verdict, Verdict::Fails);
  EXPECT_NE(reports[1].verdict, Verdict::Holds);
}

TEST(Checker, AFileMayDeclareStandardNamesAgain) {
  const RuleSet standard = load("def f(a) = a + 0\nr: f(a) -> a\ns: a * 1 -> a");
  const auto reports =
      check_rules(standard, decode_source("t.rules", "def f(a) = a + 1\nr: f(a) -> a"));
  ASSERT_EQ(reports.size(), 1U);
  EXPECT_EQ(reports[0].verdict, Verdict::Fails);
}

TEST(Checker, ProvesNonlinearRulesWithoutLemmas) {
  for (const char* rule :
       {"(a*b + c) // b -> a + c // b when b != 0", "(a*b + c) % b -> c % b",
        "a // b // c -> a // (b*c) when c > 0", "a // b // c -> a // c // b when b > 0 and c > 0",
        "a % (b*c) % b -> a % b", "a % (b*c) // b -> a // b % c when c > 0",
        "a // b % c * b + a % b -> a % (b*c) when c > 0", "(a*c) // (b*c) -> a // b when c != 0",
        "(a*c + r) // (b*c) -> a // b when 0 <= r < c and b > 0",
        "(a*c + r) % (b*c) -> a % b * c + r when 0 <= r < c and b > 0",
        "max(a, b) // c -> max(a // c, b // c) when c > 0", "a // b >= c -> a >= b*c when b > 0",
        "(a % (d*m) * k + c) % d -> (a*k + c) % d",
        "(a % m * k + c) % d -> (a*k + c) % d when m * k % d == 0",
        "a // p * u + a // r % q * v -> a // r * v when p == r * q and u == q * v and q > 0",
        "a*a + b*b >= 2*a*b -> True", "max(a, b) * c -> max(a*c, b*c) when c >= 0"}) {
    EXPECT_EQ(refusal(std::string("r: ") + rule), "") << rule;
  }
}

TEST(StandardRules, AreAllProved) {
  const std::vector<RuleReport> reports = check_rules(load_standard_rules());
  EXPECT_FALSE(reports.empty());
  for (const RuleReport& report : reports) {
    EXPECT_EQ(report.verdict, Verdict::Holds) << to_string(report.place) << ": " << report.message;
  }
}

TEST(StandardRules, NeedEachOfTheirConditions) {
  const RuleSet set = load_standard_rules();
  for (const Rule& rule : set.rules) {
    if (rule.kind == Rule::Kind::Proposal) continue;
    for (std::size_t i = 0; i < rule.conditions.size(); ++i) {
      if (std::ranges::count(rule.restrictions, rule.conditions[i]) > 0) continue;
      Rule weaker = rule;
      weaker.conditions.erase(weaker.conditions.begin() + static_cast<std::ptrdiff_t>(i));
      EXPECT_EQ(check_rule(weaker).verdict, Verdict::Fails)
          << to_string(rule.place) << ": " << rule.name << " without condition " << i + 1;
    }
  }
}

}  // namespace
}  // namespace shapesat::rules
