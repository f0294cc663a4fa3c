// Any bytes are a rule file, or get an error with its place. Rules that Z3 lets in then rewrite
// their own left sides, and must keep the values.
#include "rules/text/printer.h"
#include "tests/random/fuzz/oracle.h"

namespace shapesat::fuzz {
namespace {

/// A program that `rule` is likely to fire on.
std::string use_of(const rules::Rule& rule) {
  rules::ScalarProgram program{.checks = {}, .outputs = {rule.left}};
  for (const rules::TermId condition : rule.conditions) {
    program.checks.push_back({rules::Check::Kind::Require, condition});
  }
  return to_source(rule.terms, program);
}

void try_rules(const std::string& text) {
  static const Rules kDefinitions = Rules::standard_definitions();
  const Rules loaded = kDefinitions.with({"fuzz.rules", text});
  const rules::RuleSet& set = *api::Access::of(loaded).set;
  Simplifier simplifier({}, loaded);
  for (const rules::Rule& rule : set.rules) {
    simplify_and_check(simplifier, simplifier.parse(use_of(rule)));
  }
  if (!set.templates.empty()) {
    simplify_and_check(simplifier, simplifier.parse("n: dim\nmin(n, 7) - min(n // 2, 3) - n % 1"));
  }
}

}  // namespace
}  // namespace shapesat::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    shapesat::fuzz::try_rules({data, size});
  } catch (const shapesat::Error& error) {
    shapesat::fuzz::expect_a_place(error);
  }
  return 0;
}
