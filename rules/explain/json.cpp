#include <array>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "rules/explain/explanation.h"
#include "rules/text/numbering.h"

namespace shapesat::rules {
namespace {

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

  [[nodiscard]] Json write() const {
    const auto written = [&](const auto& item) { return write(item); };
    const auto step = [&](egraph::Reason reason) { return write(explanation_.derivation[reason]); };
    return {{"nodes", numbers_.nodes()},
            {"checks", json_array(explanation_.input.checks, written)},
            {"steps", json_array(explanation_.proof.reasons(), step)},
            {"chains", json_array(explanation_.proof.chains(), written)},
            {"goals", json_array(explanation_.goals, written)}};
  }

 private:
  [[nodiscard]] Json write(const Check& check) const {
    constexpr std::array kKinds{"assume", "require", "evaluate"};
    return {{"kind", kKinds[static_cast<std::size_t>(check.kind)]}, {"node", numbers_[check.term]}};
  }

  [[nodiscard]] Json write(const Step& step) const {
    constexpr std::array kReasons{"normal form", "rule", "proposal", "facts"};
    Json bindings = Json::object();
    const std::span<const Variable> variables = bound_variables(explanation_.rules, step);
    for (std::size_t i = 0; i < variables.size(); ++i) {
      bindings[variables[i].name] = numbers_[step.bindings[i]];
    }
    const auto condition = [&](const ProvedCondition& proved) -> Json {
      return {{"claim", numbers_[proved.claim]}, {"prover", to_string(proved.method)}};
    };
    return {{"reason", kReasons[static_cast<std::size_t>(step.reason)]},
            {"name", step.name},
            {"before", numbers_[step.before]},
            {"after", numbers_[step.after]},
            {"bindings", std::move(bindings)},
            {"conditions", json_array(step.conditions, condition)}};
  }

  [[nodiscard]] Json write(const egraph::Chain& chain) const {
    const auto link = [&](const egraph::ProofForest::Edge& edge) -> Json {
      const bool by_step = edge.reason != egraph::kCongruence;
      return {{"to", numbers_[edge.to]},
              {"step", by_step ? Json(step_numbers_.at(edge.reason)) : Json()}};
    };
    return {{"from", numbers_[chain.from]}, {"links", json_array(chain.links, link)}};
  }

  [[nodiscard]] Json write(const Goal& goal) const {
    constexpr std::array kKinds{"extent", "check", "output"};
    return {{"kind", kKinds[static_cast<std::size_t>(goal.kind)]},
            {"index", goal.index},
            {"from", numbers_[goal.from]},
            {"to", numbers_[goal.to]},
            {"shown", goal.shown}};
  }

  const Explanation& explanation_;
  Numbering numbers_;
  std::unordered_map<egraph::Reason, std::size_t> step_numbers_;
};

}  // namespace

std::string to_json(const Explanation& explanation) {
  return json_text(JsonWriter(explanation).write());
}

}  // namespace shapesat::rules
