// Writes terms as int64 code that gives the exact value or says that it cannot.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "backend/codegen/text.h"
#include "rules/context/simplifier.h"

namespace shapesat::backend {

/// Each operator becomes one statement, without branches. It is plain C++ where ranges and signs
/// are proved, and otherwise works on `Checked` numbers.
class ExactWriter {
 public:
  struct Number {
    std::string name;
    /// Whether it is a `Checked`, and not an `i64`.
    bool checked = false;
    rules::Interval range{};

    [[nodiscard]] std::string value() const { return checked ? name + ".value" : name; }
  };

  /// `context`, if there is one, knows what has been checked by the time a term is written.
  ExactWriter(Terms& terms, Text& text, rules::Context* context = nullptr);

  void bind(TermId variable, std::string name);
  /// Writes the statements that `id` still needs.
  Number write(TermId id);
  /// From here on, the code has made sure that `id` did not fail.
  void trust(TermId id);

  /// What is written between these two goes out of scope.
  void enter() { scopes_.push_back(written_.size()); }
  void leave();
  /// Variables have changed, so nothing that was written can be used again.
  void forget() { numbers_.clear(); }

 private:
  [[nodiscard]] Number leaf(TermId id) const;
  Number operate(TermId id);
  [[nodiscard]] bool proves(TermId id, Op comparison, const rules::Interval& range) const;

  Terms* terms_;
  Text* text_;
  rules::Context* context_;
  std::unordered_map<TermId, std::string> variables_;
  std::unordered_map<TermId, Number> numbers_;
  std::vector<TermId> written_;
  std::vector<std::size_t> scopes_;
  std::size_t statements_ = 0;
};

[[nodiscard]] std::string formula_name(const Module& module, std::size_t number);
/// The function of a formula, for the host and the device. With the last comes `evaluate_shapes`,
/// which gives the outputs of all.
[[nodiscard]] std::string write_formula(Module& module, const rules::Simplifier& like,
                                        std::size_t number);

}  // namespace shapesat::backend
