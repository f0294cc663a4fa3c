// One tensor operator as Python text.
#pragma once

#include <functional>

#include "frontend/tensor/program.h"
#include "rules/text/printer.h"

namespace shapesat::frontend {

struct Spellers {
  std::function<rules::Printed(NodeId)> node;
  std::function<rules::Printed(TermId)> term;
};

/// `node` is not an input or the target of a transfer.
[[nodiscard]] rules::Printed spell(const Program& program, const Node& node,
                                   const Spellers& spellers);

}  // namespace shapesat::frontend
