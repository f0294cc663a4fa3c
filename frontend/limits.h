// The caps on what reading, printing and lowering a program may take.
#pragma once

#include <cstddef>
#include <cstdint>

namespace shapesat::frontend {

// Reading.

/// How deep blocks may nest. Each `elif`, and each `if` that may return, is one level more.
inline constexpr std::size_t kMaxBlockDepth = 300;
/// The most items that a tuple may hold, those of the tuples in it included.
inline constexpr std::size_t kMaxItems = 1'000'000;
/// The most parts that `split` makes.
inline constexpr std::int64_t kMaxSplitParts = 10'000;
/// Declarations may refer to one another this deep before they are reached.
inline constexpr std::size_t kMaxForwardReferences = 8;
/// How many ranks are tried where the facts may settle an unknown one.
inline constexpr std::int64_t kCommonRanks = 9;

// Loops and early returns.

/// Loops and early returns have statements read again: in all this often, and this often for each.
inline constexpr std::size_t kReadings = 20'000;
inline constexpr std::size_t kReadingsPerStatement = 32;
/// A statement costs one more reading for this many blocks around it, as its path is part of each
/// question about it.
inline constexpr std::size_t kLevelsPerReading = 4;
/// A loop that needs its counter to be a literal is written out, if it has at most this many
/// passes.
inline constexpr std::int64_t kMaxUnrolledPasses = 256;
/// A loop on scalars alone is written out, so that it folds, if it runs this few statements.
inline constexpr std::size_t kShortLoop = 64;
/// A loop takes two passes to read, for each pass of the one around it. So that this does not
/// double with every level, deeper ones than this start from what their last reading found to
/// change.
inline constexpr std::size_t kLoopsReadAfresh = 4;
/// Inside more loops than this, the facts about what they carry make each question slow.
inline constexpr std::size_t kCheapLoops = 12;

// The work of reading, in steps.

/// The steps that reading may take: in all this many, and this many for each part of an expression.
inline constexpr std::size_t kReadingSteps = 10'000'000;
inline constexpr std::size_t kStepsPerPart = 100;
/// What these cost in steps, going by the memory that they take.
inline constexpr std::size_t kStepsPerTerm = 2;
inline constexpr std::size_t kStepsPerNode = 24;
inline constexpr std::size_t kMessageBytesPerStep = 16;
/// Of source text that is copied.
inline constexpr std::size_t kCopiedBytesPerStep = 1024;
/// Going by the memory that the trail of assignments takes.
inline constexpr std::size_t kStepsPerAssignment = 4;
/// Each item of a `range` is likely to become several terms.
inline constexpr std::size_t kStepsPerRangeItem = 200;

// Questions.

/// `prove` looks for a counterexample to a program with loops in so many runs, of at most so many
/// passes each.
inline constexpr int kCounterexampleRuns = 96;
inline constexpr std::int64_t kPassesPerCounterexample = 5'000;

// Messages and printing.

/// More warnings would not be read.
inline constexpr std::size_t kMaxWarnings = 20;
/// An extent in a message is cut off after this many operators.
inline constexpr std::size_t kShownOperators = 24;
/// A message names this many operands, and the values of this many variables.
inline constexpr std::size_t kShownOperands = 4;
inline constexpr std::size_t kShownVariables = 12;
/// A tensor expression with more operators than this gets a binding.
inline constexpr std::size_t kMaxInlinedOperators = 12;
/// The operators of an extent that a declaration may have. It cannot use bindings.
inline constexpr std::size_t kDeclaredOperators = 1'000;

// Kernels.

/// The most operands of a concatenation or a stack that one kernel reads.
inline constexpr std::size_t kMaxPartsPerKernel = 24;
/// The operations that one kernel may fuse, where a load counts as several. This bounds the time
/// to compile it, and keeps its parameters within CUDA's 4 KiB.
inline constexpr std::size_t kMaxFused = 160;
inline constexpr std::size_t kLoadWeight = 5;
/// The outputs of a scalar program that one kernel stores, for the same two reasons.
inline constexpr std::size_t kMaxOutputsPerKernel = 128;
/// `auto` sends host arrays to a GPU only for so many operations, in all and for each byte copied.
inline constexpr double kLeastWorkForGpu = 0x1p28;
inline constexpr double kLeastWorkPerByte = 16;
/// The factors of a size that are sorted to match the axes of a reshape.
inline constexpr std::size_t kMaxFactors = 64;

}  // namespace shapesat::frontend
