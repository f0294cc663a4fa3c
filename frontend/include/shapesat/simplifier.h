// Parse, simplify, prove, bound and compile.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shapesat/executable.h"
#include "shapesat/expr.h"
#include "shapesat/program.h"

namespace shapesat {

/// A false rule is refused either way. One that Z3 cannot decide is refused unless `Trusted`.
enum class Trust : std::uint8_t { Proved, Trusted };

/// Loaded rule files. They never change, so they are cheap to copy and threads can share them.
class SHAPESAT_API Rules {
 public:
  /// Reads the files that are installed with the library.
  [[nodiscard]] static Rules standard();
  /// Their `def`s alone.
  [[nodiscard]] static Rules standard_definitions();

  /// These rules, then those of `source`, which Z3 checks. `interrupt` is as in `Options`.
  [[nodiscard]] Rules with(const Source& source, Trust trust = Trust::Proved,
                           const std::atomic<bool>* interrupt = nullptr) const;

 private:
  friend struct api::Access;
  struct State;
  explicit Rules(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

/// Each is a budget of work, not of time, so results repeat exactly.
enum class Effort : std::uint8_t { None, Fast, Default, Max };

/// Who decides the side conditions of rules: the cheapest method that can, or always Z3.
enum class Prover : std::uint8_t { Auto, Z3 };

/// What a result has least of: operators, or a GPU's instructions on 32-bit integers.
enum class Cost : std::uint8_t { Size, Gpu };

struct Options {
  Effort effort = Effort::Default;
  Prover prover = Prover::Auto;
  /// A backstop for each search. When it strikes, the result is the best so far.
  std::optional<std::chrono::duration<double>> timeout{};
  /// Setting this flag, from any thread or a signal handler, stops a search as a timeout does.
  const std::atomic<bool>* interrupt = nullptr;
  /// These record what `Result::explanation`, `statistics` and `egraph_json` give.
  bool explain = false;
  bool statistics = false;
  bool keep_egraph = false;
  /// Simplifies the extents of every tensor too, for `Format::Typed`.
  bool types = false;
  Cost cost = Cost::Size;
};

enum class Verdict : std::uint8_t { True, False, Unknown };

struct Proof {
  Verdict verdict = Verdict::Unknown;
  /// With `False`: a value for each name, or unnamed extent such as `x.shape[0]`, that matters,
  /// and for each call, such as `f(3)`.
  std::vector<std::pair<std::string, std::int64_t>> counterexample{};
};

/// What `prove` is to show of a program's outputs. With neither field, that they are true.
struct Claim {
  /// That distinct values of these inputs give distinct outputs.
  std::vector<std::string> injective{};
  /// That the outputs and all their parts fit signed integers of so many bits, from 2 to 64.
  std::optional<int> fits{};
};

/// `True` if Z3 proved every step, and `False` if it refuted one.
struct Verification : Proof {
  std::size_t steps = 0;
  /// How many of them Z3 could not decide.
  std::size_t undecided = 0;
  /// The false step, or else the first undecided one, and what made it.
  std::string step{};
};

/// Both ends are included. An end is missing if there is none within int64.
struct Bounds {
  std::optional<std::int64_t> low;
  std::optional<std::int64_t> high;
};

/// Both ends are included. An end is missing if none was found.
struct SymbolicBounds {
  std::optional<Expr> low;
  std::optional<Expr> high;
};

/// What `Simplifier::simplify` found. It never changes, and does not need the simplifier.
class SHAPESAT_API Result {
 public:
  /// Gives the same values as the input, rejects the same inputs, and costs no more.
  [[nodiscard]] const Program& program() const;
  /// Why the search ended: `saturated`, `static`, `timeout`, `interrupted`, or a limit.
  [[nodiscard]] std::string_view stop() const;
  /// The time from the plain syntax graph to the result.
  [[nodiscard]] std::chrono::duration<double> time() const;
  /// Has Z3 check each step by itself: every side condition, guess and fold, also those made while
  /// reading. Of `options` only the timeout and the interrupt flag apply.
  [[nodiscard]] Verification verify(const Options& options = {}) const;

  /// The steps from input to result, as `Format::Text` or `Format::Json`.
  [[nodiscard]] std::string explanation(Format format = Format::Text) const;
  /// Sizes, and the time and matches of each rule, as `Format::Text` or `Format::Json`.
  [[nodiscard]] std::string statistics(Format format = Format::Text) const;
  /// The final e-graph, in the JSON form that egg's tools read. It has no nodes if none was built.
  [[nodiscard]] std::string egraph_json() const;

 private:
  friend struct api::Access;
  struct State;
  explicit Result(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

/// Cheap to reuse, and remembers nothing from one call to the next. Use one per thread.
class SHAPESAT_API Simplifier {
 public:
  explicit Simplifier(const Options& options = {}, const Rules& rules = Rules::standard());
  Simplifier(Simplifier&&) noexcept;
  Simplifier& operator=(Simplifier&&) noexcept;
  ~Simplifier();

  void set_options(const Options& options);

  [[nodiscard]] Program parse(std::string_view text);
  /// Each of `assumptions` is a condition on the program's inputs, to be taken as a fact.
  [[nodiscard]] Program parse(const Source& source, std::span<const Source> assumptions = {});

  [[nodiscard]] Result simplify(const Program& program);
  /// Whether the claim holds wherever the program accepts its inputs.
  [[nodiscard]] Proof prove(const Program& program, const Claim& claim = {});
  /// Up to three simple facts about the inputs. Each is proved to be possible, and to make the
  /// claim hold. There are none if it holds already.
  [[nodiscard]] std::vector<Expr> suggest(const Program& program, const Claim& claim = {});
  /// A range for each output, which must be an integer, or a truth value as 0 or 1.
  [[nodiscard]] std::vector<Bounds> bounds(const Program& program);
  /// The same, with ends that may mention every input but those in `over`.
  [[nodiscard]] std::vector<SymbolicBounds> bounds(const Program& program,
                                                   const std::vector<std::string>& over);

  /// These two simplify the program first. `emit` gives self-contained code.
  [[nodiscard]] std::string emit(const Program& program, Target target);
  [[nodiscard]] Executable compile(const Program& program, Device device = Device::Auto);

 private:
  friend struct api::Access;
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace shapesat
