#include "rules/extract/extractor.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "egraph/extract/extractor.h"
#include "rules/extract/expander.h"
#include "rules/extract/resynthesis.h"
#include "rules/extract/sharer.h"
#include "rules/extract/writer.h"
#include "rules/limits.h"

namespace shapesat::rules {
namespace {

/// What a round is charged for each operator, for widening it and comparing it with others.
constexpr std::int64_t kStepsPerWidening = 20;

/// Hands every choice to the engine's extractor, and the result back to the circuit.
class Extraction {
 public:
  Extraction(const Choices& choices, Decomposer& decomposer, Circuit& circuit)
      : choices_(choices), decomposer_(decomposer), circuit_(circuit) {}

  /// Finds a first circuit even among cycles. Returns false if there is none.
  bool select(std::span<const ClassId> roots) {
    state_problem(roots);
    return extractor_.greedy(problem_) && adopt(roots);
  }

  /// Searches for the optimum, starting from the circuit.
  void optimize(egraph::Budget& budget) {
    state_problem(circuit_.roots());
    start_.clear();
    for (ChoiceId copy = 0; copy < problem_.choice_count(); ++copy) {
      const ClassId id = problem_.owner(copy);
      if (circuit_.uses(id) > 0 && circuit_.chosen(id) == originals_[copy]) start_.push_back(copy);
    }
    extractor_.start_from(problem_, start_);
    extractor_.optimize(problem_, budget);
    adopt(circuit_.roots());
  }

 private:
  void state_problem(std::span<const ClassId> roots) {
    problem_.clear();
    originals_.clear();
    for (ClassId id = 0; id < choices_.class_count(); ++id) {
      decomposer_.decompose(id);
      problem_.add_class();
    }
    for (ClassId id = 0; id < choices_.class_count(); ++id) {
      for (ChoiceId at = choices_[id].oldest; at != kNoChoice; at = choices_.choice(at).next) {
        problem_.add_choice(id, choices_.choice(at).cost, choices_.choice(at).reads());
        originals_.push_back(at);
      }
    }
    for (const ClassId root : roots) problem_.add_root(root);
  }

  bool adopt(std::span<const ClassId> roots) {
    const egraph::Selection& selection = extractor_.selection();
    return circuit_.assign(roots, [&](ClassId id) { return originals_[selection.choice(id)]; });
  }

  const Choices& choices_;
  Decomposer& decomposer_;
  Circuit& circuit_;
  egraph::ExtractionProblem problem_;
  egraph::Extractor extractor_;
  /// For each choice of the problem.
  std::vector<ChoiceId> originals_;
  std::vector<ChoiceId> start_;
};

}  // namespace

class TermExtractor::Work {
 public:
  Work(Algebra& algebra, PlainWriter& plain)
      : algebra_(algebra),
        plain_(plain),
        choices_(algebra),
        circuit_(choices_),
        decomposer_(algebra, choices_),
        expander_(algebra, plain, choices_),
        sharer_(algebra, choices_, decomposer_),
        resynthesis_(choices_, decomposer_, circuit_),
        extraction_(choices_, decomposer_, circuit_),
        writer_(algebra, plain, circuit_) {}

  void extract(std::span<const Id> roots, const SourceMap& source, Effort effort,
               egraph::Budget& budget, Derivation* derivation, std::span<TermId> results,
               const Prices* prices) {
    if (write_atoms(roots, results)) return;
    derivation_ = derivation;
    choices_.clear(prices);
    roots_.clear();
    for (const Id root : roots) roots_.push_back(choices_.class_of(root));
    const bool has_source = !source.outputs.empty();
    const std::int64_t input_size =
        std::ranges::count_if(source.order,
                              [&](TermId id) { return arity(algebra_.terms()[id].op) > 0; }) *
        (prices != nullptr ? kDearestOperator : 1);

    bool started = select_natural(has_source ? input_size : kInt64Max);
    if (!started || is_worth_searching(effort, input_size)) {
      started =
          has_source ? consider_input(source, started) : started || extraction_.select(roots_);
      if (started && effort > Effort::Fast) {
        search(effort == Effort::Max ? kMaxExtraction : kDefaultExtraction, budget);
      }
    }
    if (has_source && (!started || circuit_.size() >= input_size)) {
      std::ranges::copy(source.outputs, results.begin());
    } else if (started) {
      writer_.write(derivation, results);
    } else {
      std::ranges::transform(roots, results.begin(), [&](Id root) { return plain_.write(root); });
    }
  }

