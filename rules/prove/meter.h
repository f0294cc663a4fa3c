// Counts and times pieces of work for `--stats`, at no cost when it is off.
#pragma once

#include <chrono>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace shapesat::rules {

/// Work done, in all or by one rule, prover or phase.
struct Tally {
  std::string name;
  /// For a rule, its matches; for a prover, the claims that reached it.
  std::size_t tried = 0;
  /// For a rule, the matches it rewrote; for a prover, the claims that it settled.
  std::size_t succeeded = 0;
  double micros = 0;
};

/// Adds its own lifetime to a tally, which may be null. The time of meters that are started
/// inside it, with the same `innermost`, goes to them alone.
class Meter {
 public:
  explicit Meter(Tally* tally, Meter** innermost = nullptr) : tally_(tally), innermost_(innermost) {
    if (tally_ == nullptr) return;
    if (innermost_ != nullptr) outer_ = std::exchange(*innermost_, this);
    start_ = Clock::now();
  }
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;

  ~Meter() {
    if (tally_ == nullptr) return;
    const Clock::duration elapsed = Clock::now() - start_;
    tally_->micros += std::chrono::duration<double, std::micro>(elapsed - inside_).count();
    if (innermost_ != nullptr) *innermost_ = outer_;
    if (outer_ != nullptr) outer_->inside_ += elapsed;
  }

  void tried() const {
    if (tally_ != nullptr) ++tally_->tried;
  }
  void succeeded() const {
    if (tally_ != nullptr) ++tally_->succeeded;
  }

 private:
  using Clock = std::chrono::steady_clock;

  Tally* tally_;
  Meter** innermost_;
  Meter* outer_ = nullptr;
  Clock::time_point start_{};
  Clock::duration inside_{};
};

/// The tallies that were tried, each under `name(index)`.
template <class Name>
[[nodiscard]] std::vector<Tally> named_tallies(std::span<const Tally> tallies, Name&& name) {
  std::vector<Tally> used;
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    if (tallies[i].tried == 0) continue;
    used.push_back(tallies[i]);
    used.back().name = name(i);
  }
  return used;
}

}  // namespace shapesat::rules
