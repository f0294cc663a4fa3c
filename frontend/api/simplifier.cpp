#include <algorithm>
#include <limits>

#include "frontend/api/access.h"
#include "frontend/passes/optimize.h"
#include "rules/limits.h"
#include "rules/load/loader.h"
#include "rules/term/evaluate.h"

namespace shapesat {
namespace {

using api::Access;
using api::guarded;
using Clock = std::chrono::steady_clock;

static_assert(static_cast<int>(Effort::Max) == static_cast<int>(rules::Effort::Max));
static_assert(static_cast<int>(Prover::Z3) == static_cast<int>(rules::ProverChoice::Z3));
static_assert(static_cast<int>(Cost::Gpu) == static_cast<int>(rules::Cost::Gpu));
static_assert(static_cast<int>(Trust::Trusted) == static_cast<int>(rules::Trust::Trusted));
static_assert(static_cast<int>(Verdict::False) == static_cast<int>(rules::Verdict::Fails));

rules::Options to_internal(const Options& options) {
  return {.effort = static_cast<rules::Effort>(options.effort),
          .prover = static_cast<rules::ProverChoice>(options.prover),
          .cost = static_cast<rules::Cost>(options.cost),
          .timeout = options.timeout,
          .interrupt = options.interrupt,
          .explain = options.explain,
          .statistics = options.statistics,
          .keep_egraph = options.keep_egraph};
}

Rules share(rules::RuleSet set) {
  return Access::make<Rules>(std::make_shared<const rules::RuleSet>(std::move(set)));
}

}  // namespace

Bounds api::to_public(const rules::Interval& range) {
  const auto narrow = [](rules::Wide end) {
    return static_cast<std::int64_t>(
        std::clamp<rules::Wide>(end, rules::kInt64Min, rules::kInt64Max));
  };
  Bounds bounds;
  if (range.low >= rules::kInt64Min) bounds.low = narrow(range.low);
  if (range.high <= rules::kInt64Max) bounds.high = narrow(range.high);
  return bounds;
}

egraph::Budget api::backstops(const Options& options) {
  return egraph::Budget(std::numeric_limits<std::int64_t>::max(),
                        rules::deadline_after(options.timeout), options.interrupt);
}

Proof api::to_public(const rules::Decision& decision, const rules::Terms& terms,
                     std::span<const rules::TermId> roots) {
  Proof proof{static_cast<Verdict>(decision.verdict)};
  if (proof.verdict == Verdict::False)
    proof.counterexample = named_values(terms, roots, decision.counterexample, decision.calls);
  return proof;
}

rules::Error api::no_outputs(const frontend::Program& program) {
  return {{program.source, program.source->text.size()}, "expected an expression or `return`"};
}

Program api::parse(Simplifier& simplifier, const Source& source, frontend::ReadOptions options) {
  options.definitions = Access::of(simplifier).set;
  return guarded([&] {
    frontend::Program read =
        read_program(decode(source), Access::of(simplifier).simplifier, options);
    return Access::make<Program>(std::move(read), std::move(options));
  });
}

Rules Rules::standard() {
  return guarded([] { return share(rules::load_standard_rules()); });
}

Rules Rules::standard_definitions() {
  return guarded([] { return share(rules::load_standard_rules(rules::Keep::DefinitionsOnly)); });
}

Rules Rules::with(const Source& source, Trust trust, const std::atomic<bool>* interrupt) const {
  return guarded([&] {
    return share(with_rules(*state_->set, api::decode(source), static_cast<rules::Trust>(trust),
                            api::backstops({.interrupt = interrupt})));
  });
}

Simplifier::Simplifier(const Options& options, const Rules& rules)
    : state_(guarded([&] {
        const auto& set = Access::of(rules).set;
        return std::make_unique<State>(
            State{set, rules::Simplifier(set, to_internal(options)), options});
      })) {}

Simplifier::Simplifier(Simplifier&&) noexcept = default;
Simplifier& Simplifier::operator=(Simplifier&&) noexcept = default;
Simplifier::~Simplifier() = default;

void Simplifier::set_options(const Options& options) {
  state_->simplifier.set_options(to_internal(options));
  state_->options = options;
}

Program Simplifier::parse(std::string_view text) { return parse({"<text>", std::string(text)}); }

Program Simplifier::parse(const Source& source, std::span<const Source> assumptions) {
  frontend::ReadOptions options;
  for (const Source& assumption : assumptions) {
    options.assumptions.push_back(guarded([&] { return api::decode(assumption); }));
  }
  Program program = api::parse(*this, source, std::move(options));
  const frontend::Program& read = Access::of(program).program;
  if (read.outputs.empty() && read.inputs.empty() && read.checks.empty())
    throw api::to_public(api::no_outputs(read));
  return program;
}

Result Simplifier::simplify(const Program& program) {
  return api::blaming_return(program, [&] {
    auto [copy, read_options] = Access::of(program);
    rules::ScalarProgram input = shape_graph(copy);
    const Clock::time_point start = Clock::now();
    rules::Simplified simplified = optimize(copy, state_->simplifier);
    const std::chrono::duration<double> time = Clock::now() - start + copy.reasoning;
    if (state_->options.types) simplify_types(copy, state_->simplifier);
    return Access::make<Result>(Access::make<Program>(std::move(copy), std::move(read_options)),
                                state_->set, std::move(input), std::move(simplified), time,
                                state_->options);
  });
}

}  // namespace shapesat
