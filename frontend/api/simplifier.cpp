#include <algorithm>
#include <limits>

#include "frontend/api/access.h"
#include "frontend/interpret/claim.h"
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
static_assert(static_cast<int>(Trust::Trusted) == static_cast<int>(rules::Trust::Trusted));
static_assert(static_cast<int>(Verdict::False) == static_cast<int>(rules::Verdict::Fails));

rules::Options to_internal(const Options& options) {
  return {.effort = static_cast<rules::Effort>(options.effort),
          .prover = static_cast<rules::ProverChoice>(options.prover),
          .timeout = options.timeout,
          .interrupt = options.interrupt,
          .explain = options.explain,
          .statistics = options.statistics,
          .keep_egraph = options.keep_egraph};
}

Rules share(rules::RuleSet set) {
  return Access::make<Rules>(std::make_shared<const rules::RuleSet>(std::move(set)));
}

rules::Error no_outputs(const frontend::Program& program) {
  return {{program.source, program.source->text.size()}, "expected an expression or `return`"};
}

template <class Work>
auto blaming_return(const Program& program, const Work& work) {
  return guarded([&] { return api::at_return(Access::of(program).program, work); });
}

/// The program read again, without the operators that its outputs are not computed from: their
/// checks are no facts, and what was folded under them is folded anew.
frontend::Program question(const Program& program, rules::Simplifier& simplifier) {
  frontend::ReadOptions options = Access::of(program).options;
  options.is_question = true;
  frontend::Program copy = read_program(Access::of(program).program.source, simplifier, options);
  if (copy.outputs.empty()) throw no_outputs(copy);
  if (!is_scalar(copy)) optimize(copy, simplifier);
  return copy;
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
  if (proof.verdict != Verdict::False) return proof;
  for (const rules::TermId id : terms.reached(roots)) {
    if (terms[id].op != rules::Op::Var) continue;
    const auto index = static_cast<std::size_t>(terms[id].value);
    const rules::Point& point = decision.counterexample;
    proof.counterexample.emplace_back(terms.variable_of(id).name,
                                      index < point.size() ? point[index] : 0);
  }
  return proof;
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
    throw api::to_public(no_outputs(read));
  return program;
}

Result Simplifier::simplify(const Program& program) {
  return blaming_return(program, [&] {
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

Proof Simplifier::prove(const Program& program) {
  return blaming_return(program, [&] {
    frontend::Program copy = question(program, state_->simplifier);
    const rules::Decision decision = frontend::prove(copy, state_->simplifier);
    // What steps compute follows from the inputs, so only those are shown.
    std::vector<rules::TermId> shown;
    for (const frontend::Input& input : copy.inputs) shown.push_back(input.value.scalar);
    std::erase(shown, rules::kNoTerm);
    return api::to_public(decision, copy.terms,
                          copy.body.empty() ? roots_of(claim_of(copy)) : shown);
  });
}

std::vector<Bounds> Simplifier::bounds(const Program& program) {
  return blaming_return(program, [&] {
    frontend::Program copy = question(program, state_->simplifier);
    std::vector<Bounds> bounds;
    for (const rules::Interval& range : state_->simplifier.bounds(copy.terms, claim_of(copy))) {
      bounds.push_back(api::to_public(range));
    }
    return bounds;
  });
}

}  // namespace shapesat
