// A program's graph for the eye, for Graphviz and for other programs. Each text ends with a line
// end, and its length is linear in the graph's size. docs/commands.md describes them.
#pragma once

#include <string>

#include "rules/term/scalar_program.h"

namespace shapesat::rules {

[[nodiscard]] std::string to_tree(const Terms& terms, const ScalarProgram& program);
[[nodiscard]] std::string to_dot(const Terms& terms, const ScalarProgram& program);
[[nodiscard]] std::string to_json(const Terms& terms, const ScalarProgram& program);

}  // namespace shapesat::rules
