#include "rules/text/numbering.h"

#include <algorithm>

#include "rules/text/printer.h"

namespace shapesat::rules {

std::size_t Numbering::operator[](TermId id) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(order_, id) - order_.begin());
}

Json Numbering::array(std::span<const TermId> ids) const {
  return json_array(ids, [&](TermId id) { return (*this)[id]; });
}

Json Numbering::nodes() const {
  return json_array(order_, [&](TermId id) -> Json {
    const Term& term = terms_[id];
    const std::string_view op = symbol(term.op);
    if (term.op == Op::Bool) return {{"op", op}, {"value", term.value != 0}};
    if (term.op == Op::Int) return {{"op", op}, {"value", term.value}};
    if (term.op != Op::Var) return {{"op", op}, {"args", array(term.operands())}};
    const Variable& variable = terms_.variable_of(id);
    return {{"op", op}, {"name", variable.name}, {"sort", annotation(variable)}};
  });
}

}  // namespace shapesat::rules
