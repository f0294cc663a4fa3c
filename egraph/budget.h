// Limits on a search, and the reason that it ended.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

namespace shapesat::egraph {

enum class StopReason : std::uint8_t {
  Saturated,
  IterationLimit,
  NodeLimit,
  WorkLimit,
  Timeout,
  Interrupted,
};

[[nodiscard]] constexpr std::string_view to_string(StopReason reason) {
  switch (reason) {
    case StopReason::Saturated:
      return "saturated";
    case StopReason::IterationLimit:
      return "iteration limit";
    case StopReason::NodeLimit:
      return "node limit";
    case StopReason::WorkLimit:
      return "work limit";
    case StopReason::Timeout:
      return "timeout";
    case StopReason::Interrupted:
      return "interrupted";
  }
  return {};
}

inline constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

struct RunLimits {
  std::size_t iterations = 30;
  /// How many nodes may be added, and how many are searched.
  std::size_t nodes = 10'000;
  /// A rule stops after more matches than this, and sits out `ban_length` iterations. Both then
  /// double.
  std::size_t matches = 1'000;
  std::size_t ban_length = 5;
};

/// Work is counted in steps, not seconds: a busy machine must give the same result. The clock
/// and the interrupt flag are only backstops.
class Budget {
 public:
  using Clock = std::chrono::steady_clock;

  Budget() = default;
  explicit Budget(std::int64_t steps, std::optional<Clock::time_point> deadline = {},
                  const std::atomic<bool>* interrupt = nullptr)
      : left_(steps), deadline_(deadline), interrupt_(interrupt) {}

  /// Returns false once the budget has run out.
  bool spend(std::int64_t steps = 1) {
    left_ -= steps;
    if ((until_poll_ -= steps) < 0) poll();
    return !exhausted();
  }

  /// Allows `steps` more from now, unless a backstop has struck.
  void refill(std::int64_t steps) { left_ = steps; }

  /// Looks at the backstops now, as after a long call that spent no steps.
  void poll() {
    until_poll_ = kStepsBetweenPolls;
    if (interrupt_ != nullptr && interrupt_->load(std::memory_order_relaxed)) {
      backstop_ = StopReason::Interrupted;
    } else if (deadline_ && Clock::now() >= *deadline_) {
      backstop_ = StopReason::Timeout;
    }
  }

  [[nodiscard]] bool exhausted() const { return left_ < 0 || backstop_.has_value(); }
  [[nodiscard]] std::int64_t left() const { return left_; }
  [[nodiscard]] std::optional<Clock::time_point> deadline() const { return deadline_; }
  [[nodiscard]] const std::atomic<bool>* interrupt() const { return interrupt_; }
  /// `Saturated` while the budget lasts.
  [[nodiscard]] StopReason reason() const {
    return backstop_.value_or(left_ < 0 ? StopReason::WorkLimit : StopReason::Saturated);
  }

 private:
  static constexpr std::int64_t kStepsBetweenPolls = 256;

  std::int64_t left_ = 0;
  std::int64_t until_poll_ = 0;
  std::optional<Clock::time_point> deadline_;
  const std::atomic<bool>* interrupt_ = nullptr;
  std::optional<StopReason> backstop_;
};

}  // namespace shapesat::egraph
