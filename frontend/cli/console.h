// What the commands and the REPL print. Results go to standard output and all else to standard
// error, in colour on a terminal only.
#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "shapesat/shapesat.h"

namespace shapesat::cli {

/// Each adds a line end unless the text has one, and prints nothing for an empty text.
/// `print_result` throws `Error` if standard output takes no more.
void print_result(std::string_view text);
void print_report(std::string_view text);
void print_note(std::string_view text);
void print_error(std::string_view text);

/// Its message, in the user's words if memory ran out or a stream failed.
[[nodiscard]] std::string describe(const std::exception& error);
/// `true`, `unknown`, or `false` and a line with the counterexample.
[[nodiscard]] std::string describe(const Proof& proof);
/// A line for each, such as `[0, inf]`.
[[nodiscard]] std::string describe(const std::vector<Bounds>& bounds);
[[nodiscard]] std::string describe(const std::vector<SymbolicBounds>& bounds);

/// Prints the verdict, and if it `suggests`, the facts that would make the claim true.
Verdict print_proof(Simplifier& simplifier, const Program& program, const Claim& claim,
                    bool suggests);

/// Says so if the search was cut short.
void note_stop(const Result& result, Effort effort);
/// Throws `Error` if Z3 refutes a step.
[[nodiscard]] Verification verify(const Result& result, const Options& options);

}  // namespace shapesat::cli
