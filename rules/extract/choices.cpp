#include "rules/extract/choices.h"

#include <utility>

#include "rules/limits.h"

namespace shapesat::rules {
namespace {

bool commutes(Op op) {
  return op == Op::Add || op == Op::Mul || op == Op::Min || op == Op::Max || op == Op::Eq ||
         op == Op::Ne || is_bitwise(op);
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

void Choices::clear(const Prices* prices) {
  prices_ = prices;
  for (const Class& each : classes_) {
    if (each.root != kNoId) class_of_root_[each.root] = kNoId;
  }
  classes_.clear();
  choices_.clear();
  decomposing_ = kNoId;
}

ClassId Choices::add_class_of(Id root) {
  if (root >= class_of_root_.size()) class_of_root_.resize((2 * std::size_t{root}) + 1, kNoId);
  const ClassId id = class_of_root_[root] = class_count();
  const Id member = free_member(algebra_, root);
  if (member == kNoId) {
    classes_.push_back({.root = root});
  } else {
    classes_.push_back(
        {root, choice_count(), choice_count(), choice_count(), Stage::Widened, true});
    choices_.push_back({.node = member});
  }
  return id;
}

bool Choices::has(ClassId owner, Op op, ClassId a, ClassId b) const {
  const Choice wanted{.op = op, .operands = {a, b, kNoId}};
  for (ChoiceId at = classes_[owner].oldest; at != kNoChoice; at = choices_[at].next) {
    if (same(choices_[at], wanted)) return true;
  }
  return false;
}

ChoiceId Choices::add(ClassId owner, const Choice& choice) {
  const auto [a, b, c] = choice.operands;
  if (classes_[owner].is_free || a == owner || b == owner || c == owner) return kNoChoice;
  ChoiceId* link = &classes_[owner].oldest;
  for (int seen = 0; *link != kNoChoice && seen < kMostChoicesCompared; ++seen) {
    if (same(choices_[*link], choice)) return *link;
    link = &choices_[*link].next;
  }
  const ChoiceId next = std::exchange(*link, choice_count());
  choices_.push_back(choice);
  choices_.back().next = next;
  return choice_count() - 1;
}

ChoiceId Choices::offer(Id node, Op op, Id a, Id b, Id c) {
  if (op == Op::Mul && algebra_.is_power(a)) std::swap(a, b);
  if ((op == Op::Mul || op == Op::Div) && algebra_.is_power(b)) {
    offer_as_given(node, op == Op::Mul ? Op::ShiftLeft : Op::ShiftRight, a, algebra_.children(b)[1],
                   kNoId);
  }
  return offer_as_given(node, op, a, b, c);
}

ChoiceId Choices::offer_as_given(Id node, Op op, Id a, Id b, Id c) {
  const ClassId owner = class_of(node);
  Choice choice{.op = op,
                .operand_count = static_cast<std::uint8_t>(arity(op)),
                .cost = 1,
                .node = node,
                .operand_nodes = {a, b, c}};
  for (std::size_t i = 0; i < choice.operand_count; ++i) {
    choice.operands[i] = class_of(choice.operand_nodes[i]);
  }
  if (op == Op::Var) {
    const auto term = static_cast<TermId>(algebra_.value(node));
    choice.cost = static_cast<int>(size_up_to(algebra_.terms(), term, kDearestLeaf));
  } else if (prices_ != nullptr) {
    choice.cost = (*prices_)(op, a, b);
  }
  const ChoiceId id = add(owner, choice);
  if (owner == decomposing_ && classes_[owner].natural == kNoChoice) classes_[owner].natural = id;
  return id;
}

void Choices::equate(Id a, Id b) {
  const ClassId first = class_of(a);
  const ClassId second = class_of(b);
  add(first, {.operand_count = 1, .operands = {second, kNoId, kNoId}});
  add(second, {.operand_count = 1, .operands = {first, kNoId, kNoId}});
}

ClassId Choices::source_class(const SourceMap& source, TermId term) {
  if (source.classes[term] != kNoId) return class_of(source.classes[term]);
  const Term& plain = algebra_.terms()[term];
  if (plain.op == Op::Int) return class_of(algebra_.integer(plain.value));
  if (plain.op == Op::Bool) return class_of(algebra_.boolean(plain.value != 0));
  if (plain.op == Op::Var) return class_of(algebra_.leaf(term));
  classes_.push_back({.stage = Stage::Widened});
  return class_count() - 1;
}

void Choices::offer_source(const SourceMap& source) {
  const Terms& terms = algebra_.terms();
  if (class_of_term_.size() < terms.count()) class_of_term_.resize(terms.count());
  for (const TermId term : source.order) {
    const ClassId owner = class_of_term_[term] = source_class(source, term);
    const Term& plain = terms[term];
    Choice choice{
        .op = plain.op, .operand_count = static_cast<std::uint8_t>(arity(plain.op)), .cost = 1};
    if (choice.operand_count == 0) continue;
    for (std::size_t i = 0; i < choice.operand_count; ++i) {
      choice.operands[i] = class_of_term_[plain.args[i]];
    }
    if (prices_ != nullptr) {
      const Id last = classes_[choice.reads().back()].root;
      choice.cost = (*prices_)(plain.op, classes_[choice.operands[0]].root, last);
    }
    const ChoiceId id = add(owner, choice);
    if (classes_[owner].original == kNoChoice) classes_[owner].original = id;
  }
}

}  // namespace shapesat::rules
