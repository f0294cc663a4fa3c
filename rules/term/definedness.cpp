#include "rules/term/definedness.h"

namespace shapesat::rules {

void Definedness::reset(Terms& terms) {
  terms_ = &terms;
  if (!visited_.empty()) visited_.clear();
  if (!conditions_.empty()) conditions_.clear();
}

TermId Definedness::both(TermId a, TermId b) {
  if (a == kNoTerm || a == b) return b;
  return b == kNoTerm ? a : terms_->apply(Op::And, a, b);
}

TermId Definedness::known_condition(TermId id) const {
  return (*terms_)[id].may_fail ? conditions_.at(id) : kNoTerm;
}

TermId Definedness::own_condition(TermId id) {
  const Term term = (*terms_)[id];
  if (!short_circuits(term.op)) return terms_->success_condition(id);
  const TermId if_true = term.op == Op::Or ? kNoTerm : known_condition(term.args[1]);
  const TermId if_false = term.op == Op::And ? kNoTerm : known_condition(term.operands().back());
  if (if_true == if_false) return if_true;
  const TermId test = term.args[0];
  const TermId when_true =
      if_true == kNoTerm ? kNoTerm : terms_->apply(Op::Or, terms_->apply(Op::Not, test), if_true);
  return both(when_true, if_false == kNoTerm ? kNoTerm : terms_->apply(Op::Or, test, if_false));
}

TermId Definedness::condition(TermId root) {
  std::vector<TermId> pending{root};
  while (!pending.empty()) {
    const TermId id = pending.back();
    const Term term = (*terms_)[id];
    const std::size_t height = pending.size();
    if (term.may_fail && !conditions_.contains(id)) {
      for (const TermId operand : term.operands()) {
        if ((*terms_)[operand].may_fail && !conditions_.contains(operand))
          pending.push_back(operand);
      }
      if (pending.size() > height) continue;
      TermId all = kNoTerm;
      for (const TermId operand : term.strict_operands()) all = both(all, known_condition(operand));
      all = both(all, own_condition(id));
      conditions_.emplace(id, all);
    }
    pending.pop_back();
  }
  const TermId all = known_condition(root);
  return all == kNoTerm ? terms_->boolean(true) : all;
}

void Definedness::add_obligations(TermId root, std::vector<TermId>& obligations) {
  if (!(*terms_)[root].may_fail) return;
  stack_.assign(1, {root, false});
  while (!stack_.empty()) {
    const auto [id, is_leaving] = stack_.back();
    stack_.pop_back();
    const Term term = (*terms_)[id];
    if (!is_leaving) {
      if (!term.may_fail || !visited_.insert(id).second) continue;
      stack_.emplace_back(id, true);
      const std::span<const TermId> operands = term.strict_operands();
      for (std::size_t i = operands.size(); i-- > 0;) stack_.emplace_back(operands[i], false);
      continue;
    }
    if (short_circuits(term.op)) {
      for (const TermId operand : term.operands().subspan(1)) static_cast<void>(condition(operand));
    }
    const TermId obligation = own_condition(id);
    if (obligation != kNoTerm) obligations.push_back(obligation);
  }
}

}  // namespace shapesat::rules
