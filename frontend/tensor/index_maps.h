// How an element of each operator's result reads its operands: the table's `reads` column.
#pragma once

#include <vector>

#include "frontend/tensor/operators.h"

namespace shapesat::frontend::index_maps {

std::vector<Read> nothing(Arithmetic& math, const Site& site);
/// Each operand.
std::vector<Read> broadcast(Arithmetic& math, const Site& site);
/// The first operand alone.
std::vector<Read> fill(Arithmetic& math, const Site& site);
std::vector<Read> index(Arithmetic& math, const Site& site);
std::vector<Read> reshape(Arithmetic& math, const Site& site);
std::vector<Read> transpose(Arithmetic& math, const Site& site);
std::vector<Read> concatenate(Arithmetic& math, const Site& site);
std::vector<Read> stack(Arithmetic& math, const Site& site);
std::vector<Read> pad(Arithmetic& math, const Site& site);
std::vector<Read> roll(Arithmetic& math, const Site& site);
std::vector<Read> tile(Arithmetic& math, const Site& site);
std::vector<Read> take(Arithmetic& math, const Site& site);
std::vector<Read> reduce(Arithmetic& math, const Site& site);
std::vector<Read> matmul(Arithmetic& math, const Site& site);

}  // namespace shapesat::frontend::index_maps
