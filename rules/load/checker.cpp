#include "rules/load/checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "rules/evaluate.h"
#include "rules/load/linker.h"
#include "rules/load/syntax.h"
#include "rules/z3/theorem.h"

namespace shapesat::rules {
namespace {

/// What `rule` says of these arguments, as a term of `graph`.
TermId instance(Terms& graph, const Rule& rule, std::span<const TermId> arguments) {
  const auto copy = [&](TermId id) { return graph.import(rule.terms, id, arguments); };
  const TermId left = copy(rule.left);
  TermId statement = graph.apply(Op::Eq, left, copy(rule.right));
  for (const TermId condition : rule.conditions) {
    statement = graph.apply(Op::Or, graph.apply(Op::Not, copy(condition)), statement);
  }
  return statement;
}

std::string describe_failure(const Rule& rule, const Point& point) {
  if (point.size() < rule.terms.variables().size()) {
    return fmt::format("{} is false for some integers beyond int64, which a subterm can reach",
                       rule.name);
  }
  const auto value_of = [&](TermId side) {
    return to_string(evaluate(rule.terms, side, point).value_or(Value{}), rule.terms[side].is_bool);
  };
  const std::string where = describe(rule.terms, {&rule.left, 1}, point);
  return fmt::format("{} is false{}{}: {} != {}", rule.name, where.empty() ? "" : " at ", where,
                     value_of(rule.left), value_of(rule.right));
}

std::string describe_doubt(const Rule& rule, egraph::Budget& budget) {
  budget.refill(0);
  budget.poll();
  if (budget.exhausted()) {
    return fmt::format("{} is not proved: {}", rule.name, to_string(budget.reason()));
  }
  return fmt::format(
      "{} is not proved: Z3 cannot decide it; name lemmas with `by`, or pass --trust-rules",
      rule.name);
}

std::vector<RuleReport> check_from(const RuleSet& set, std::size_t first,
                                   const egraph::Budget& budget) {
  std::vector<RuleReport> reports;
  std::set<std::string_view> unproved;
  for (const Rule& rule : std::span(set.rules).subspan(first)) {
    if (rule.kind == Rule::Kind::Proposal) continue;
    RuleReport& report = reports.emplace_back(check_rule(set, rule, budget));
    for (const Lemma& lemma : rule.lemmas) {
      if (report.verdict != Verdict::Holds || !unproved.contains(lemma.rule)) continue;
      report.verdict = Verdict::Unknown;
      report.message =
          fmt::format("{} is not proved, as its lemma {} is not", rule.name, lemma.rule);
    }
    if (report.verdict != Verdict::Holds) unproved.insert(rule.name);
  }
  return reports;
}

}  // namespace

RuleReport check_rule(const RuleSet& set, const Rule& rule, egraph::Budget budget) {
  Terms graph = rule.terms;
  const TermId claim = graph.apply(Op::Eq, rule.left, rule.right);
  std::vector<TermId> facts = rule.conditions;
  for (const Lemma& lemma : rule.lemmas) {
    if (const Rule* source = set.find_rule(lemma.rule)) {
      facts.push_back(instance(graph, *source, lemma.arguments));
    }
  }
  const Decision decision = decide_theorem(graph, facts, claim, Domain::AllIntegers, budget);
  RuleReport report{.rule = rule.name, .place = rule.place, .verdict = decision.verdict};
  if (decision.verdict == Verdict::Fails) {
    report.message = describe_failure(rule, decision.counterexample);
  } else if (decision.verdict == Verdict::Unknown) {
    report.message = describe_doubt(rule, budget);
  }
  return report;
}

std::vector<RuleReport> check_rules(const RuleSet& set, egraph::Budget budget) {
  return check_from(set, 0, budget);
}

std::vector<RuleReport> check_rules(const RuleSet& standard,
                                    const std::shared_ptr<const Source>& source,
                                    egraph::Budget budget) {
  std::vector<Declaration> declarations;
  parse_declarations(source, declarations);
  std::set<std::string_view> functions;
  std::set<std::string_view> others;
  for (const Declaration& declaration : declarations) {
    (declaration.kind == Declaration::Kind::Definition ? functions : others)
        .insert(declaration.name);
  }
  RuleSet set = standard;
  std::erase_if(set.definitions,
                [&](const Definition& old) { return functions.contains(old.name); });
  std::erase_if(set.rules, [&](const Rule& old) { return others.contains(old.name); });
  std::erase_if(set.templates, [&](const Template& old) { return others.contains(old.name); });
  const std::size_t first = set.rules.size();
  add_declarations(declarations, set);
  return check_from(set, first, budget);
}

}  // namespace shapesat::rules
