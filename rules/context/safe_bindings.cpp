#include "rules/context/safe_bindings.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "egraph/id_map.h"
#include "rules/term/definedness.h"
#include "rules/term/evaluate.h"
#include "rules/text/printer.h"

namespace shapesat::rules {
namespace {

/// This many repeated operators are not worth a proof. Fewer terms cannot repeat many more.
constexpr std::size_t kHarmlessRepeats = 64;
constexpr std::size_t kHarmlessTerms = 16;
/// With more, a smaller graph is not worth its text.
constexpr std::size_t kBearableRepeats = 4'000;
/// A subterm is hoisted though it has one use, once this many operators lie nested in it.
constexpr std::size_t kHoistedDepth = 32;

class Hoister {
 public:
  Hoister(const Simplifier& like, Terms& terms, const ScalarProgram& input,
          const ScalarProgram& program, egraph::Budget& backstops)
      : terms_(terms), program_(program), backstops_(backstops), context_(like.context(terms)) {
    for (const TermId id : terms.reached(roots_of(program))) {
      for (const TermId operand : terms[id].operands()) uses_.set(operand, uses_[operand] + 1);
    }
    // They accept the same inputs, but the provers may not see that.
    learn_acceptance(input);
    learn_acceptance(program);
    definedness_.reset(terms);
  }

  /// Each new check stands as late as it can, so that a `require` is the first to report a fault.
  std::vector<Check> checks() && {
    for (const Check& check : program_.checks) {
      if (check.kind != Check::Kind::Assume) hoist_below(check.term, check.place);
      checks_.push_back(check);
    }
    for (const TermId output : program_.outputs) hoist_below(output, {});
    return std::move(checks_);
  }

 private:
  bool has_time() {
    backstops_.poll();
    return !backstops_.exhausted();
  }

  /// A term may be evaluated at any time if it fails only where the program does.
  void learn_acceptance(const ScalarProgram& program) {
    definedness_.reset(terms_);
    std::vector<TermId> facts;
    for (const Check& check : program.checks) {
      if (check.kind != Check::Kind::Evaluate) facts.push_back(check.term);
    }
    for (const TermId root : roots_of(program)) definedness_.add_obligations(root, facts);
    for (const TermId fact : facts) {
      if (has_time()) context_.learn(fact);
    }
  }

  void hoist_below(TermId root, const Place& place) {
    const auto is_due = [&](TermId id) { return terms_[id].may_fail && !depths_[id]; };
    for (std::vector<TermId> pending{root}; !pending.empty();) {
      const TermId id = pending.back();
      const std::size_t height = pending.size();
      if (is_due(id)) {
        std::ranges::copy_if(terms_[id].operands(), std::back_inserter(pending), is_due);
        if (pending.size() > height) continue;
        visit(id, place);
      }
      pending.pop_back();
    }
  }

  void visit(TermId id, const Place& place) {
    std::size_t depth = 0;
    for (const TermId operand : terms_[id].operands())
      depth = std::max(depth, depths_[operand].value_or(0) + 1);
    const bool is_hoisted = (uses_[id] > 1 || depth >= kHoistedDepth) && has_time() &&
                            context_.decide(definedness_.condition(id)) == Verdict::Holds;
    if (is_hoisted) {
      checks_.push_back({Check::Kind::Evaluate, id, place});
      definedness_.take_as_defined(id);
    }
    depths_.set(id, is_hoisted ? 0 : depth);
  }

  Terms& terms_;
  const ScalarProgram& program_;
  egraph::Budget& backstops_;
  Context context_;
  Definedness definedness_;
  egraph::IdMap<std::size_t> uses_;
  /// Of each visited term, down to those that are hoisted.
  egraph::IdMap<std::optional<std::size_t>> depths_;
  std::vector<Check> checks_;
};

bool may_print_long(const Terms& terms, const ScalarProgram& program) {
  const auto may_fail = [&](TermId id) { return terms[id].may_fail; };
  if (std::ranges::none_of(program.outputs, may_fail) &&
      std::ranges::none_of(program.checks, may_fail, &Check::term)) {
    return false;
  }
  return terms.size(roots_of(program)) > kHarmlessTerms &&
         repeats_more_than(terms, program, kHarmlessRepeats);
}

}  // namespace

void add_safe_bindings(const Simplifier& like, Terms& terms, const ScalarProgram& input,
                       ScalarProgram& result, egraph::Budget& backstops) {
  if (like.options().effort == Effort::None || !may_print_long(terms, result)) return;
  result.checks = Hoister(like, terms, input, result, backstops).checks();
  for (const std::size_t most : {kBearableRepeats, kMaxRepeatedOperators}) {
    if (!repeats_more_than(terms, result, most)) return;
    if (!repeats_more_than(terms, input, most)) {
      result = input;
      return;
    }
  }
}

}  // namespace shapesat::rules
