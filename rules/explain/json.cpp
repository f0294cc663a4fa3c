#include <fmt/format.h>

#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "rules/explain/explanation.h"
#include "rules/text/formats.h"
#include "rules/text/numbering.h"

namespace shapesat::rules {
namespace {

template <class Items, class Write>
std::string json_array(const Items& items, Write write) {
  std::string text;
  for (const auto& item : items) (text += text.empty() ? "" : ", ") += write(item);
  return '[' + text + ']';
}

std::vector<TermId> mentioned_terms(const Explanation& explanation) {
  std::vector<TermId> roots;
  for (const Check& check : explanation.input.checks) roots.push_back(check.term);
  for (const Goal& goal : explanation.goals) roots.insert(roots.end(), {goal.from, goal.to});
  for (const egraph::Chain& chain : explanation.proof.chains()) {
    for (const egraph::ProofForest::Edge& link : chain.links) roots.push_back(link.to);
  }
  for (const egraph::Reason reason : explanation.proof.reasons()) {
    const Step& step = explanation.derivation[reason];
    roots.insert(roots.end(), step.bindings.begin(), step.bindings.end());
    for (const ProvedCondition& condition : step.conditions) roots.push_back(condition.claim);
  }
  return roots;
}

class JsonWriter {
 public:
  explicit JsonWriter(const Explanation& explanation)
      : explanation_(explanation), numbers_(explanation.terms, mentioned_terms(explanation)) {
    for (const egraph::Reason reason : explanation.proof.reasons()) {
      step_numbers_.emplace(reason, step_numbers_.size());
    }
  }

  [[nodiscard]] std::string write() const {
    const auto written = [&](const auto& item) { return write(item); };
    return fmt::format(
        R"({{"nodes": {}, "checks": {}, "steps": {}, "chains": {}, "goals": {}}})",
        json_array(numbers_.order(), [&](TermId id) { return numbers_.json_node(id); }),
        json_array(explanation_.input.checks, written),
        json_array(explanation_.proof.reasons(),
                   [&](egraph::Reason reason) { return write(explanation_.derivation[reason]); }),
        json_array(explanation_.proof.chains(), written), json_array(explanation_.goals, written));
  }

 private:
  [[nodiscard]] std::string write(const Check& check) const {
    constexpr std::array kKinds{"assume", "require", "evaluate"};
    return fmt::format(R"({{"kind": "{}", "node": {}}})",
                       kKinds[static_cast<std::size_t>(check.kind)], numbers_[check.term]);
  }

  [[nodiscard]] std::string write(const Step& step) const {
    constexpr std::array kReasons{"normal form", "rule", "proposal", "facts"};
    std::string bindings;
    const std::span<const Variable> variables = bound_variables(explanation_.rules, step);
    for (std::size_t i = 0; i < variables.size(); ++i) {
      bindings += fmt::format("{}{}: {}", i == 0 ? "" : ", ", json_string(variables[i].name),
                              numbers_[step.bindings[i]]);
    }
    const std::string conditions = json_array(step.conditions, [&](const ProvedCondition& proved) {
      return fmt::format(R"({{"claim": {}, "prover": "{}"}})", numbers_[proved.claim],
                         to_string(proved.method));
    });
    return fmt::format(R"({{"reason": "{}", "name": {}, "before": {}, "after": {}, )"
                       R"("bindings": {{{}}}, "conditions": {}}})",
                       kReasons[static_cast<std::size_t>(step.reason)], json_string(step.name),
                       numbers_[step.before], numbers_[step.after], bindings, conditions);
  }

  [[nodiscard]] std::string write(const egraph::Chain& chain) const {
    const std::string links = json_array(chain.links, [&](const egraph::ProofForest::Edge& link) {
      const bool by_step = link.reason != egraph::kCongruence;
      return fmt::format(R"({{"to": {}, "step": {}}})", numbers_[link.to],
                         by_step ? std::to_string(step_numbers_.at(link.reason)) : "null");
    });
    return fmt::format(R"({{"from": {}, "links": {}}})", numbers_[chain.from], links);
  }

  [[nodiscard]] std::string write(const Goal& goal) const {
    constexpr std::array kKinds{"extent", "check", "output"};
    return fmt::format(R"({{"kind": "{}", "index": {}, "from": {}, "to": {}, "shown": {}}})",
                       kKinds[static_cast<std::size_t>(goal.kind)], goal.index, numbers_[goal.from],
                       numbers_[goal.to], goal.shown);
  }

  const Explanation& explanation_;
  Numbering numbers_;
  std::unordered_map<egraph::Reason, std::size_t> step_numbers_;
};

}  // namespace

std::string to_json(const Explanation& explanation) { return JsonWriter(explanation).write(); }

}  // namespace shapesat::rules
