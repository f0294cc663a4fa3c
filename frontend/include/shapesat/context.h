// Many small questions, under facts that come and go. See docs/embedding.md.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "shapesat/expr.h"
#include "shapesat/simplifier.h"

namespace shapesat {

/// An answer depends only on the facts in force, never on earlier questions. Facts that contradict
/// each other mark dead code, where every claim holds. Use it from one thread at a time.
///
/// Each call throws `Error` for a number in place of a condition, and for a name that is both a
/// `dim` and an `integer` in its arguments and the facts. It then changes nothing.
class SHAPESAT_API Context {
  struct State;

 public:
  /// While it lives, its facts are in force. Closing it closes the scopes inside it too.
  class SHAPESAT_API Scope {
   public:
    Scope(Scope&&) noexcept = default;
    Scope& operator=(Scope&&) = delete;
    ~Scope();

   private:
    friend class Context;
    explicit Scope(std::shared_ptr<State> state);
    std::shared_ptr<State> state_;
    std::uint64_t serial_;
  };

  /// Each question has the timeout of `options` to itself.
  explicit Context(const Options& options = {}, const Rules& rules = Rules::standard());
  Context(Context&&) noexcept = default;
  Context& operator=(Context&&) noexcept = default;
  ~Context() = default;

  /// Takes `condition` to be defined and true, until the innermost open scope ends.
  void assume(const Expr& condition);
  /// Opens a scope, and assumes each of `conditions` in it.
  [[nodiscard]] Scope scope(std::span<const Expr> conditions);
  template <std::convertible_to<Expr>... Conditions>
  [[nodiscard]] Scope scope(const Conditions&... conditions) {
    return scope(std::array<Expr, sizeof...(Conditions)>{conditions...});
  }
  /// False if the facts were found to contradict each other. Never calls Z3.
  [[nodiscard]] bool is_consistent();

  /// Whether the cheap provers show that `claim` is defined and true. Never calls Z3.
  [[nodiscard]] bool holds(const Expr& claim);
  /// The same question, with Z3 and a counterexample.
  [[nodiscard]] Proof prove(const Expr& claim);

  /// Up to three simple facts. Each is proved to be possible, and to make `claim` hold.
  [[nodiscard]] std::vector<Expr> suggest(const Expr& claim);
  /// Whether `expr` and all its parts fit signed integers of so many bits, from 2 to 64.
  [[nodiscard]] Proof fits(const Expr& expr, int bits = 32);
  /// Whether distinct values of the variables `over` give distinct results. In a counterexample,
  /// the second point has `i'` for `i`.
  [[nodiscard]] Proof injective(const Expr& expr, const std::vector<Expr>& over);
  [[nodiscard]] Proof injective(std::span<const Expr> exprs, const std::vector<Expr>& over);

  /// Equal under the facts, and no dearer. It fails where `expr` does.
  [[nodiscard]] Expr simplify(const Expr& expr);
  /// The results share their work.
  [[nodiscard]] std::vector<Expr> simplify(std::span<const Expr> exprs);
  /// The values of `expr` where it is defined, 0 to 1 for a condition.
  [[nodiscard]] Bounds bounds(const Expr& expr);
  /// The same, with ends that may mention every variable but those in `over`.
  [[nodiscard]] SymbolicBounds bounds(const Expr& expr, const std::vector<Expr>& over);

 private:
  std::shared_ptr<State> state_;
};

}  // namespace shapesat
