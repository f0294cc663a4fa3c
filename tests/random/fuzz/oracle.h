// What the fuzzers hold a result to, besides not crashing.
#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <random>
#include <string>
#include <string_view>

#include "frontend/api/access.h"
#include "rules/term/evaluate.h"

namespace shapesat::fuzz {

/// Ends the process, which libFuzzer reports as a finding.
inline void expect(bool holds, std::string_view claim, const std::string& detail) {
  if (holds) return;
  std::fprintf(stderr, "not so: %s\n%s\n", std::string(claim).c_str(), detail.c_str());
  std::abort();
}

inline void expect_a_place(const Error& error) {
  if (error.message().find(": not a text file") != std::string::npos) return;
  expect(error.place().line > 0 && error.place().column > 0, "an error has its place",
         error.what());
}

/// Gives a name the same value in every program.
class Inputs {
 public:
  explicit Inputs(unsigned seed) : random_(seed) {}

  rules::Outcome run(const frontend::Program& program) {
    rules::Point point;
    for (const rules::Variable& variable : program.terms.variables()) {
      const auto [entry, is_new] = values_.try_emplace(variable.name);
      if (is_new) entry->second = draw(variable.sort);
      point.push_back(entry->second);
    }
    return rules::run(program.terms, scalar_program(program), point);
  }

 private:
  std::int64_t draw(rules::Sort sort) {
    constexpr std::array<std::int64_t, 4> kCounts{2, 4, 12, 2000};
    const std::int64_t count = sort == rules::Sort::Bool ? 2 : kCounts[random_() % kCounts.size()];
    const std::int64_t value = static_cast<std::int64_t>(random_()) % count;
    return sort == rules::Sort::Int && random_() % 3 == 0 ? -value : value;
  }

  std::minstd_rand random_;
  std::map<std::string, std::int64_t> values_;
};

/// The two give the same values and reject the same inputs, at some points. Programs that take
/// tensors are passed over, as ranks and dtypes are not free to choose.
inline void expect_same_meaning(const Program& input, const Program& result) {
  using Kind = rules::Outcome::Kind;
  const frontend::Program& before = api::Access::of(input).program;
  const frontend::Program& after = api::Access::of(result).program;
  if (!is_scalar(before) || !is_scalar(after) || !before.probes.empty()) return;
  for (unsigned seed = 1; seed <= 8; ++seed) {
    Inputs inputs(seed * 7919);
    const rules::Outcome wanted = inputs.run(before);
    const rules::Outcome got = inputs.run(after);
    if (wanted.kind == Kind::AssumptionBroken || wanted.kind == Kind::TooLarge) continue;
    const bool is_same = (wanted.kind == Kind::Accepted) == (got.kind == Kind::Accepted) &&
                         wanted.outputs == got.outputs;
    if (!is_same && got.kind != Kind::TooLarge) {
      expect(false, "a result means what its input does", result.text());
    }
  }
}

/// Simplifies `program`, and holds the result and its text to the promise.
inline Program simplify_and_check(Simplifier& simplifier, const Program& program) {
  const Program result = simplifier.simplify(program).program();
  expect_same_meaning(program, result);
  const std::string text = result.text(Format::Whole);
  try {
    expect_same_meaning(program, simplifier.parse(text));
  } catch (const Error& error) {
    expect(false, "a result reads back", text + "\n" + error.what());
  }
  return result;
}

}  // namespace shapesat::fuzz
