#include <algorithm>
#include <bit>

#include "backend/codegen/cuda_schedules.h"

namespace shapesat::backend {
namespace {

/// Two tiles of `f64` still fit the 48 KiB of shared memory that every block may have.
constexpr std::size_t kMaxTiles = 2;
constexpr std::int64_t kSmallestTile = 2048;

int log_of(std::int64_t power) { return std::countr_zero(static_cast<std::uint64_t>(power)); }

/// A tile has a fixed number of elements. The host picks its height, `1 << shift`.
class TileWriter {
 public:
  TileWriter(BodyWriter& writer, Transposition transposition)
      : writer_(&writer),
        text_(&writer.text()),
        terms_(&writer.terms()),
        kernel_(&writer.kernel()),
        loads_(std::move(transposition.loads)),
        axis_(transposition.loop),
        across_(kernel_->loops[axis_]),
        inner_(kernel_->loops.back()),
        rows_(*terms_, across_.extent),
        columns_(*terms_, inner_.extent) {
    loads_.resize(std::min(loads_.size(), kMaxTiles));
    std::size_t widest = 1;
    for (const ValueId id : loads_) widest = std::max(widest, width(kernel_->values[id].dtype));
    for (const Store& store : kernel_->stores)
      widest = std::max(widest, width(kernel_->values[store.value].dtype));
    pack_ = static_cast<std::int64_t>(kPackBytes / widest);
    elements_ = std::max(kSmallestTile, 2 * kThreads * pack_);
  }

  std::optional<Schedule> write() {
    const Expr suits = rows_.at_most(elements_) * columns_.at_most(elements_) >= elements_ / 4;
    if (suits.is(0)) return std::nullopt;
    std::vector<Loop> grid = kernel_->loops;
    const auto tiles = [&](const auto& count) {
      return writer_->space().add_loop(by_shift(count).id());
    };
    grid[axis_] = tiles([&](int shift) { return rows_.ceil_div(std::int64_t{1} << shift); });
    grid.back() = tiles([&](int shift) { return columns_.ceil_div(elements_ >> shift); });
    const std::vector<std::string> corner = writer_->unravel("block", grid);
    text_->line("const int shift = int({}), width_shift = {} - shift;",
                writer_->index(by_shift([&](int shift) { return rows_.with(shift); })),
                log_of(elements_));
    text_->line("const Index top = {} << shift, left = {} << width_shift;", corner[axis_],
                corner.back());
    read();
    text_->put("__syncthreads();");
    write_results();
    text_->put("__syncthreads();");
    return Schedule{product(*terms_, extents(grid)), suits};
  }

 private:
  /// `choice` of the shift. A tile is about square, unless an extent is shorter than its side.
  Expr by_shift(const std::function<Expr(int)>& choice) const {
    const int whole = log_of(elements_);
    Expr result = choice(whole / 2);
    for (int shift = whole / 2 - 1; shift >= log_of(pack_); --shift)
      result = (rows_ <= 1 << shift).choose(choice(shift), result);
    for (int shift = whole / 2 + 1; shift <= whole; ++shift)
      result = (columns_ <= elements_ >> shift).choose(choice(shift), result);
    return result;
  }

  /// Opens the loop in which each thread takes `length` neighbouring cells at a time.
  void open_passes(std::int64_t length, bool along_rows) {
    open_unrolled(*writer_, "pass", elements_ / kThreads / length);
    text_->line("const int at = (pass * {} + int(threadIdx.x)) * {};", kThreads, length);
    text_->put(along_rows
                   ? "const int row = at & ((1 << shift) - 1), column = at >> shift;"
                   : "const int row = at >> width_shift, column = at & ((1 << width_shift) - 1);");
  }

  /// Opens a scope that is entered if the cell lies inside the tensor.
  void open_cell(const std::string& row, const std::string& column) {
    writer_->open(fmt::format("if (top + {} < {} && left + {} < {})", row, writer_->index(rows_),
                              column, writer_->index(columns_)));
    writer_->define(across_.index, "top + " + row);
    writer_->define(inner_.index, "left + " + column);
  }

