#include "rules/term/claims.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

namespace shapesat::rules {
namespace {

/// `kNoTerm` stands for true.
TermId both(Terms& terms, TermId a, TermId b) {
  if (a == kNoTerm || a == b) return b;
  return b == kNoTerm ? a : terms.apply(Op::And, a, b);
}

/// Whether `operand` is the power of two that a shift or a mask of the highest bits is read as.
bool is_read_from_bits(const Terms& terms, const Term& user, TermId operand, Wide limit) {
  return (user.op == Op::Mul || is_division(user.op)) && operand == user.args[1] &&
         terms[operand].op == Op::Int && terms[operand].value == limit;
}

}  // namespace

TermId fits_claim(Terms& terms, std::span<const TermId> outputs, int bits) {
  const Wide limit = power_of_two<Wide>(bits - 1);
  const TermId least = terms.integer(static_cast<std::int64_t>(-limit));
  const TermId greatest = terms.integer(static_cast<std::int64_t>(limit - 1));
  boost::unordered_flat_map<TermId, TermId> claims;
  for (const TermId id : terms.reached(outputs)) {
    const Term term = terms[id];
    TermId claim = kNoTerm;
    for (const TermId operand : term.strict_operands()) {
      if (!is_read_from_bits(terms, term, operand, limit))
        claim = both(terms, claim, claims[operand]);
    }
    if (short_circuits(term.op)) {
      const TermId if_true = term.op == Op::Or ? kNoTerm : claims[term.args[1]];
      const TermId if_false = term.op == Op::And ? kNoTerm : claims[term.operands().back()];
      const TermId test = term.args[0];
      if (if_true != kNoTerm)
        claim = both(terms, claim, terms.apply(Op::Or, terms.apply(Op::Not, test), if_true));
      if (if_false != kNoTerm) claim = both(terms, claim, terms.apply(Op::Or, test, if_false));
    } else if (!term.is_bool && term.op != Op::Partial && !terms.is_function(id) &&
               (term.op != Op::Int || term.value < -limit || term.value >= limit)) {
      claim = both(terms, claim, terms.apply(Op::Ge, id, least));
      claim = both(terms, claim, terms.apply(Op::Le, id, greatest));
    }
    // A machine of that width takes no greater count.
    if (is_shift(term.op) && bits < kMostBits)
      claim = both(terms, claim, terms.apply(Op::Lt, term.args[1], terms.integer(bits)));
    claims[id] = claim;
  }
  TermId all = kNoTerm;
  for (const TermId output : outputs) all = both(terms, all, claims[output]);
  return all == kNoTerm ? terms.boolean(true) : all;
}

ScalarProgram injectivity_claim(Terms& terms, const ScalarProgram& program,
                                std::span<const TermId> over) {
  boost::unordered_flat_map<TermId, TermId> twins;
  TermId same_point = kNoTerm;
  for (const TermId id : over) {
    const Variable variable = terms.variable_of(id);
    twins[id] = terms.variable(variable.name + '\'', variable.sort);
    same_point = both(terms, same_point, terms.apply(Op::Eq, id, twins[id]));
  }
  std::vector<TermId> copies = roots_of(program);
  transform(terms, copies,
            [&](TermId id, TermId rebuilt) { return twins.contains(id) ? twins[id] : rebuilt; });

  ScalarProgram claim{program.checks, {}};
  auto copy = copies.begin();
  for (Check check : program.checks) {
    if (std::exchange(check.term, *copy) != *copy) claim.checks.push_back(std::move(check));
    ++copy;
  }
  TermId same_outputs = kNoTerm;
  for (const TermId output : program.outputs) {
    same_outputs = both(terms, same_outputs, terms.apply(Op::Eq, output, *copy++));
  }
  const auto or_true = [&](TermId id) { return id == kNoTerm ? terms.boolean(true) : id; };
  const TermId differ = terms.apply(Op::Not, or_true(same_outputs));
  claim.outputs.push_back(terms.apply(Op::Or, differ, or_true(same_point)));
  return claim;
}

}  // namespace shapesat::rules
