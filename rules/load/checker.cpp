#include "rules/load/checker.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <string_view>

#include "rules/limits.h"
#include "rules/load/linker.h"
#include "rules/load/syntax.h"
#include "rules/term/evaluate.h"
#include "rules/z3/theorem.h"

namespace shapesat::rules {
namespace {

/// The conditions that are part of what the rule states.
std::vector<TermId> premises(const Rule& rule) {
  std::vector<TermId> kept = rule.conditions;
  for (const TermId restriction : rule.restrictions) std::erase(kept, restriction);
  return kept;
}

/// What `rule` says of these arguments, as a term of `graph`.
TermId instance(Terms& graph, const Rule& rule, std::span<const TermId> arguments) {
  const auto copy = [&](TermId id) { return graph.import(rule.terms, id, arguments); };
  const TermId left = copy(rule.left);
  TermId statement = graph.apply(Op::Eq, left, copy(rule.right));
  for (const TermId condition : premises(rule)) {
    statement = graph.apply(Op::Or, graph.apply(Op::Not, copy(condition)), statement);
  }
  return statement;
}

/// A claim that is to hold wherever the facts do.
struct Statement {
  Terms graph;
  std::vector<TermId> facts;
  TermId claim = kNoTerm;

  [[nodiscard]] Decision decide(Domain domain, const egraph::Budget& budget) const {
    return decide_theorem(graph, facts, claim, domain, budget);
  }

  [[nodiscard]] bool can_replace(TermId variable, TermId value) const {
    return graph[variable].op == Op::Var &&
           !std::ranges::binary_search(graph.reached({&value, 1}), variable);
  }

  void replace(TermId variable, TermId value) {
    std::vector<TermId> values(graph.variables().size(), kNoTerm);
    values[static_cast<std::size_t>(graph[variable].value)] = value;
    for (TermId& fact : facts) fact = graph.import(graph, fact, values);
    claim = graph.import(graph, claim, values);
  }

  /// If the fact is `v == e` or `v % d == 0`, writes `e` or `d * k` for the variable `v`. Z3 does
  /// not see inside products, so it could not.
  bool solve(TermId fact) {
    if (graph[fact].op != Op::Eq) return false;
    auto [left, right, unused] = graph[fact].args;
    if (graph[left].op == Op::Mod && right == graph.integer(0)) {
      const auto [multiple, divisor, none] = graph[left].args;
      if (!can_replace(multiple, divisor)) return false;
      const TermId times = graph.variable(fmt::format("k.{}", graph.count()), Sort::Int);
      replace(multiple, graph.apply(Op::Mul, divisor, times));
      return true;
    }
    if (!can_replace(left, right)) std::swap(left, right);
    if (!can_replace(left, right)) return false;
    replace(left, right);
    return true;
  }
};

Decision decide_rule(const Rule& rule, Domain domain, const egraph::Budget& budget) {
  Statement statement{rule.terms, premises(rule)};
  const std::size_t solvable = std::min(statement.facts.size(), kMaxSolvedConditions);
  statement.claim = statement.graph.apply(Op::Eq, rule.left, rule.right);
  for (const Lemma& lemma : rule.lemmas) {
    statement.facts.push_back(instance(statement.graph, *lemma.rule, lemma.arguments));
  }
  Statement solved = statement;
  bool changed = false;
  for (std::size_t i = 0; i < solvable; ++i) {
    changed = solved.solve(solved.facts[i]) || changed;
  }
  // A counterexample has to be in the rule's own variables.
  if (changed) {
    if (Decision decision = solved.decide(Domain::AllIntegers, budget);
        decision.verdict == Verdict::Holds)
      return decision;
  }
  return statement.decide(domain, budget);
}

std::string describe_failure(const Rule& rule, const Decision& decision) {
  const Point& point = decision.counterexample;
  if (point.size() < rule.terms.variables().size()) {
    return fmt::format("{} is false for some integers beyond int64, which a subterm can reach",
                       rule.name);
  }
  const std::array sides{rule.left, rule.right};
  Evaluator evaluator(rule.terms, sides);
  evaluator.move_to(point, decision.calls);
  const auto value_of = [&](TermId side) {
    return to_string(evaluator.value(side).value_or(Value{}), rule.terms[side].is_bool);
  };
  const std::string where = describe(rule.terms, sides, point, decision.calls);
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
    RuleReport& report = reports.emplace_back(check_rule(rule, budget));
    for (const Lemma& lemma : rule.lemmas) {
      if (report.verdict != Verdict::Holds || !unproved.contains(lemma.rule->name)) continue;
      report.verdict = Verdict::Unknown;
      report.message =
          fmt::format("{} is not proved, as its lemma {} is not", rule.name, lemma.rule->name);
    }
    if (report.verdict != Verdict::Holds || report.domain != Domain::AllIntegers)
      unproved.insert(rule.name);
  }
  return reports;
}

}  // namespace

RuleReport check_rule(const Rule& rule, egraph::Budget budget) {
  std::vector<TermId> parts = rule.conditions;
  parts.insert(parts.end(), {rule.left, rule.right});
  RuleReport report{.rule = rule.name,
                    .place = rule.place,
                    .has_bit_operators = has_operator(rule.terms, parts, is_bit_operator)};
  Decision decision = decide_rule(rule, Domain::AllIntegers, budget);
  if (report.has_bit_operators && decision.verdict != Verdict::Holds &&
      decision.counterexample.empty()) {
    report.domain = Domain::Int64;
    decision = decide_rule(rule, Domain::Int64, budget);
  }
  report.verdict = decision.verdict;
  if (decision.verdict == Verdict::Fails) {
    report.message = describe_failure(rule, decision);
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
  const std::size_t first = add_declarations(declarations, set);
  return check_from(set, first, budget);
}

}  // namespace shapesat::rules
