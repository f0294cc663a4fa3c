// What each effort may spend, and every other budget of the algebra. A step is about ten
// nanoseconds of work.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "egraph/budget.h"
#include "rules/options.h"
#include "rules/term/interval.h"

namespace shapesat::rules {

/// All that Z3 may spend on the side conditions of a program, in its own steps.
inline constexpr std::int64_t kZ3StepsPerProgram = 12'000'000;
inline constexpr std::int64_t kZ3StepsPerTerm = 200;

/// This many terms of a piece of work get `Limits::steps_per_early_term`.
inline constexpr std::int64_t kEarlyTerms = 500;

struct Limits {
  /// The budget of the bottom-up pass, and then again of the search after it.
  std::int64_t steps = 0;
  /// For each of the first terms, and on top of that for each term. The second is low at every
  /// effort, which bounds the memory that a hopeless search can fill.
  std::int64_t steps_per_early_term = 0;
  std::int64_t steps_per_term = 0;

  /// Sample points for refuting side conditions, and for testing proposals.
  std::size_t samples = 0;
  std::size_t proposal_samples = 0;
  /// For each claim. 0 skips the method.
  std::int64_t monotone_steps = 0;
  std::int64_t linear_steps = 0;
  unsigned z3_steps = 0;
  /// For each program.
  int z3_calls = 0;
  /// What failed searches about large terms may cost, before such terms are left to the analyses.
  /// A long chain that does not simplify then costs little more than reading it.
  std::int64_t patience = 0;
  /// The size of the largest claim that goes to Z3.
  std::uint32_t z3_size = 0;
  /// Whether Z3 is asked about products and symbolic divisors, where it is slow and seldom sure.
  bool z3_nonlinear = false;

