// Maps a kernel to loops that threads can share and a compiler can vectorize.

#include <algorithm>
#include <array>

#include "backend/codegen/body_writer.h"
#include "backend/codegen/elements.h"

namespace shapesat::backend {
namespace {

/// Trailing loops of fixed extents stay whole up to this many points, so they can be unrolled.
constexpr std::int64_t kMaxFixedPoints = 1024;
/// A fixed loop this short is unrolled, which decides its conditions without cutting it.
constexpr std::int64_t kUnrolled = 16;
/// The totals of this many columns stay in the first cache.
constexpr std::int64_t kColumns = 1024;
constexpr std::int64_t kTileSide = 64;
/// A longer sum of `f32` is kept in `f64`, since it is not summed pairwise.
constexpr std::int64_t kShortSum = 1024;

/// A loop of the kernel, or the part of it that one tile covers.
struct Range {
  Loop loop;
  Expr from;
  Expr to;
};

/// Threads share the points of the grid, which are numbered in row-major order. Each of them runs
/// the ranges in full.
class CpuWriter {
 public:
  CpuWriter(BodyWriter& writer, bool by_columns)
      : writer_(&writer),
        text_(&writer.text()),
        terms_(&writer.terms()),
        kernel_(&writer.kernel()),
        reductions_(kernel_->find_all(Operation::Reduce)),
        by_columns_(by_columns),
        grid_(kernel_->loops) {
    schedule();
  }

  /// Returns the number of points in the grid.
  Expr write() {
    const std::vector<std::string> names = writer_->unravel("first", grid_, "Index");
    const bool wraps = grid_.size() > 1;
    if (wraps) {
      writer_->open("while (first < last)");
      text_->line("const Index end = least<Index>({}, {} + (last - first));",
                  writer_->index(grid_.back().extent), names.back());
    }
    write_loop(0, grid_.back(), names.back(), wraps ? "end" : "last");
    if (wraps) {
      text_->line("first += end - {};", names.back());
      text_->line("{} = 0;", names.back());
      for (std::size_t k = grid_.size() - 2; k > 0; --k) {
        text_->line("if (++{} < {}) continue;", names[k], writer_->index(grid_[k].extent));
        text_->line("{} = 0;", names[k]);
      }
      text_->line("++{};", names[0]);
      writer_->close();
    }
    return product(*terms_, extents(grid_));
  }

 private:
  void schedule() {
    const std::size_t innermost = grid_.size() - 1;
    if (by_columns_) {
      tile(innermost, kColumns);
    } else if (const auto found = find_transposition(*terms_, *kernel_)) {
      tile(innermost, kTileSide);
      tile(found->loop, kTileSide);
    } else if (!reductions_.empty()) {
      if (!reductions_change_with(grid_.back())) keep_whole(innermost);
    } else {
      for (std::int64_t points = 1; grid_.size() > 1;) {
        const auto extent = Expr(*terms_, grid_.back().extent).literal();
        if (!extent || *extent > kMaxFixedPoints / points) break;
        points *= *extent;
        keep_whole(grid_.size() - 1);
      }
    }
    if (grid_.empty()) grid_.push_back(writer_->space().add_loop(terms_->integer(1)));
  }

  [[nodiscard]] bool reductions_change_with(const Loop& loop) const {
    const Dependence along(*terms_, *kernel_, loop.index);
    return std::ranges::any_of(reductions_, [&](ValueId id) { return along.of_value(id); });
  }

  void keep_whole(std::size_t k) {
    const Loop loop = grid_[k];
    ranges_.insert(ranges_.begin(), {loop, integer(*terms_, 0), Expr(*terms_, loop.extent)});
    grid_.erase(grid_.begin() + static_cast<std::ptrdiff_t>(k));
  }

  void tile(std::size_t k, std::int64_t side) {
    const Loop loop = grid_[k];
    const Expr extent(*terms_, loop.extent);
    if (extent.literal().value_or(side + 1) <= side) {
      keep_whole(k);
      return;
    }
    const Loop tiles = writer_->space().add_loop(extent.ceil_div(side).id());
    const Expr from = Expr(*terms_, tiles.index) * side;
    ranges_.insert(ranges_.begin(), {loop, from, (from + side).at_most(extent)});
    grid_[k] = tiles;
  }

  /// `depth` 0 is the last loop of the grid, and the others are the ranges.
  void write_loop(std::size_t depth, const Loop& loop, const std::string& from,
                  const std::string& to) {
    if (depth < ranges_.size()) {
      const Range& range = ranges_[depth];
      open_loop(loop, from, to);
      const std::string inner_from = writer_->index(range.from);
      write_loop(depth + 1, range.loop, inner_from, writer_->index(range.to));
      writer_->close();
    } else if (by_columns_) {
      write_columns(loop, from, to);
    } else if (reductions_change_with(loop)) {
      open_loop(loop, from, to);
      for (const ValueId id : reductions_) write_row_total(id);
      store();
      writer_->close();
    } else {
      for (const ValueId id : reductions_) write_row_total(id);
      write_runs(loop, from, to);
    }
  }

  void open_loop(const Loop& loop, std::string_view from, std::string_view to) {
    const std::string index = writer_->bind(loop.index);
    writer_->open(fmt::format("for (Index {0} = {1}; {0} < {2}; ++{0})", index, from, to));
  }

