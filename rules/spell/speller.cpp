#include "rules/spell/speller.h"

#include <algorithm>
#include <vector>

#include "egraph/extract/extractor.h"
#include "rules/spell/choices.h"
#include "rules/spell/decomposer.h"
#include "rules/spell/writer.h"

namespace shapesat::rules {
namespace {

struct Limits {
  int rounds = 0;
  /// No class is widened once there are this many more choices than at the start.
  std::size_t choices = 0;
  std::int64_t local_steps = 0;
  std::int64_t exact_steps = 0;
};

constexpr Limits kDefaultLimits{
    .rounds = 4, .choices = 3'000, .local_steps = 20'000, .exact_steps = 2'000};
constexpr Limits kMaxLimits{
    .rounds = 12, .choices = 50'000, .local_steps = 1'000'000, .exact_steps = 1'000'000};

}  // namespace

class Speller::Work {
 public:
  Work(Algebra& algebra, PlainWriter& plain)
      : algebra_(algebra),
        plain_(plain),
        choices_(algebra),
        decomposer_(algebra, choices_),
        writer_(algebra, plain, choices_) {}

  void spell(std::span<const Id> roots, const SourceMap& source, Effort effort,
             egraph::Budget& budget, Journal* journal, std::span<TermId> results) {
    if (write_atoms(roots, results)) return;
    choices_.clear();
    const auto input_size = static_cast<egraph::Cost>(choices_.offer_source(source));
    for (const Id root : roots) choices_.add_root(choices_.want(root));
    serve_wanted();
    const bool has_source = !source.outputs.empty();
    const bool started = start(has_source);
    if (started && effort > Effort::Fast) {
      search(effort == Effort::Max ? kMaxLimits : kDefaultLimits, budget);
    }
    if (has_source && (!started || cost() >= input_size)) {
      std::ranges::copy(source.outputs, results.begin());
    } else if (started) {
      writer_.write(extractor_.selection(), journal, results);
    } else {
      std::ranges::transform(roots, results.begin(), [&](Id root) { return plain_.write(root); });
    }
  }

 private:
  [[nodiscard]] egraph::Cost cost() const { return extractor_.selection().cost(); }

  bool write_atoms(std::span<const Id> roots, std::span<TermId> results) {
    for (std::size_t i = 0; i < roots.size(); ++i) {
      const Id member = free_member(algebra_, algebra_.find(roots[i]));
      if (member == kNoId) return false;
      results[i] = write_atom(algebra_, member);
    }
    return true;
  }

  template <class Visit>
  void each_member(ClassId id, Visit visit) {
    const Id root = choices_[id].root;
    bool any = false;
    algebra_.graph().any_member(root, [&](Id member) {
      visit(member);
      any = true;
      return false;
    });
    if (!any) visit(root);
  }

  /// Gives every wanted class an operator for each member.
  void serve_wanted() {
    for (ClassId id = choices_.next_wanted(); id != kNoId; id = choices_.next_wanted()) {
      each_member(id, [&](Id member) { decomposer_.offer_first(member); });
    }
  }

  bool select(ChoiceId Choices::Class::* which) {
    preferred_.clear();
    for (const Choices::Class& each : choices_.classes()) {
      if (each.*which != kNoChoice) preferred_.push_back(each.*which);
    }
    return extractor_.start_from(choices_.problem(), preferred_);
  }

  /// Selects the cheaper of the input's operators and the first ones offered.
  bool start(bool has_source) {
    const bool original = has_source && select(&Choices::Class::original);
    const egraph::Cost original_cost = original ? cost() : egraph::kInfiniteCost;
    if (!select(&Choices::Class::first)) return false;
    return cost() <= original_cost || select(&Choices::Class::original);
  }

  /// Offers more ways to write the selected classes. Returns whether there were any.
  bool widen(std::size_t most_choices) {
    const std::size_t before = choices_.count();
    const std::span<const ClassId> order = extractor_.selection().order();
    for (auto at = order.rbegin(); at != order.rend() && choices_.count() < most_choices; ++at) {
      if (choices_[*at].stage == Choices::Stage::Widened) continue;
      choices_.want_class(*at);
      choices_.mark_widened(*at);
      each_member(*at, [&](Id member) { decomposer_.offer_others(member); });
      serve_wanted();
    }
    return choices_.count() > before;
  }

  void search(const Limits& limits, egraph::Budget& outer) {
    const std::size_t most_choices = choices_.count() + limits.choices;
    egraph::Budget budget(0, outer.deadline(), outer.interrupt());
    for (int round = 0; round < limits.rounds && cost() > 1; ++round) {
      if (!widen(most_choices) && round > 0) break;
      budget.refill(limits.local_steps);
      extractor_.improve(choices_.problem(), budget);
    }
    budget.refill(limits.exact_steps);
    if (cost() > 1) extractor_.solve(choices_.problem(), budget);
  }

  Algebra& algebra_;
  PlainWriter& plain_;
  Choices choices_;
  Decomposer decomposer_;
  SelectionWriter writer_;
  egraph::Extractor extractor_;
  std::vector<ChoiceId> preferred_;
};

Speller::Speller(Algebra& algebra, PlainWriter& plain)
    : work_(std::make_unique<Work>(algebra, plain)) {}

Speller::~Speller() = default;

void Speller::spell(std::span<const Id> roots, const SourceMap& source, Effort effort,
                    egraph::Budget& budget, Journal* journal, std::span<TermId> results) {
  work_->spell(roots, source, effort, budget, journal, results);
}

}  // namespace shapesat::rules
