#include "rules/spell/choices.h"

#include <algorithm>

namespace shapesat::rules {
namespace {

bool commutes(Op op) {
  return op == Op::Add || op == Op::Mul || op == Op::Min || op == Op::Max || op == Op::Eq ||
         op == Op::Ne;
}

bool same(const Choice& a, const Choice& b) {
  if (a.op != b.op || a.operands[2] != b.operands[2]) return false;
  if (a.operands[0] == b.operands[0]) return a.operands[1] == b.operands[1];
  return a.operands[0] == b.operands[1] && a.operands[1] == b.operands[0] && commutes(a.op);
}

}  // namespace

Id free_member(const Algebra& algebra, Id root) {
  Id leaf = kNoId;
  Id member = root;
  do {
    if (algebra.is_literal(member)) return member;
    const bool usable = member == root || !algebra.graph().retired(member);
    if (leaf == kNoId && algebra.kind(member) == Kind::Leaf && usable &&
        algebra.terms()[static_cast<TermId>(algebra.value(member))].op == Op::Var) {
      leaf = member;
    }
    member = algebra.graph().next_member(member);
  } while (member != root);
  return leaf;
}

void Choices::clear() {
  for (const Class& each : classes_) {
    if (each.root != kNoId) class_of_root_[each.root] = kNoId;
  }
  problem_.clear();
  classes_.clear();
  choices_.clear();
  wanted_.clear();
  served_ = 0;
}

ClassId Choices::add_class(Id root) {
  classes_.push_back({.root = root, .stage = root == kNoId ? Stage::Widened : Stage::Seen});
  return problem_.add_class();
}

ClassId Choices::class_of(Id node) {
  const Id root = algebra_.find(node);
  if (root >= class_of_root_.size()) class_of_root_.resize((2 * std::size_t{root}) + 1, kNoId);
  if (class_of_root_[root] != kNoId) return class_of_root_[root];
  const ClassId id = class_of_root_[root] = add_class(root);
  if (const Id member = free_member(algebra_, root); member != kNoId) {
    choices_.push_back({.node = member});
    const ChoiceId only = problem_.add_choice(id, 0);
    classes_[id] = {root, only, only, Stage::Widened, true};
  }
  return id;
}

ClassId Choices::want(Id node) {
  const ClassId id = class_of(node);
  want_class(id);
  return id;
}

void Choices::want_class(ClassId id) {
  if (classes_[id].stage != Stage::Seen) return;
  classes_[id].stage = Stage::Wanted;
  wanted_.push_back(id);
}

ClassId Choices::next_wanted() { return served_ < wanted_.size() ? wanted_[served_++] : kNoId; }

ChoiceId Choices::add(ClassId owner, const Choice& choice) {
  const std::span<const ClassId> operands(choice.operands.data(), arity(choice.op));
  if (std::ranges::find(operands, owner) != operands.end()) return kNoChoice;
  ChoiceId twin = kNoChoice;
  problem_.each_choice(owner, [&](ChoiceId other) {
    if (same(choices_[other], choice)) twin = other;
  });
  if (twin != kNoChoice) return twin;
  choices_.push_back(choice);
  egraph::Cost cost = 1;
  if (operands.empty()) {
    const auto term = static_cast<TermId>(algebra_.value(choice.node));
    cost = static_cast<egraph::Cost>(algebra_.terms().size({&term, 1}));
  }
  return problem_.add_choice(owner, cost, operands);
}

void Choices::offer(Id node, Op op, Id a, Id b, Id c) {
  const ClassId owner = want(node);
  if (classes_[owner].is_free) return;
  Choice choice{.op = op, .node = node, .operand_nodes = {a, b, c}};
  for (std::size_t i = 0; i < arity(op); ++i) choice.operands[i] = want(choice.operand_nodes[i]);
  const ChoiceId id = add(owner, choice);
  if (classes_[owner].first == kNoChoice) classes_[owner].first = id;
}

ClassId Choices::source_class(const SourceMap& source, TermId term) {
  if (source.classes[term] != kNoId) return class_of(source.classes[term]);
  const Term& plain = algebra_.terms()[term];
  if (plain.op == Op::Int) return class_of(algebra_.integer(plain.value));
  if (plain.op == Op::Bool) return class_of(algebra_.boolean(plain.value != 0));
  return plain.op == Op::Var ? class_of(algebra_.leaf(term)) : add_class(kNoId);
}

std::size_t Choices::offer_source(const SourceMap& source) {
  const Terms& terms = algebra_.terms();
  if (class_of_term_.size() < terms.count()) class_of_term_.resize(terms.count());
  std::size_t operators = 0;
  for (const TermId term : source.order) {
    const ClassId owner = class_of_term_[term] = source_class(source, term);
    const Term& plain = terms[term];
    if (arity(plain.op) == 0) continue;
    ++operators;
    if (classes_[owner].is_free) continue;
    Choice choice{.op = plain.op};
    for (std::size_t i = 0; i < arity(plain.op); ++i) {
      choice.operands[i] = class_of_term_[plain.args[i]];
    }
    const ChoiceId id = add(owner, choice);
    if (classes_[owner].original == kNoChoice) classes_[owner].original = id;
  }
  return operators;
}

}  // namespace shapesat::rules