  /// Whether templates, proposals and saturation follow the bottom-up pass.
  bool searches = false;
  /// Proposals are tried in outputs of up to this many nodes.
  std::size_t proposal_nodes = 0;
  /// Here `nodes` counts those that saturation adds.
  egraph::RunLimits saturation{};
};

[[nodiscard]] constexpr Limits limits_of(Effort effort) {
  switch (effort) {
    case Effort::None:
    case Effort::Fast:
      return {.steps = 50'000,
              .steps_per_early_term = 3'000,
              .steps_per_term = 750,
              .samples = 8,
              .monotone_steps = 150,
              .linear_steps = 1'000,
              .patience = 10'000};
    case Effort::Default:
      return {.steps = 300'000,
              .steps_per_early_term = 5'000,
              .steps_per_term = 1'250,
              .samples = 12,
              .proposal_samples = 32,
              .monotone_steps = 3'000,
              .linear_steps = 50'000,
              .z3_steps = 200'000,
              .z3_calls = 2,
              .patience = 100'000,
              .z3_size = 32,
              .searches = true,
              .proposal_nodes = 120,
              .saturation = {.iterations = 3, .nodes = 600, .matches = 40, .ban_length = 1}};
    case Effort::Max:
      break;
  }
  return {.steps = 20'000'000,
          .steps_per_early_term = 24'000,
          .steps_per_term = 1'250,
          .samples = 24,
          .proposal_samples = 44,
          .monotone_steps = 20'000,
          .linear_steps = 1'000'000,
          .z3_steps = 200'000,
          .z3_calls = 12,
          .patience = 10'000'000,
          .z3_size = 100'000,
          .z3_nonlinear = true,
          .searches = true,
          .proposal_nodes = 600,
          .saturation = {.iterations = 6, .nodes = 6'000, .matches = 200, .ban_length = 1}};
}

/// When a call that starts now runs into `Options::timeout`.
[[nodiscard]] inline std::optional<egraph::Budget::Clock::time_point> deadline_after(
    std::optional<std::chrono::duration<double>> timeout) {
  using Clock = egraph::Budget::Clock;
  constexpr std::chrono::duration<double> kLongest = std::chrono::hours(24 * 365);
  if (!timeout) return std::nullopt;
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(std::min(*timeout, kLongest));
}

// Contexts

/// How many equalities one fact may lead to, and how many nodes each rebuild after it may visit.
inline constexpr int kMostConsequences = 64;
inline constexpr std::int64_t kRebuildStepsPerFact = 2'000;
/// `Context::bounds` reads this many of the facts that are tied to a term, the nearest ones.
inline constexpr std::size_t kMostFactsOfBounds = 256;
/// `Context::rewrite` leaves a term of more operators as it is written.
inline constexpr std::uint32_t kLargestRewritten = 64;
/// Beyond so many nodes, a pass keeps only its work on terms that are larger than that.
inline constexpr std::uint32_t kMostNodesKept = 100'000;
/// Symbolic bounds read this many facts, derived ones included, and open this many operators.
inline constexpr std::size_t kMostBoundingFacts = 64;
inline constexpr int kMostOperatorsBounded = 400;
/// Suggestions: how many are given, the inputs that they relate, and the proofs that are tried,
/// of which so many may end undecided.
inline constexpr std::size_t kMostSuggestions = 3;
inline constexpr std::size_t kMostSuggestedInputs = 12;
inline constexpr int kMostSuggestionProofs = 400;
inline constexpr int kMostUndecidedSuggestions = 16;
/// Checks of more operators than the first are searched up to the second in all.
inline constexpr std::size_t kSmallCheck = 64;
inline constexpr std::size_t kLargeChecksInAll = 10'000;

/// Verification gives Z3 so many of its steps for a quick try at each claim, within a total that
/// grows with the derivation. Only so many of the claims that are left get a thorough try.
inline constexpr unsigned kVerifyStepsPerClaim = 100'000;
inline constexpr std::int64_t kVerifySteps = 20'000'000;
inline constexpr std::int64_t kVerifyStepsPerStep = 500;
inline constexpr int kMostThoroughTries = 32;
/// A term of this many operators is not written out for Z3 where a variable will do.
inline constexpr std::size_t kLargestVerifiedTerm = 24;

// Normal forms

/// A longer operand stays nested, so that extending a node again and again is not quadratic.
inline constexpr std::size_t kLongestFlattened = 256;
/// Products beyond these are not multiplied out.
inline constexpr std::size_t kLargestExpansion = 64;
inline constexpr std::size_t kHighestDegree = 16;
/// How many subterms are searched for a term's leaves.
inline constexpr std::size_t kMostTermsWalked = 1024;

/// How many subterms are read for the known bits of one operator.
inline constexpr std::int64_t kMostTermsReadForBits = 64;

/// Moduli up to here are combined by search.
inline constexpr std::int64_t kLargestSearchedModulus = 4096;

// Facts

/// A fact is indexed under at most this many of its subterms.
inline constexpr std::size_t kMostMentions = 64;
/// Bounds are pushed down only into terms up to this size.
inline constexpr std::uint32_t kLargestPropagated = 64;

/// Of an equation's summands, the newest ones may be solved for.
inline constexpr std::size_t kMostSolvable = 8;
/// The summands of an equation that is used as a rewrite. Running sums would else grow without end.
inline constexpr std::size_t kLongestEquation = 24;
/// Of the facts about a factor, the newest ones are read.
inline constexpr int kMostEquationsRead = 32;

// Provers

/// These bound the memory of the two evaluating methods.
inline constexpr std::size_t kMostPiecesHeld = 1U << 20U;
inline constexpr std::size_t kMostRowsHeld = 1U << 17U;
/// Claims about terms above this size draw on `Limits::patience`. Each proof gives some back.
inline constexpr std::uint32_t kLargeTerm = 24;
inline constexpr std::int64_t kProofsPerPatience = 4;
/// Z3 is told this many of the facts that are tied to a claim, the nearest ones.
inline constexpr std::size_t kMostFactsTold = 512;
/// And none of more operators than this, as its steps do not count the work of taking one in.
inline constexpr std::uint32_t kLargestFactTold = 256;

/// Leaves that more facts tie together get no points, as each would be checked against them all.
inline constexpr std::size_t kMostSampledFacts = 256;
inline constexpr int kMendingRounds = 6;
/// The values that are computed in all, to make one group of points satisfy its facts.
inline constexpr std::int64_t kMostMendingWork = 200'000;

/// A term in one variable with a longer period or more pieces has no profile.
inline constexpr std::int64_t kLongestPeriod = 72;
inline constexpr std::size_t kMostPieces = 256;
/// A piece whose quotient takes this few values becomes steps, and so needs no longer period.
inline constexpr Wide kMostStairs = 8;

/// The monotone prover's work for one claim. The linear prover is as quick on linear ones that take
/// longer.
inline constexpr std::int64_t kMonotoneSteps = 100'000;
inline constexpr std::int64_t kMonotoneStepsIfLinear = 100;
inline constexpr int kDeepestMonotone = 16;

/// The facts that it looks at for one claim, and the summands of a sum that it opens.
inline constexpr int kMostMonotoneFacts = 32;
inline constexpr std::size_t kMostMonotoneSummands = 24;

/// The linear prover's cuts in a row. Cuts that have not ended by then seldom do.
inline constexpr int kMostCuts = 40;
/// Where products are only unknowns, an integer point is seldom a real one.
inline constexpr int kMostCutsIfNonlinear = 4;
inline constexpr std::size_t kMostProductLemmas = 8;

/// Changes of basis in the search for a better cut.
inline constexpr int kMostCutMoves = 6;

/// With this many unknowns nothing more is opened, which leaves room for the last one's operands.
inline constexpr std::size_t kEnoughUnknowns = 48;
inline constexpr std::size_t kMostLinearOperands = 24;
inline constexpr std::size_t kMostFormulas = 1024;
inline constexpr std::size_t kMostLinearFacts = 24;
inline constexpr int kDeepestLinear = 32;

/// `bounds` searches this far for an end that the analyses lack.
inline constexpr Wide kFarthestBound = Wide{1} << 40U;

// Z3

/// Every check costs time for every fact, so those beyond this are kept from Z3. A counterexample
/// is still tested against them.
inline constexpr std::size_t kMaxFactTerms = 20'000;

/// With this many unknowns, Z3's tableau can fill in, and steps no longer bound time or memory.
inline constexpr std::size_t kLargeProblem = 500;
inline constexpr std::uint64_t kMaxBytesPerCheck = std::uint64_t{200} << 20U;
inline constexpr std::chrono::seconds kMaxTimePerCheck{10};

/// Rounds of lemmas about products, for one claim.
inline constexpr int kMaxLemmaRounds = 24;

/// How many monomials the unfolding of quotients may reach.
inline constexpr std::size_t kMostUnfoldedMonomials = 48;

/// The search for equal factors: candidates for each, queries in all, and Z3's steps for one.
inline constexpr std::size_t kMaxSweepCandidates = 8;
inline constexpr int kMaxSweepQueries = 300;
inline constexpr unsigned kStepsPerSweepQuery = 20'000;

/// Terms evaluated at small points, before a theorem goes to Z3.
inline constexpr std::int64_t kOrderedEvaluations = 20'000;
/// Another order seldom settles a statement of more operators, and each try takes seconds.
inline constexpr std::size_t kLargestRetried = 2'000;

/// Z3 is told the single bits of `&`, up to so many, for so many of them. Symbolic powers of two
/// split that many pairs of operands.
inline constexpr int kMostUnfoldedBits = 12;
inline constexpr std::size_t kMostUnfoldedConjunctions = 32;
inline constexpr std::size_t kMostSplitConjunctions = 24;
/// A function of more operands than this is not multiplied out into their conjunctions.
inline constexpr std::size_t kMostBitAtoms = 4;
/// A theorem goes to bit-vectors if no term needs more bits than the first, nor all the second.
inline constexpr unsigned kWidestBitVector = 200;
inline constexpr std::size_t kMostBitVectorBits = 20'000;
inline constexpr std::int64_t kBitVectorSteps = 5'000'000;

/// The search for twins that are equal: Z3's steps for one pair, and the queries in all.
inline constexpr unsigned kStepsPerTwinQuery = 150'000;
inline constexpr int kMostTwinQueries = 60;

/// Each condition of a rule that is solved for a variable can double the size of its statement.
inline constexpr std::size_t kMaxSolvedConditions = 6;

// Rewriting

/// Bounds the stack, and ends a rule that grows a term without end.
inline constexpr int kDeepestRewrite = 96;
/// Back-off on insertion: a rule that has missed many huge terms in a row is tried on only a few
/// more, until it fires again. The period is prime, so as not to fall in step with a chain's.
inline constexpr std::uint32_t kHugeTerm = 200;
inline constexpr std::uint32_t kFreeMisses = 64;
inline constexpr std::uint32_t kMissesPerTry = 31;

/// Of a class, the newest members are matched.
inline constexpr std::size_t kMostMembersMatched = 8;

/// The largest size that the guard `small` lets through.
inline constexpr std::uint32_t kLargestSmallTerm = 12;

/// Patterns are walked as trees, so their size is limited as trees.
inline constexpr std::size_t kLargestPatternTree = 2048;
inline constexpr std::size_t kMostPatternProducts = 32;

/// A term in one variable is fitted as soon as it grows past this size.
inline constexpr std::uint32_t kLargestUnfitted = 40;
inline constexpr std::size_t kLargestFittedRegion = 256;
/// A part that more sums absorb gets a class, so that each longer sum does not read it again.
inline constexpr std::uint8_t kMostAbsorptions = 8;

// Templates

inline constexpr std::size_t kMostTemplateUnknowns = 8;

/// A term must be this much larger than its parameter to be worth a leaf.
inline constexpr std::uint32_t kLeastFittedGain = 3;

/// The values that are tried for one unknown.
inline constexpr std::size_t kMostTemplateCandidates = 8;
/// For one variant, whose unknowns could have very many combinations.
inline constexpr std::int64_t kMostTemplateWork = 1'000'000;

// Extraction

struct ExtractionLimits {
  int rounds = 0;
  /// The search ends after this many rounds in a row without a gain.
  int patience = 0;
  /// Nothing is widened once there are this many more choices than at the start.
  std::size_t choices = 0;
  /// Of local search. A step is a look at one choice.
  std::int64_t steps = 0;
  /// Whether to resubstitute, and to finish with an exact search.
  bool is_thorough = false;
};

inline constexpr ExtractionLimits kDefaultExtraction{
    .rounds = 6, .patience = 2, .choices = 3'000, .steps = 200'000};
inline constexpr ExtractionLimits kMaxExtraction{
    .rounds = 200, .patience = 30, .choices = 50'000, .steps = 10'000'000, .is_thorough = true};

/// A large circuit gets this much more for each operator, to be swept once or twice.
inline constexpr std::int64_t kStepsPerOperator = 50;
/// At `max`, the engine's extractor gets so many steps, for a circuit of up to so many operators.
inline constexpr std::int64_t kExactSteps = 1'000'000;
inline constexpr int kLargestExact = 300;
/// Beyond this many operators, only `max` searches a circuit that already beats the input.
inline constexpr int kLargestAtDefault = 500;

/// These bound the work and the recursion of one move, however large the circuit is.
inline constexpr std::size_t kMostRipped = 48;
inline constexpr int kDeepestResynthesis = 96;
inline constexpr std::int64_t kStepsPerMove = 20'000;
/// The most that is paid in advance for a shared class.
inline constexpr int kDearestShared = 8;

/// How many members of a class are searched for a polynomial.
inline constexpr int kMostMembersExpanded = 32;

/// How many retired members of a selected class get a second chance.
inline constexpr int kMostRetired = 4;

/// In a large circuit a class is compared only with its neighbours, so that there are about this
/// many pairs.
inline constexpr std::size_t kMostPairs = 20'000;
inline constexpr std::size_t kNarrowestWindow = 4;

/// In a longer list a choice may be repeated, which is harmless.
inline constexpr int kMostChoicesCompared = 128;
/// With prices, no operator costs more.
inline constexpr int kDearestOperator = 100;
/// An opaque term costs what it takes to write, but is not counted further than this.
inline constexpr std::size_t kDearestLeaf = 256;

}  // namespace shapesat::rules
