// Compiled e-matching: a pattern becomes a list of instructions, run with backtracking.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace shapesat::egraph {

using Register = std::uint8_t;

/// Looks at register `input` in the way that `view` names, and puts the parts that it finds in
/// the registers from `output` on. It can succeed several times, once, or not at all.
///
/// The language defines the views. The plainest takes apart each member with a given symbol;
/// others compare two registers, or pick one operand of an unordered node and leave the rest.
struct Instruction {
  std::uint8_t view = 0;
  Register input = 0;
  Register output = 0;
  std::int64_t argument = 0;
};

/// Register 0 holds what is being matched.
using MatchProgram = std::vector<Instruction>;

/// Calls `found()` at each match until it returns true, and returns whether it did.
///
/// `views.each(instruction, next)` owns the registers. It calls `next()` once for each way in
/// which the instruction succeeds, and returns true as soon as `next` does.
template <class Views, class Found>
bool run_matches(std::span<const Instruction> program, Views& views, Found& found) {
  if (program.empty()) return found();
  return views.each(program.front(), [&] { return run_matches(program.subspan(1), views, found); });
}

}  // namespace shapesat::egraph
