// Any bytes are a program, or get an error with its place. An input is a `.shape` file; its length
// chooses the effort and what is printed.
#include "tests/random/fuzz/oracle.h"

namespace shapesat::fuzz {
namespace {

void try_program(const std::string& text) {
  constexpr std::array kEfforts{Effort::Fast, Effort::None, Effort::Fast, Effort::Default};
  constexpr std::array kFormats{Format::Typed, Format::Tree, Format::Dot, Format::Json,
                                Format::Smt2};
  static Simplifier simplifier;
  simplifier.set_options({.effort = kEfforts[text.size() % kEfforts.size()]});
  const Program program = simplifier.parse(text);
  const Program result = simplify_and_check(simplifier, program);
  static_cast<void>(result.text(kFormats[text.size() % kFormats.size()]));
}

}  // namespace
}  // namespace shapesat::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    shapesat::fuzz::try_program({data, size});
  } catch (const shapesat::Error& error) {
    shapesat::fuzz::expect_a_place(error);
  }
  return 0;
}
