// Writes each equality that rewriting relies on into the derivation, for explanations.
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

  /// With no derivation, every call does nothing.
  void reset(Derivation* derivation) {
    derivation_ = derivation;
    facts_ = kNoTerm;
  }
  [[nodiscard]] Derivation* derivation() const { return derivation_; }

  /// The facts in force, as `Step::facts` has them.
  [[nodiscard]] TermId facts() const { return facts_; }
  void restore_facts(TermId facts) { facts_ = facts; }
  /// Later steps may rely on `condition`. If it was rewritten on its way in, they rely on the
  /// `rewritten` form, which is the easier for Z3.
  void assume(TermId condition, Id rewritten = kNoId);

  void normal_form(TermId before, Id after);
  /// `after` is `before` over `children`, each of which is equal to the child that it replaces.
  void new_children(Id before, std::span<const Id> children, Id after);
  /// `before` and `after` are the rule's sides at these bindings; `methods` proved its conditions.
  void rule(Bindings& bindings, Id before, Id after, std::span<const Method> methods);
  void proved(Step::Reason reason, std::string_view name, Id before, Id after, Method method);
  /// A claim was answered with yes, by a prover or because the facts contradict each other.
  void holds(Id claim, Method method);
  void dead_code(TermId claim);

 private:
  void add(Step step);
  TermId write(const Binding& binding);

  Algebra& algebra_;
  PlainWriter& plain_;
  Derivation* derivation_ = nullptr;
  TermId facts_ = kNoTerm;
};

}  // namespace shapesat::rules
