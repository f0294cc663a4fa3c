#include "frontend/read/names.h"

#include <algorithm>
#include <span>

namespace shapesat::frontend {

const Binding* Names::find(const std::string& name) const {
  const auto found = assigned_.find(name);
  return found == assigned_.end() ? find_input(name) : &found->second;
}

const Binding* Names::find_input(const std::string& name) const {
  const auto found = inputs_.find(name);
  return found == inputs_.end() ? nullptr : &found->second;
}

const rules::FunctionType* Names::find_function(const std::string& name) const {
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : &found->second;
}

const Binding* Names::find_at(const std::string& name, std::size_t mark) const {
  for (const auto& [assigned, replaced] : std::span(journal_).subspan(mark)) {
    if (assigned == name) return replaced ? &*replaced : find_input(name);
  }
  return find(name);
}

void Names::assign(const std::string& name, Binding binding) {
  const auto [entry, is_new] = assigned_.try_emplace(name);
  journal_.emplace_back(name, is_new ? std::nullopt : std::optional(std::move(entry->second)));
  entry->second = std::move(binding);
}

void Names::add_input(const std::string& name, Value value) {
  inputs_.emplace(name, Binding{std::move(value)});
}

std::vector<std::string> Names::all() const {
  std::vector<std::string> names;
  names.reserve(inputs_.size() + assigned_.size());
  for (const auto& [name, binding] : inputs_) names.push_back(name);
  for (const auto& [name, binding] : assigned_) {
    if (!inputs_.contains(name)) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

Bindings Names::undo(std::size_t mark) {
  Bindings last;
  for (; journal_.size() > mark; journal_.pop_back()) {
    auto& [name, replaced] = journal_.back();
    const auto entry = assigned_.find(name);
    last.try_emplace(name, std::move(entry->second));
    if (replaced) {
      entry->second = std::move(*replaced);
    } else {
      assigned_.erase(entry);
    }
  }
  return last;
}

}  // namespace shapesat::frontend