  void write_points(const Loop& loop, std::string_view from, std::string_view to) {
    writer_->hoist(kernel_->results(), loop);
    open_loop(loop, from, to);
    store();
    writer_->close();
  }

  void store() {
    writer_->store(
        writer_->index(flatten(*terms_, indices(kernel_->loops), extents(kernel_->loops))));
  }

  /// Within a run no condition changes, so the compiler can move the conditions out of the loop.
  void write_runs(const Loop& loop, const std::string& from, const std::string& to) {
    const Runs runs = cut_into_runs(writer_->space(), *kernel_, loop);
    if (runs.cuts.empty() ||
        Expr(*terms_, loop.extent).literal().value_or(kUnrolled + 1) <= kUnrolled) {
      write_points(loop, from, to);
      return;
    }
    const std::string start = writer_->bind(runs.start);
    writer_->open(
        fmt::format("for (Index {0} = {1}, stop; {0} < {2}; {0} = stop)", start, from, to));
    writer_->use(runs.kernel);
    text_->line("stop = {};", to);
    for (const TermId cut : runs.cuts) {
      text_->line("if ({0} < {1}) stop = least<Index>(stop, {1});", start, writer_->index(cut));
    }
    write_points(loop, start, "stop");
    writer_->close();
  }

  /// The pragmas allow the compiler to reorder a reduction of floats, and so to vectorize it.
  void write_row_total(ValueId id) {
    const Value& reduce = kernel_->values[id];
    const Loop& loop = reduce.loops[0];
    const bool sums = reduce.combine == Operation::Add;
    const bool is_long = Expr(*terms_, loop.extent).literal().value_or(kShortSum + 1) > kShortSum;
    const bool tracks_nan = is_float(reduce.dtype) && !sums;
    const std::string total = fmt::format("total{}", id);
    const std::string extent = writer_->index(loop.extent);
    const DType dtype = reduce.dtype == DType::F32 && sums && is_long ? DType::F64 : reduce.dtype;
    text_->line("{} {} = {};", type_name(dtype), total, identity_element(reduce.combine, dtype));
    if (tracks_nan) text_->line("int nans{} = 0;", id);
    writer_->open(fmt::format("if ({} > 0)", extent));
    writer_->hoist(reduce.operands, loop);
    if (tracks_nan) {
      text_->line("#pragma omp simd reduction({} : {}) reduction(| : nans{})",
                  reduce.combine == Operation::Max ? "max" : "min", total, id);
    } else if (is_float(dtype)) {
      text_->line("#pragma omp simd reduction(+ : {})", total);
    }
    open_loop(loop, "0", extent);
    const std::array operands{total, writer_->value(reduce.operands[0])};
    if (tracks_nan) {
      text_->line("nans{0} |= {1} != {1};", id, operands[1]);
      text_->line("{0} = {1} {2} {0} ? {1} : {0};", total, operands[1],
                  reduce.combine == Operation::Max ? '>' : '<');
    } else {
      text_->line("{} = {};", total, element_expression(reduce.combine, dtype, operands));
    }
    writer_->close();
    writer_->close();
    writer_->provide(
        id, tracks_nan ? fmt::format("nans{} != 0 ? not_a_number() : {}", id, total) : total);
  }

  /// The reduced loop goes outside the loop over a tile of columns.
  void write_columns(const Loop& loop, const std::string& from, const std::string& to) {
    const std::int64_t length =
        std::min(Expr(*terms_, loop.extent).literal().value_or(kColumns), kColumns);
    text_->line("const Index corner = {};", from);
    const auto total = [&](ValueId id) {
      return fmt::format("totals{}[{} - corner]", id, writer_->index(loop.index));
    };
    for (const ValueId id : reductions_) {
      const Value& reduce = kernel_->values[id];
      text_->line("{} totals{}[{}];", type_name(reduce.dtype), id, length);
      open_loop(loop, "corner", to);
      text_->line("{} = {};", total(id), identity_element(reduce.combine, reduce.dtype));
      writer_->close();
      open_loop(reduce.loops[0], "0", writer_->index(reduce.loops[0].extent));
      open_loop(loop, "corner", to);
      for (const ValueId earlier : reductions_) {
        if (earlier < id) writer_->provide(earlier, total(earlier));
      }
      const std::array operands{total(id), writer_->value(reduce.operands[0])};
      text_->line("{} = {};", operands[0],
                  element_expression(reduce.combine, reduce.dtype, operands));
      writer_->close();
      writer_->close();
    }
    open_loop(loop, "corner", to);
    for (const ValueId id : reductions_) writer_->provide(id, total(id));
    store();
    writer_->close();
  }

  BodyWriter* writer_;
  Text* text_;
  Terms* terms_;
  const Kernel* kernel_;
  std::vector<ValueId> reductions_;
  bool by_columns_;
  std::vector<Loop> grid_;
  std::vector<Range> ranges_;
};

}  // namespace

KernelCode write_cpu_kernel(BodyWriter& writer, std::size_t number, bool by_columns) {
  const Expr items = CpuWriter(writer, by_columns).write();
  const Launch launch = writer.launch(number, items);
  const std::string parameters = declarations(writer.module(), launch.arguments, "Index");
  // Inlining could lose what `__restrict__` says.
  return {fmt::format("static __attribute__((noinline)) void kernel_{}(Index first, const Index "
                      "last{}) {{\n{}}}\n",
                      number, parameters, writer.text().str()),
          launch};
}

}  // namespace shapesat::backend
