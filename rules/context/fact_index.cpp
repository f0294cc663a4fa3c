#include "rules/context/fact_index.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <ranges>
#include <set>

namespace shapesat::rules {
namespace {

std::vector<TermId> variables_of(const Terms& terms, TermId root) {
  std::vector<TermId> found = terms.reached({&root, 1});
  std::erase_if(found, [&](TermId id) { return terms[id].op != Op::Var; });
  return found;
}

}  // namespace

void FactIndex::truncate(std::size_t count) {
  conditions_.resize(count);
  indexed_ = std::min(indexed_, count);
  for (; !mentions_.empty() && mentions_.back().condition >= count; mentions_.pop_back()) {
    by_variable_[mentions_.back().variable].pop_back();
  }
}

std::vector<TermId> FactIndex::related(const Terms& terms, TermId root, std::size_t most) {
  for (; indexed_ < conditions_.size(); ++indexed_) {
    for (const TermId variable : variables_of(terms, conditions_[indexed_])) {
      mentions_.push_back({variable, indexed_});
      by_variable_[variable].push_back(indexed_);
    }
  }
  std::set<std::size_t> found;
  boost::unordered_flat_set<TermId> seen;
  std::vector<TermId> queue{root};
  for (std::size_t next = 0; next < queue.size() && found.size() < most;) {
    for (const TermId variable : variables_of(terms, queue[next++])) {
      const auto entry = by_variable_.find(variable);
      if (entry == by_variable_.end() || !seen.insert(variable).second) continue;
      for (const std::size_t index : entry->second | std::views::reverse) {
        if (found.size() == most) break;
        if (found.insert(index).second) queue.push_back(conditions_[index]);
      }
    }
  }
  std::vector<TermId> conditions;
  conditions.reserve(found.size());
  for (const std::size_t index : found) conditions.push_back(conditions_[index]);
  return conditions;
}

}  // namespace shapesat::rules