 private:
  bool write_atoms(std::span<const Id> roots, std::span<TermId> results) {
    for (std::size_t i = 0; i < roots.size(); ++i) {
      const Id member = free_member(algebra_, algebra_.find(roots[i]));
      if (member == kNoId) return false;
      results[i] = write_atom(algebra_, member);
    }
    return true;
  }

  bool select_original() {
    return circuit_.assign(roots_, [&](ClassId id) { return choices_[id].original; });
  }

  /// Gives up beyond `most` operators: written out naturally, partial sums can be quadratic.
  bool select_natural(std::int64_t most) {
    return circuit_.assign(roots_, [&](ClassId id) {
      if (circuit_.size() > most) return kNoChoice;
      decomposer_.decompose(id);
      return choices_[id].natural;
    });
  }

  [[nodiscard]] bool is_worth_searching(Effort effort, std::int64_t input_size) const {
    if (effort <= Effort::Fast || circuit_.size() <= 1) return false;
    return effort == Effort::Max || circuit_.size() <= kLargestAtDefault ||
           circuit_.size() >= input_size;
  }

  /// Selects the input's operators, unless the natural ones are selected and no worse.
  bool consider_input(const SourceMap& source, bool has_natural) {
    const std::int64_t natural_size = circuit_.size();
    choices_.offer_source(source);
    if (select_original() && (!has_natural || circuit_.size() < natural_size)) return true;
    return has_natural ? select_natural(natural_size) : extraction_.select(roots_);
  }

  /// Offers more ways to write the selected classes.
  void widen(std::size_t most_choices) {
    for (const ClassId id : circuit_.order() | std::views::reverse) {
      if (choices_.choice_count() >= most_choices) return;
      if (choices_[id].stage == Choices::Stage::Widened) continue;
      decomposer_.widen(id);
      choices_.each_member(
          id, [&](Id member) { unless_overflow([&] { expander_.expand(member, derivation_); }); });
    }
  }

  void search(const ExtractionLimits& limits, const egraph::Budget& outer) {
    const std::size_t most_choices = choices_.choice_count() + limits.choices;
    const std::int64_t steps = limits.steps + (kStepsPerOperator * circuit_.size());
    egraph::Budget budget(steps, outer.deadline(), outer.interrupt());
    sharer_.clear();
    for (int round = 0, idle = 0; round < limits.rounds && idle < limits.patience; ++round) {
      const std::int64_t before = circuit_.size();
      if (before <= 1 || !budget.spend(kStepsPerWidening * before)) break;
      widen(most_choices);
      // The first round moves the circuit far, so what it shares before then is of little use.
      if (round > 0 && choices_.choice_count() < most_choices) {
        sharer_.find_overlaps(circuit_);
        sharer_.find_sides();
        if (limits.is_thorough) sharer_.resubstitute();
      }
      resynthesis_.sweep(budget, egraph::mix(1, static_cast<std::uint64_t>(round)));
      for (const Hint& hint : sharer_.hints()) resynthesis_.follow(hint, budget);
      idle = circuit_.size() < before ? 0 : idle + 1;
    }
    if (limits.is_thorough && circuit_.size() > 1 && circuit_.size() <= kLargestExact) {
      budget.refill(kExactSteps);
      extraction_.optimize(budget);
    }
    // The search has wandered among equally small circuits; this finds its way to a plain one.
    budget.refill(steps);
    resynthesis_.sweep(budget);
  }

  Algebra& algebra_;
  PlainWriter& plain_;
  Derivation* derivation_ = nullptr;
  Choices choices_;
  std::vector<ClassId> roots_;
  Circuit circuit_;
  Decomposer decomposer_;
  Expander expander_;
  Sharer sharer_;
  Resynthesis resynthesis_;
  Extraction extraction_;
  SelectionWriter writer_;
};

TermExtractor::TermExtractor(Algebra& algebra, PlainWriter& plain)
    : work_(std::make_unique<Work>(algebra, plain)) {}

TermExtractor::~TermExtractor() = default;

void TermExtractor::extract(std::span<const Id> roots, const SourceMap& source, Effort effort,
                            egraph::Budget& budget, Derivation* derivation,
                            std::span<TermId> results, const Prices* prices) {
  work_->extract(roots, source, effort, budget, derivation, results, prices);
}

}  // namespace shapesat::rules
