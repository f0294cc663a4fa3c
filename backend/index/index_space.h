// What is known about a kernel's indices: their ranges, what depends on them, and how.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "backend/kernel.h"
#include "rules/context/simplifier.h"

namespace shapesat::backend {

/// Which terms and values of a kernel change when some of its variables do.
class Dependence {
 public:
  Dependence(Terms& terms, const Kernel& kernel, std::span<const TermId> variables);
  Dependence(Terms& terms, const Kernel& kernel, TermId variable)
      : Dependence(terms, kernel, std::span(&variable, 1)) {}

  /// `variable` must not have been asked about before.
  void add_variable(TermId variable) { terms_changed_[variable] = true; }

  [[nodiscard]] bool of_term(TermId id);
  [[nodiscard]] bool of_value(ValueId id) const { return values_changed_[id]; }

  /// What `id` grows by when the first variable grows by one, if that is the same all along.
  [[nodiscard]] std::optional<Expr> stride(TermId id);
  [[nodiscard]] std::optional<std::int64_t> literal_stride(TermId id);

 private:
  [[nodiscard]] std::optional<Expr> derive_stride(const rules::Term& term);

  Terms* terms_;
  std::unordered_map<TermId, bool> terms_changed_;
  std::vector<bool> values_changed_;
  std::unordered_map<TermId, std::optional<Expr>> strides_;
};

/// The points at which a kernel's body runs. A kernel without points is not launched, so every
/// extent of its own loops is positive here; a reduction or a lookup may still have an empty range.
class IndexSpace {
 public:
  /// `facts` are true whenever the kernel is reached.
  IndexSpace(Terms& terms, const rules::Simplifier& like, std::span<const TermId> facts,
             const Kernel& kernel);
  IndexSpace(const IndexSpace&) = delete;
  IndexSpace& operator=(const IndexSpace&) = delete;
  ~IndexSpace() = default;

  [[nodiscard]] Terms& terms() const { return *terms_; }
  /// Whether the kernel was proved to have no points.
  [[nodiscard]] bool empty() const { return empty_; }
  /// The host's facts that concern this kernel, and the variables' ranges, all abridged.
  [[nodiscard]] const std::vector<TermId>& facts() const { return facts_; }

  /// `id` with a variable for each large part that does not vary. The host computes those, so
  /// searching them again would take long and gain little.
  [[nodiscard]] TermId abridge(TermId id) { return abridger_(id); }
  /// Undoes that.
  [[nodiscard]] TermId expand(TermId id) { return expander_(id); }

  /// A new variable for a loop that runs at least once.
  Loop add_loop(TermId extent);

  /// Whether `id` differs from point to point. If not, the host can compute it.
  [[nodiscard]] bool varies(TermId id) { return varying_.of_term(id); }
  [[nodiscard]] bool proves(Expr claim);
  /// A term that does not vary and is at least `abs(id)` at every point.
  [[nodiscard]] Expr magnitude(TermId id);

 private:
  void add_fact(Expr fact);
  void add_relevant(std::span<const TermId> facts, const Kernel& kernel);
  [[nodiscard]] TermId name_if_large(TermId id);
  [[nodiscard]] Expr at_least_one(Expr number);
  [[nodiscard]] Expr derive_magnitude(TermId id);

  Terms* terms_;
  bool reasons_;
  rules::Context context_;
  Dependence varying_;
  Substitution abridger_{*terms_, [this](TermId id) { return name_if_large(id); }};
  Substitution expander_{*terms_};
  /// The nodes that an abridged term would have if it were written out.
  std::unordered_map<TermId, std::size_t> lengths_;
  std::unordered_map<TermId, TermId> extents_;
  std::unordered_map<TermId, TermId> magnitudes_;
  std::vector<TermId> facts_;
  bool empty_ = false;
};

/// A kernel whose conditions on one loop are decided once for a run of consecutive points, which
/// leaves its offsets linear in that loop and its guards constant.
struct Runs {
  /// The first point of the run.
  TermId start = kNoTerm;
  /// A run may begin at one of these, but not cross it. They may depend on `start`.
  std::vector<TermId> cuts;
  Kernel kernel;
};

[[nodiscard]] Runs cut_into_runs(IndexSpace& space, const Kernel& kernel, const Loop& loop);

/// Loads that walk through memory along `loop`, while the stores do so along the innermost loop.
struct Transposition {
  std::size_t loop = 0;
  std::vector<ValueId> loads;
};

[[nodiscard]] std::optional<Transposition> find_transposition(Terms& terms, const Kernel& kernel);

/// Whether the reductions combine whole rows, element by element: each changes with the innermost
/// loop, and memory is better read along that loop than along their own.
[[nodiscard]] bool reduces_columns(Terms& terms, const Kernel& kernel);

}  // namespace shapesat::backend
