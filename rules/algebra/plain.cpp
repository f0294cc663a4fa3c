#include "rules/algebra/plain.h"

#include <algorithm>
#include <array>

namespace shapesat::rules {

Id normal_form(Algebra& algebra, TermId term) {
  const Terms& terms = algebra.terms();
  const std::vector<TermId> order = terms.reached({&term, 1});
  std::vector<Id> forms;
  for (const TermId id : order) {
    const Term& plain = terms[id];
    std::array<Id, 3> args{kNoId, kNoId, kNoId};
    std::ranges::transform(plain.operands(), args.begin(), [&](TermId operand) {
      return forms[static_cast<std::size_t>(std::ranges::lower_bound(order, operand) -
                                            order.begin())];
    });
    if (plain.op == Op::Int) {
      forms.push_back(algebra.integer(plain.value));
    } else if (plain.op == Op::Bool) {
      forms.push_back(algebra.boolean(plain.value != 0));
    } else if (plain.op == Op::Var) {
      forms.push_back(algebra.leaf(id));
    } else {
      forms.push_back(algebra.apply(plain.op, args[0], args[1], args[2]));
    }
  }
  return forms.back();
}

TermId PlainWriter::write(Id id) {
  algebra_.post_order(
      id, [&](Id node) { return written_[node] != kNoTerm; },
      [&](Id node) { written_.set(node, write_node(node, algebra_.children(node))); });
  return written_[id];
}

TermId PlainWriter::write_over(Id id, std::span<const Id> children) {
  for (const Id child : children) static_cast<void>(write(child));
  return write_node(id, children);
}

TermId PlainWriter::fold(Op op, std::span<const Id> operands) {
  TermId total = written_[operands[0]];
  for (const Id operand : operands.subspan(1)) {
    total = algebra_.terms().apply(op, total, written_[operand]);
  }
  return total;
}

TermId PlainWriter::extend(TermId total, std::int64_t weight, TermId term) {
  Terms& terms = algebra_.terms();
  const bool subtracts = total != kNoTerm && weight < 0 && weight != kInt64Min;
  if (subtracts) weight = -weight;
  if (term == kNoTerm) {
    term = terms.integer(weight);
  } else if (weight == -1) {
    term = terms.apply(Op::Neg, term);
  } else if (weight != 1) {
    term = terms.apply(Op::Mul, terms.integer(weight), term);
  }
  return total == kNoTerm ? term : terms.apply(subtracts ? Op::Sub : Op::Add, total, term);
}

TermId PlainWriter::write_sum(Id id, std::span<const Id> summands) {
  const std::span<const std::int64_t> weights = algebra_.weights(id);
  TermId total = kNoTerm;
  for (const bool positive : {true, false}) {
    for (std::size_t i = 0; i < summands.size(); ++i) {
      if ((weights[i] > 0) == positive) total = extend(total, weights[i], written_[summands[i]]);
    }
  }
  return algebra_.value(id) == 0 ? total : extend(total, algebra_.value(id), kNoTerm);
}

TermId PlainWriter::write_node(Id id, std::span<const Id> children) {
  Terms& terms = algebra_.terms();
  switch (algebra_.kind(id)) {
    case Kind::Int:
      return terms.integer(algebra_.value(id));
    case Kind::Bool:
      return terms.boolean(algebra_.value(id) != 0);
    case Kind::Leaf:
      return static_cast<TermId>(algebra_.value(id));
    case Kind::Sum:
      return write_sum(id, children);
    case Kind::Product:
      return fold(Op::Mul, children);
    case Kind::Div:
      return fold(Op::Div, children);
    case Kind::Mod:
      return fold(Op::Mod, children);
    case Kind::Min:
      return fold(Op::Min, children);
    case Kind::Max:
      return fold(Op::Max, children);
    case Kind::Table:
      return fold(operator_of(algebra_.head(id)), children);
    case Kind::If:
      return terms.apply(Op::If, written_[children[0]], written_[children[1]],
                         written_[children[2]]);
    case Kind::NonNegative:
      return terms.apply(Op::Ge, written_[children[0]], terms.integer(0));
    case Kind::Zero:
      return terms.apply(Op::Eq, written_[children[0]], terms.integer(0));
    case Kind::Not:
      return terms.apply(Op::Not, written_[children[0]]);
    case Kind::And:
      return fold(Op::And, children);
    case Kind::Or:
      return fold(Op::Or, children);
  }
  return kNoTerm;
}

}  // namespace shapesat::rules
