#include "rules/term/gpu_cost.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <utility>

namespace shapesat::rules {
namespace {

constexpr int kLoad = 4;
/// A quotient, by the kind of its divisor. A compiler does not know the dividend's sign.
constexpr int kByPowerOfTwo = 3;
constexpr int kByLiteral = 3;
constexpr int kByVariable = 24;
/// What a second division by the same variable saves.
constexpr int kReciprocal = 10;
/// Turning a truncated result into a floored one.
constexpr int kFlooring = 4;

int quotient_instructions(const DivisionForm& form) {
  if (!form.literal_divisor) return kByVariable;
  return is_power_of_two(*form.literal_divisor) ? kByPowerOfTwo : kByLiteral;
}

bool is_additive(Op op) { return op == Op::Add || op == Op::Sub; }

}  // namespace

int division_instructions(Op op, const DivisionForm& form) {
  if (form.is_shift) return 1;
  const bool wants_remainder = op == Op::Mod || op == Op::TruncMod;
  if (form.is_prepared) return wants_remainder ? 1 : kByLiteral + (form.rounds_alike ? 0 : 1);
  return quotient_instructions(form) + (wants_remainder ? 1 : 0) +
         (is_division(op) && !form.rounds_alike ? kFlooring : 0);
}

int instructions_of(Op op) { return op == Op::Call ? kLoad : static_cast<int>(arity(op) > 0); }

std::int64_t gpu_instructions(const Terms& terms, std::span<const TermId> roots,
                              const std::function<DivisionForm(TermId)>& form_of) {
  const std::vector<TermId> order = terms.reached(roots);
  boost::unordered_flat_map<TermId, int> uses;
  for (const TermId root : roots) ++uses[root];
  for (const TermId id : order) {
    for (const TermId operand : terms[id].operands()) ++uses[operand];
  }
  boost::unordered_flat_set<std::pair<TermId, TermId>> quotients;
  boost::unordered_flat_set<TermId> reciprocals;
  // The instructions that do two operators already, and so cannot go into a third.
  boost::unordered_flat_set<TermId> fused;
  std::int64_t total = 0;
  for (const TermId id : order) {
    const Term& term = terms[id];
    if (about(term.op).fails == Fails::AtZero) {
      const DivisionForm form = form_of(id);
      total += division_instructions(term.op, form);
      if (form.is_shift || form.is_prepared) continue;
      if (!quotients.emplace(term.args[0], term.args[1]).second) {
        total -= quotient_instructions(form);
      } else if (!form.literal_divisor && !reciprocals.insert(term.args[1]).second) {
        total -= kReciprocal;
      }
      continue;
    }
    const auto goes_into_it = [&](TermId operand) {
      const Op op = terms[operand].op;
      if (uses[operand] > 1 || fused.contains(operand)) return false;
      if (is_bitwise(term.op)) return is_bitwise(op);
      return is_additive(term.op) && (is_additive(op) || op == Op::Mul || op == Op::Neg);
    };
    if (std::ranges::any_of(term.operands(), goes_into_it)) {
      fused.insert(id);
    } else {
      total += instructions_of(term.op);
    }
  }
  return total;
}

}  // namespace shapesat::rules
