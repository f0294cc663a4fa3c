// The three ways to map a kernel to CUDA threads. Each writes the statements of one block.
#pragma once

#include <optional>

#include "backend/codegen/body_writer.h"

namespace shapesat::backend {

inline constexpr std::int64_t kThreads = 256;
/// The most that one instruction of a thread loads or stores.
inline constexpr std::size_t kPackBytes = 16;

struct Schedule {
  Expr blocks;
  /// See `CudaBody`.
  Expr suits;
};

/// A thread takes neighbouring points, and runs their reductions by itself.
[[nodiscard]] Schedule write_packs(BodyWriter& writer);

/// A block reads a tile along one loop into shared memory, and writes it along the innermost.
/// Writes nothing if the extents are known to leave most of a tile empty.
[[nodiscard]] std::optional<Schedule> write_tiles(BodyWriter& writer, Transposition transposition);

/// A group of threads takes a row: it shares each reduction, and then the row's own points. With
/// `may_hold`, what is needed twice stays in registers, which suits only rows that fit there.
[[nodiscard]] Schedule write_rows(BodyWriter& writer, bool may_hold);

// A pack of each result.

void declare_result_packs(BodyWriter& writer, std::int64_t length);
/// Gives element `lane` of each its value.
void fill_result_packs(BodyWriter& writer, std::string_view lane);
/// `more` are the further arguments of `store_pack`, each after a comma.
void store_result_packs(BodyWriter& writer, std::string_view position, std::string_view more = "");

/// Opens a loop that the compiler unrolls.
void open_unrolled(BodyWriter& writer, std::string_view counter, std::int64_t count);

}  // namespace shapesat::backend
