// The values of a program's names, with a way back to how they were before a branch.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "frontend/read/value.h"
#include "rules/text/term_builder.h"

namespace shapesat::frontend {

struct Binding {
  Value value;
  /// Set if only some branches assign the name, or only a loop that may not run.
  TermId defined_when = kNoTerm;
  /// Set if an update through another name may have changed its elements. It is the refusal.
  std::string_view stale{};
};

using Bindings = std::map<std::string, Binding>;

class Names {
 public:
  /// Null if the name has no value.
  [[nodiscard]] const Binding* find(const std::string& name) const;
  void assign(const std::string& name, Binding binding);
  /// What a name means where nothing was assigned to it. This is never undone.
  void add_input(const std::string& name, Value value);
  [[nodiscard]] const Binding* find_input(const std::string& name) const;
  /// That the input of this name is an unknown function.
  void add_function(const std::string& name, rules::FunctionType type) { functions_[name] = type; }
  [[nodiscard]] const rules::FunctionType* find_function(const std::string& name) const;
  /// Sorted.
  [[nodiscard]] std::vector<std::string> all() const;

  [[nodiscard]] std::size_t mark() const { return journal_.size(); }
  /// What `find` gave at `mark`.
  [[nodiscard]] const Binding* find_at(const std::string& name, std::size_t mark) const;
  /// Takes back the assignments since `mark`, and gives the last of each name.
  Bindings undo(std::size_t mark);

 private:
  std::unordered_map<std::string, Binding> assigned_;
  std::unordered_map<std::string, Binding> inputs_;
  std::unordered_map<std::string, rules::FunctionType> functions_;
  /// Each assignment's name, and what it replaced.
  std::vector<std::pair<std::string, std::optional<Binding>>> journal_;
};

}  // namespace shapesat::frontend
