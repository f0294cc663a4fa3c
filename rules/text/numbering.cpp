#include "rules/text/numbering.h"

#include <fmt/format.h>

#include <algorithm>

#include "rules/text/formats.h"
#include "rules/text/printer.h"

namespace shapesat::rules {

std::size_t Numbering::operator[](TermId id) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(order_, id) - order_.begin());
}

std::string Numbering::array(std::span<const TermId> ids) const {
  std::string items;
  for (const TermId id : ids) items += fmt::format("{}{}", items.empty() ? "" : ", ", (*this)[id]);
  return '[' + items + ']';
}

std::string Numbering::json_node(TermId id) const {
  const Term& term = terms_[id];
  std::string fields;
  if (term.op == Op::Var) {
    const Variable& variable = terms_.variable_of(id);
    fields =
        fmt::format(R"("name": {}, "sort": "{}")", json_string(variable.name), name(variable.sort));
  } else if (term.op == Op::Bool) {
    fields = fmt::format(R"("value": {})", term.value != 0);
  } else if (term.op == Op::Int) {
    fields = fmt::format(R"("value": {})", term.value);
  } else {
    fields = R"("args": )" + array(term.operands());
  }
  return fmt::format(R"({{"op": "{}", {}}})", symbol(term.op), fields);
}

}  // namespace shapesat::rules