  /// All loads are under way before the first is waited for.
  void read() {
    for (const ValueId id : loads_) {
      const std::string_view type = type_name(kernel_->values[id].dtype);
      text_->line("__shared__ {} tile{}[{}];", type, id, elements_ + elements_ / 32);
      text_->line("Pack<{}, {}> packs{}[{}] = {{}};", type, pack_, id,
                  elements_ / kThreads / pack_);
    }
    open_passes(pack_, true);
    Dependence along(*terms_, *kernel_, across_.index);
    for (const ValueId id : loads_) {
      const Value& load = kernel_->values[id];
      if (along.literal_stride(load.term) == 1 && !along.of_term(load.guard)) {
        open_cell("row", "column");
        const std::string guard = writer_->index(load.guard);
        const std::string offset = writer_->index(load.term);
        text_->line("if ({}) load_pack(packs{}[pass], &{}[{}], {} - top - row);", guard, id,
                    writer_->parameter({Argument::Kind::Source, load.buffer}), offset,
                    writer_->index(rows_));
        writer_->close();
        continue;
      }
      open_unrolled(*writer_, "lane", pack_);
      open_cell("row + lane", "column");
      text_->line("packs{}[pass].at[lane] = {};", id, writer_->value(id));
      writer_->close();
      writer_->close();
    }
    writer_->close();
    open_passes(pack_, true);
    open_unrolled(*writer_, "lane", pack_);
    for (const ValueId id : loads_)
      text_->line("tile{0}[skewed((column << shift) + row + lane)] = packs{0}[pass].at[lane];", id);
    writer_->close();
    writer_->close();
  }

  void provide_loads(std::string_view column) {
    for (const ValueId id : loads_)
      writer_->provide(id, fmt::format("tile{}[skewed(({} << shift) + row)]", id, column));
  }

  std::string position() {
    return writer_->index(flatten(*terms_, indices(kernel_->loops), extents(kernel_->loops)));
  }

  void write_results() {
    const Expr whole_packs = (columns_ % pack_).equals(0);
    const bool never = whole_packs.is(0) || kernel_->failure != kNoValue;
    const bool always = !never && writer_->space().proves(whole_packs);
    if (!never) {
      writer_->open(always ? "" : fmt::format("if ({})", writer_->index(whole_packs)));
      write_result_packs();
      writer_->close();
    }
    if (always) return;
    writer_->open(never ? "" : "else");
    open_passes(1, false);
    open_cell("row", "column");
    provide_loads("column");
    writer_->store(position());
    writer_->close();
    writer_->close();
    writer_->close();
  }

  void write_result_packs() {
    open_passes(pack_, false);
    text_->line("if (top + row >= {} || left + column >= {}) continue;", writer_->index(rows_),
                writer_->index(columns_));
    writer_->define(across_.index, "top + row");
    declare_result_packs(*writer_, pack_);
    open_unrolled(*writer_, "lane", pack_);
    writer_->define(inner_.index, "left + column + lane");
    provide_loads("(column + lane)");
    fill_result_packs(*writer_, "lane");
    writer_->close();
    writer_->define(inner_.index, "left + column");
    store_result_packs(*writer_, "(" + position() + ")");
    writer_->close();
  }

  BodyWriter* writer_;
  Text* text_;
  Terms* terms_;
  const Kernel* kernel_;
  std::vector<ValueId> loads_;
  /// The loop along which the loads walk, and the one along which the stores do.
  std::size_t axis_;
  Loop across_;
  Loop inner_;
  Expr rows_;
  Expr columns_;
  std::int64_t pack_ = 1;
  std::int64_t elements_ = kSmallestTile;
};

}  // namespace

std::optional<Schedule> write_tiles(BodyWriter& writer, Transposition transposition) {
  return TileWriter(writer, std::move(transposition)).write();
}

}  // namespace shapesat::backend
