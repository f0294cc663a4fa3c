#include "rules/extract/writer.h"

#include <algorithm>
#include <utility>

namespace shapesat::rules {
namespace {

/// The operator that names the chain which `op` can be a link of, or `Op::Var`.
Op chain_of(Op op) {
  if (op == Op::Sub) return Op::Add;
  const bool associative = op == Op::Add || op == Op::Mul || op == Op::Min || op == Op::Max ||
                           op == Op::And || op == Op::Or || is_bitwise(op);
  return associative ? op : Op::Var;
}

Op mirrored(Op op) {
  switch (op) {
    case Op::Lt:
      return Op::Gt;
    case Op::Le:
      return Op::Ge;
    case Op::Gt:
      return Op::Lt;
    case Op::Ge:
      return Op::Le;
    default:
      return op;
  }
}

TermId without_minus_sign(Terms& terms, TermId id) {
  const Term term = terms[id];
  if (term.op == Op::Int) return terms.integer(-term.value);
  return terms.apply(Op::Mul, terms.integer(-terms[term.args[0]].value), term.args[1]);
}

}  // namespace

void SelectionWriter::count_uses() {
  for (const ClassId id : circuit_.order()) {
    if (id >= written_.size()) written_.resize((2 * std::size_t{id}) + 1);
    const Choice& choice = circuit_.choice(id);
    Written& own = written_[id] = {.choice = &choice, .ends_chain = chain_of(choice.op) == Op::Var};
    if (choice.reads().empty() && !algebra_.is_literal(choice.node)) {
      own.variable = static_cast<TermId>(algebra_.value(choice.node));
    }
    for (const ClassId read : choice.reads()) {
      Written& operand = written_[read];
      ++operand.uses;
      operand.ends_chain |= chain_of(operand.choice->op) != chain_of(choice.op);
      own.variable = std::min(own.variable, operand.variable);
    }
  }
  for (const ClassId root : circuit_.roots()) {
    written_[root].ends_chain = true;
    ++written_[root].uses;
  }
}

void SelectionWriter::write(Derivation* derivation, std::span<TermId> results) {
  count_uses();
  for (const ClassId id : circuit_.order()) {
    const Choice& choice = *written_[id].choice;
    TermId term = kNoTerm;
    if (is_inner(id)) {
      if (derivation == nullptr) continue;
      term = write_as_chosen(choice);
    } else if (chain_of(choice.op) != Op::Var) {
      term = write_chain(id);
    } else {
      term = is_comparison(choice.op) ? write_comparison(choice) : write_as_chosen(choice);
    }
    written_[id].term = term;
    if (derivation != nullptr && choice.op != Op::Var) record(choice, term, *derivation);
  }
  std::ranges::transform(circuit_.roots(), results.begin(),
                         [&](ClassId root) { return written_[root].term; });
}

TermId SelectionWriter::write_as_chosen(const Choice& choice) {
  if (choice.is_alias()) return written_[choice.operands[0]].term;
  if (choice.op == Op::Var) return write_atom(algebra_, choice.node);
  std::array<TermId, 3> args{kNoTerm, kNoTerm, kNoTerm};
  for (std::size_t i = 0; i < arity(choice.op); ++i) args[i] = written_[choice.operands[i]].term;
  return algebra_.terms().apply(choice.op, args[0], args[1], args[2]);
}

/// A literal goes on the right. Otherwise the smaller side goes on the left.
TermId SelectionWriter::write_comparison(const Choice& choice) {
  const Written& left = written_[choice.operands[0]];
  const Written& right = written_[choice.operands[1]];
  const bool by_variable =
      left.variable == kNoTerm || right.variable == kNoTerm || mirrored(choice.op) == choice.op;
  const bool turned =
      by_variable ? left.variable > right.variable : choice.op == Op::Gt || choice.op == Op::Ge;
  if (!turned) return write_as_chosen(choice);
  return algebra_.terms().apply(mirrored(choice.op), right.term, left.term);
}

/// Whether it is a negative literal, or a multiple by one that nothing else reads.
bool SelectionWriter::has_minus_sign(ClassId id) const {
  const Terms& terms = algebra_.terms();
  const Term* term = &terms[written_[id].term];
  if (term->op == Op::Mul && written_[id].choice->op == Op::Mul && written_[id].uses == 1) {
    term = &terms[term->args[0]];
  }
  return term->op == Op::Int && term->value < 0 && term->value != kInt64Min;
}

std::uint64_t SelectionWriter::rank_of(Op op, const Link& link) const {
  const Written& operand = written_[link.id];
  const bool literal = operand.variable == kNoTerm;
  std::uint64_t group = literal ? 2 : 1;
  std::uint64_t place = operand.variable;
  if (op == Op::And || op == Op::Or) {
    group = algebra_.terms()[operand.term].may_fail ? 1 : 0;
    place = 0;
  } else if (op == Op::Mul) {
    group = literal ? 0 : 1;
  } else if (op == Op::Add && !literal) {
    group = link.subtracted != has_minus_sign(link.id) ? 1 : 0;
  }
  constexpr unsigned kGroupShift = 62;
  constexpr unsigned kPlaceShift = 30;
  return (group << kGroupShift) | (place << kPlaceShift) | links_.size();
}

void SelectionWriter::collect_links(ClassId id) {
  const Op op = chain_of(written_[id].choice->op);
  links_.clear();
  stack_.assign(1, {.id = id});
  while (!stack_.empty()) {
    Link link = stack_.back();
    stack_.pop_back();
    if (link.id == id || is_inner(link.id)) {
      const Choice& choice = *written_[link.id].choice;
      stack_.push_back({choice.operands[1], link.subtracted != (choice.op == Op::Sub)});
      stack_.push_back({choice.operands[0], link.subtracted});
    } else {
      link.rank = rank_of(op, link);
      links_.push_back(link);
    }
  }
  std::ranges::sort(links_, {}, &Link::rank);
  auto first = std::ranges::find_if(links_, [&](const Link& link) {
    return link.subtracted == (op == Op::Add && has_minus_sign(link.id));
  });
  if (first == links_.end()) first = std::ranges::find(links_, false, &Link::subtracted);
  std::rotate(links_.begin(), first, first + 1);
}

TermId SelectionWriter::write_chain(ClassId id) {
  collect_links(id);
  Terms& terms = algebra_.terms();
  const Op op = chain_of(written_[id].choice->op);
  TermId total = written_[links_[0].id].term;
  if (links_[0].subtracted) total = without_minus_sign(terms, total);
  for (const Link& link : std::span(links_).subspan(1)) {
    TermId operand = written_[link.id].term;
    bool subtracted = link.subtracted;
    if (op == Op::Add && has_minus_sign(link.id)) {
      operand = without_minus_sign(terms, operand);
      subtracted = !subtracted;
    }
    total = terms.apply(subtracted ? Op::Sub : op, total, operand);
  }
  return total;
}

void SelectionWriter::record(const Choice& choice, TermId written, Derivation& derivation) {
  const auto add_step = [&](TermId before, TermId after) {
    if (before != after) derivation.push_back({.before = before, .after = after});
  };
  add_step(write_as_chosen(choice), written);
  if (choice.node == kNoId) return;
  std::array<TermId, 3> args{kNoTerm, kNoTerm, kNoTerm};
  for (std::size_t i = 0; i < arity(choice.op); ++i) {
    args[i] = plain_.write(choice.operand_nodes[i]);
  }
  const TermId spelled = algebra_.terms().apply(choice.op, args[0], args[1], args[2]);
  add_step(spelled, plain_.write(choice.node));
}

TermId write_atom(const Algebra& algebra, Id node) {
  const std::int64_t value = algebra.value(node);
  if (algebra.kind(node) == Kind::Leaf) return static_cast<TermId>(value);
  return algebra.kind(node) == Kind::Int ? algebra.terms().integer(value)
                                         : algebra.terms().boolean(value != 0);
}

}  // namespace shapesat::rules
