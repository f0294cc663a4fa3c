#include "rules/z3/solver.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "rules/limits.h"
#include "rules/term/evaluate.h"
#include "rules/z3/encoder.h"
#include "rules/z3/products.h"
#include "rules/z3/session.h"

namespace shapesat::rules {
namespace {

using smt::Answer;
using smt::Polynomial;

/// What it takes to encode a term and hand it to Z3, which does not count that work itself.
constexpr std::int64_t kStepsPerTerm = 20;
/// The same for starting a check. Each term of the facts adds one.
constexpr std::int64_t kStepsPerClaim = 200;

}  // namespace

class Solver::State {
 public:
  State(const Terms& terms, Domain domain, unsigned seed)
      : terms_(terms), domain_(domain), seed_(seed) {}

  /// The context goes too: the order in which Z3 numbers its terms steers its search.
  void reset() {
    encoder_.reset();
    session_.reset();
    facts_.clear();
  }

  void add_fact(TermId condition) { facts_.push_back(condition); }
  [[nodiscard]] std::int64_t steps_used() const { return used_; }

  Decision decide(TermId claim, std::int64_t steps, egraph::Budget& backstops) {
    used_ = 0;
    backstops.poll();
    if (backstops.exhausted()) return {};
    const std::size_t size =
        size_up_to(terms_, claim, static_cast<std::size_t>(steps / kStepsPerTerm) + 1);
    used_ = static_cast<std::int64_t>(size);
    left_ = steps - (kStepsPerTerm * used_);
    if (left_ <= 0) return {};
    encode_facts();
    const std::size_t fact_terms = encoder_->term_count();
    encoder_->push();
    session_->add(session_->negation(encoder_->encode(claim)));
    cut_short_ = false;
    Decision decision = search(claim, backstops);
    if (cut_short_) {
      // A solver that was stopped in the middle of its work is not trusted with more.
      encoder_.reset();
      session_->clear();
    } else {
      encoder_->pop();
    }
    used_ = steps - left_ + kStepsPerClaim + static_cast<std::int64_t>(fact_terms);
    return decision;
  }

 private:
  void encode_facts() {
    if (!session_) session_.emplace(seed_);
    if (!encoder_) {
      encoder_.emplace(terms_, *session_);
      facts_encoded_ = 0;
      has_all_facts_ = true;
    }
    for (; facts_encoded_ < facts_.size(); ++facts_encoded_) {
      const smt::Formula fact = encoder_->encode(facts_[facts_encoded_], kMaxFactTerms);
      if (fact != nullptr) session_->add(fact);
      has_all_facts_ = has_all_facts_ && fact != nullptr;
    }
  }

  /// Z3 starts from less than the whole truth, and is told more until it finds no model, or one
  /// that the evaluator confirms.
  Decision search(TermId claim, egraph::Budget& backstops) {
    std::optional<smt::ProductLemmas> lemmas;
    bool bounded = false;
    bool has_bit_lemmas = false;
    while (!backstops.exhausted()) {
      const Answer answer = session_->check(left_, backstops);
      backstops.poll();
      if (answer == Answer::Impossible) return {.verdict = Verdict::Holds, .counterexample = {}};
      cut_short_ = answer == Answer::GaveUp;
      if (cut_short_) break;
      std::optional<Decision> point = model();
      if (point && refutes(*point, claim)) return std::move(*point);
      if (!point && domain_ == Domain::Int64 && !std::exchange(bounded, true)) {
        bound_inputs();
        continue;
      }
      if (encoder_->is_exact()) {
        // Z3 saw the problem exactly, so its model is a counterexample, if not one in int64.
        if (!point && has_all_facts_) return {.verdict = Verdict::Fails, .counterexample = {}};
        break;
      }
      if (!std::exchange(has_bit_lemmas, true) && encoder_->add_bit_lemmas()) continue;
      if (!lemmas) lemmas.emplace(encoder_->outline(), *session_, left_);
      if (!lemmas->add_more()) break;
    }
    return {};
  }

  /// Only on demand: these bounds seldom matter, and they draw Z3 to huge numbers.
  void bound_inputs() {
    const auto bound = [&](const Polynomial& unknown) {
      session_->add(session_->is_nonnegative(unknown - kInt64Min));
      session_->add(session_->is_nonnegative(Polynomial(kInt64Max) - unknown));
    };
    for (const auto& input : encoder_->inputs()) bound(Polynomial::of({input.unknown}));
    for (const auto& application : encoder_->applications()) bound(application.back());
  }

  /// The model, as a counterexample that is yet to be confirmed. Nothing if a value lies beyond
  /// int64.
  std::optional<Decision> model() {
    Decision found{Verdict::Fails, Point(terms_.variables().size())};
    for (const auto& [variable, unknown] : encoder_->inputs()) {
      const std::optional<std::int64_t> value = session_->value({unknown});
      if (!value) return std::nullopt;
      const Term& term = terms_[variable];
      found.counterexample[static_cast<std::size_t>(term.value)] =
          term.is_bool ? std::clamp<std::int64_t>(*value, 0, 1) : *value;
    }
    const auto value_of = [&](const Polynomial& unknown) {
      return session_->value(unknown.summands().front().monomial);
    };
    for (const auto& [function, argument, result] : encoder_->applications()) {
      const auto name = value_of(function);
      const auto at = value_of(argument);
      const auto value = value_of(result);
      if (!name || !value) return std::nullopt;
      if (at) found.calls[{*name, *at}] = *value;
    }
    return found;
  }

  [[nodiscard]] bool refutes(const Decision& point, TermId claim) const {
    std::vector<TermId> roots = facts_;
    roots.push_back(claim);
    Evaluator evaluator(terms_, roots);
    evaluator.move_to(point.counterexample, point.calls);
    return evaluator.value(claim) == Value{} &&
           std::ranges::all_of(facts_, [&](TermId fact) { return evaluator.is_true(fact); });
  }

  const Terms& terms_;
  Domain domain_;
  unsigned seed_;
  std::vector<TermId> facts_;
  std::size_t facts_encoded_ = 0;
  std::optional<smt::Session> session_;
  std::optional<smt::Encoder> encoder_;
  std::int64_t left_ = 0;
  std::int64_t used_ = 0;
  bool has_all_facts_ = true;
  bool cut_short_ = false;
};

Solver::Solver(const Terms& terms, Domain domain, unsigned seed)
    : state_(std::make_unique<State>(terms, domain, seed)) {}
Solver::~Solver() = default;

void Solver::reset() { state_->reset(); }
void Solver::add_fact(TermId condition) { state_->add_fact(condition); }
std::int64_t Solver::steps_used() const { return state_->steps_used(); }

Decision Solver::decide(TermId claim, unsigned steps, egraph::Budget& budget) {
  egraph::Budget backstops(0, budget.deadline(), budget.interrupt());
  Decision decision = state_->decide(claim, steps, backstops);
  budget.poll();
  return decision;
}

}  // namespace shapesat::rules
