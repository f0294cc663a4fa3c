// Writes each equality that rewriting relies on into the journal, for explanations.
#pragma once

#include <string_view>

#include "rules/algebra/plain.h"
#include "rules/explain/derivation.h"
#include "rules/rewrite/bindings.h"

namespace shapesat::rules {

/// Adds nothing to the e-graph that a run without it would lack, so explaining changes no result.
class Recorder {
 public:
  Recorder(Algebra& algebra, PlainWriter& plain) : algebra_(algebra), plain_(plain) {}

  /// With no journal, every call does nothing.
  void reset(Journal* journal) { journal_ = journal; }
  [[nodiscard]] Journal* journal() const { return journal_; }

  void normal_form(TermId before, Id after);
  /// `after` is `before` over `children`, each of which is equal to the child that it replaces.
  void new_children(Id before, std::span<const Id> children, Id after);
  /// `before` and `after` are the rule's sides at these bindings; `rungs` proved its conditions.
  void rule(Bindings& bindings, Id before, Id after, std::span<const Rung> rungs);
  void proved(Step::Reason reason, std::string_view name, Id before, Id after, Rung rung);

 private:
  TermId write(const Binding& binding);

  Algebra& algebra_;
  PlainWriter& plain_;
  Journal* journal_ = nullptr;
};

}  // namespace shapesat::rules
