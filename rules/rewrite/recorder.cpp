#include "rules/rewrite/recorder.h"

#include <algorithm>
#include <utility>

namespace shapesat::rules {

void Recorder::add(Step step) {
  step.facts = facts_;
  derivation_->push_back(std::move(step));
}

void Recorder::assume(TermId condition, Id rewritten) {
  if (derivation_ == nullptr) return;
  Terms& terms = algebra_.terms();
  const TermId fact = rewritten == kNoId ? condition : plain_.write(rewritten);
  if (fact != condition) {
    add({.reason = Step::Reason::Facts,
         .before = condition,
         .after = fact,
         .conditions = {{terms.apply(Op::Eq, condition, fact)}},
         .is_summary = true});
  }
  facts_ = facts_ == kNoTerm ? fact : terms.apply(Op::And, facts_, fact);
}

void Recorder::normal_form(TermId before, Id after) {
  if (derivation_ == nullptr) return;
  const TermId written = plain_.write(after);
  if (written != before) add({Step::Reason::NormalForm, before, written});
}

void Recorder::new_children(Id before, std::span<const Id> children, Id after) {
  if (derivation_ == nullptr) return;
  static_cast<void>(plain_.write(before));
  normal_form(plain_.write_over(before, children), after);
}

void Recorder::proved(Step::Reason reason, std::string_view name, Id before, Id after,
                      Method method) {
  if (derivation_ == nullptr) return;
  Step step{reason, plain_.write(before), plain_.write(after), std::string(name)};
  step.conditions.push_back({algebra_.terms().apply(Op::Eq, step.before, step.after), method});
  add(std::move(step));
}

void Recorder::holds(Id claim, Method method) {
  if (derivation_ == nullptr || algebra_.is_literal(claim)) return;
  const TermId written = plain_.write(claim);
  add({Step::Reason::Facts, written, algebra_.terms().boolean(true), {}, {}, {{written, method}}});
}

void Recorder::dead_code(TermId claim) {
  if (derivation_ == nullptr) return;
  Terms& terms = algebra_.terms();
  add({Step::Reason::Facts, claim, terms.boolean(true), {}, {}, {{terms.boolean(false)}}});
}

TermId Recorder::write(const Binding& binding) {
  Terms& terms = algebra_.terms();
  if (binding.form == Binding::Form::Number) return terms.integer(binding.number);
  const TermId whole = plain_.write(binding.id);
  if (binding.form == Binding::Form::Node) return whole;
  if (binding.form == Binding::Form::Negation) return terms.apply(Op::Not, whole);
  const std::span<const Id> children = algebra_.children(binding.id);
  const bool is_sum = binding.form == Binding::Form::OtherSummands;
  const Op op = is_sum ? Op::Add : terms[whole].op;
  TermId total = kNoTerm;
  const auto join = [&](TermId part) {
    total = total == kNoTerm ? part : terms.apply(op, total, part);
  };
  if (binding.form == Binding::Form::OtherFactors && binding.number != 1)
    join(terms.integer(binding.number));
  for (std::size_t i = 0; i < children.size(); ++i) {
    if (i == binding.index) continue;
    const TermId child = plain_.write(children[i]);
    const std::int64_t weight = is_sum ? algebra_.weights(binding.id)[i] : 1;
    join(weight == 1 ? child : terms.apply(Op::Mul, terms.integer(weight), child));
  }
  if (is_sum && binding.index != Binding::kConstant && algebra_.value(binding.id) != 0) {
    join(terms.integer(algebra_.value(binding.id)));
  }
  return total;
}

void Recorder::rule(Bindings& bindings, Id before, Id after, std::span<const Method> methods) {
  if (derivation_ == nullptr) return;
  const Pattern& pattern = bindings.pattern();
  const Rule& rule = *pattern.rule;
  Terms& terms = algebra_.terms();
  Step step{.reason = Step::Reason::Rule, .name = rule.name};
  for (const Register source : pattern.variables) step.bindings.push_back(write(bindings[source]));

  // A subterm of the rule at the bindings; with `as_found`, its partners are as they were found.
  const auto instance = [&](auto& self, TermId id, bool as_found) -> TermId {
    const auto partner = std::ranges::find(pattern.partners, id, &Pattern::Partner::term);
    if (as_found && partner != pattern.partners.end()) return write(bindings[partner->found]);
    Term term = rule.terms[id];
    if (arity(term.op) == 0) return terms.import(rule.terms, id, step.bindings);
    for (TermId& operand : std::span(term.args).first(arity(term.op)))
      operand = self(self, operand, as_found);
    return terms.apply(term.op, term.args[0], term.args[1], term.args[2]);
  };
  const auto side = [&](TermId id, Id node) {
    TermId found = instance(instance, id, true);
    TermId plain = instance(instance, id, false);
    if (pattern.rest && bindings[*pattern.rest].form != Binding::Form::Nothing) {
      found = terms.apply(pattern.rest_op, found, write(bindings[*pattern.rest]));
    }
    normal_form(found, node);
    return plain;
  };
  for (const Pattern::Partner& partner : pattern.partners) {
    normal_form(instance(instance, partner.term, false), bindings.build(partner.recipe));
  }
  step.before = side(pattern.left, before);
  step.after = side(pattern.right, after);
  for (std::size_t i = 0; i < methods.size(); ++i) {
    step.conditions.push_back({instance(instance, rule.conditions[i], false), methods[i]});
  }
  add(std::move(step));
}

}  // namespace shapesat::rules
