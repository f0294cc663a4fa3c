// Maps a kernel to CUDA threads, in one of three ways: packs, tiles or rows.

#include <algorithm>
#include <array>
#include <bit>

#include "backend/codegen/body_writer.h"
#include "backend/codegen/elements.h"

namespace shapesat::backend {
namespace {

using Kind = Argument::Kind;

constexpr std::int64_t kThreads = 256;
constexpr std::size_t kPackBytes = 16;
/// Eight loads in flight for each thread.
constexpr std::int64_t kTileElements = 8 * kThreads;
/// Two tiles of `f64` still fit the 48 KiB of shared memory that every block may have.
constexpr std::size_t kMaxTiles = 2;

class CudaWriter {
 public:
  explicit CudaWriter(BodyWriter& writer)
      : writer_(&writer),
        text_(&writer.text()),
        terms_(&writer.terms()),
        kernel_(&writer.kernel()) {}

  /// Returns the number of blocks, as the three ways do.
  Expr write(bool by_columns) {
    const bool reduces = !kernel_->find_all(Operation::Reduce).empty();
    if (reduces && !by_columns) return write_rows();
    if (const auto found = find_transposition(*terms_, *kernel_)) return write_tiles(*found);
    return write_packs(reduces || kernel_->failure != kNoValue ? 1 : pack_length());
  }

 private:
  [[nodiscard]] Expr points() const { return product(*terms_, extents(kernel_->loops)); }

  [[nodiscard]] std::int64_t pack_length() const {
    std::size_t widest = 1;
    for (const Store& store : kernel_->stores) {
      widest = std::max(widest, width(kernel_->values[store.value].dtype));
    }
    const Dependence inner(*terms_, *kernel_, kernel_->loops.back().index);
    for (const ValueId id : kernel_->find_all(Operation::Load)) {
      if (inner.of_value(id)) widest = std::max(widest, width(kernel_->values[id].dtype));
    }
    return static_cast<std::int64_t>(kPackBytes / widest);
  }

  /// A thread takes `length` neighbouring points: all at once if it can, and else one by one.
  Expr write_packs(std::int64_t length) {
    const std::string total = writer_->index(points());
    text_->line("const Index first = (block * {} + Index(threadIdx.x)) * {};", kThreads, length);
    text_->line("if (first >= {}) return;", total);
    const Expr blocks = points().ceil_div(kThreads * length);
    if (length == 1) {
      write_point("first");
      return blocks;
    }
    // Short rows would break most packs.
    const auto row = Expr(*terms_, kernel_->loops.back().extent).literal();
    if (row && *row % length != 0 && *row < 32 * length) {
      write_pack_across_rows(length);
    } else if (write_pack_in_row(length)) {
      return blocks;
    }
    text_->put("#pragma unroll 1");
    writer_->open(
        fmt::format("for (Index at = first; at < first + {} && at < {}; ++at)", length, total));
    write_point("at");
    writer_->close();
    return blocks;
  }

  void write_point(const std::string& position) {
    writer_->unravel(position, kernel_->loops);
    for (const ValueId id : kernel_->find_all(Operation::Reduce)) {
      writer_->provide(id, accumulate(id, false));
    }
    writer_->store(position);
  }

  void write_pack_across_rows(std::int64_t length) {
    writer_->open(fmt::format("if (first + {} <= {})", length, writer_->index(points())));
    write_lanes(length, [this] { writer_->unravel("first + lane", kernel_->loops); });
    writer_->close();
  }

  /// Where the pack lies in one run of one row, loads along that row move a pack at a time too.
  /// Returns whether every pack is proved to.
  bool write_pack_in_row(std::int64_t length) {
    const Loop inner = kernel_->loops.back();
    const Runs runs = cut_into_runs(writer_->space(), *kernel_, inner);
    std::vector<Loop> loops = kernel_->loops;
    loops.back().index = runs.start;
    writer_->open("");
    writer_->use(runs.kernel);
    const std::string start = writer_->unravel("first", loops).back();
    const std::string condition = unbroken(runs, start, length);
    if (!condition.empty()) writer_->open("if (" + condition + ")");

    Dependence along(*terms_, runs.kernel, inner.index);
    Substitution at_start(*terms_);
    at_start.replace(inner.index, runs.start);
    std::vector<std::pair<ValueId, std::string>> packed;
    for (const ValueId id : kernel_->find_all(Operation::Load)) {
      const Value& load = runs.kernel.values[id];
      const auto stride = along.literal_stride(load.term);
      if ((stride != 1 && stride != -1) || along.of_term(load.guard)) continue;
      write_pack_load(id, Expr(*terms_, at_start(load.term)) - (stride == 1 ? 0 : length - 1),
                      length);
      packed.emplace_back(id, stride == 1 ? "lane" : fmt::format("{} - lane", length - 1));
    }
    write_lanes(length, [&] {
      text_->line("[[maybe_unused]] const Index {} = {} + lane;", writer_->bind(inner.index),
                  start);
      for (const auto& [id, lane] : packed)
        writer_->provide(id, fmt::format("pack{}.at[{}]", id, lane));
    });
    if (!condition.empty()) writer_->close();
    writer_->close();
    return condition.empty();
  }

  /// That the pack crosses neither the row's end nor a cut, as far as that is not proved.
  std::string unbroken(const Runs& runs, const std::string& start, std::int64_t length) {
    const auto is_multiple = [&](TermId id) {
      return writer_->space().proves((Expr(*terms_, id) % length).equals(0));
    };
    const TermId extent = kernel_->loops.back().extent;
    const bool whole_packs = is_multiple(extent);
    std::vector<std::string> conditions;
    if (!whole_packs)
      conditions.push_back(fmt::format("{} + {} <= {}", start, length, writer_->index(extent)));
    for (const TermId cut : runs.cuts) {
      if (whole_packs && is_multiple(cut)) continue;
      conditions.push_back(
          fmt::format("({0} <= {1} || {0} >= {1} + {2})", writer_->index(cut), start, length));
    }
    return fmt::to_string(fmt::join(conditions, " && "));
  }

  void write_pack_load(ValueId id, Expr lowest, std::int64_t length) {
    const Value& load = writer_->kernel().values[id];
    const std::string type = fmt::format("Pack<{}, {}>", type_name(load.dtype), length);
    const std::string buffer = writer_->parameter({Kind::Source, load.buffer});
    std::string pack =
        fmt::format("load_pack<{}>(&{}[{}])", length, buffer, writer_->index(lowest));
    if (!Expr(*terms_, load.guard).is(1)) {
      pack = fmt::format("{} ? {} : {}{{}}", writer_->index(load.guard), pack, type);
    }
    text_->line("const {} pack{} = {};", type, id, pack);
  }

  /// Computes a whole pack of each result, stores it and returns.
  void write_lanes(std::int64_t length, const std::function<void()>& enter_lane) {
    const std::vector<Store>& stores = kernel_->stores;
    for (const Store& store : stores) {
      text_->line("Pack<{}, {}> result{};", type_name(kernel_->values[store.value].dtype), length,
                  store.buffer);
    }
    text_->put("#pragma unroll");
    writer_->open(fmt::format("for (int lane = 0; lane < {}; ++lane)", length));
    enter_lane();
    for (const Store& store : stores) {
      text_->line("result{}.at[lane] = {};", store.buffer, writer_->value(store.value));
    }
    writer_->close();
    for (const Store& store : stores) {
      text_->line("store_pack({} + first, result{});",
                  writer_->parameter({Kind::Destination, store.buffer}), store.buffer);
    }
    text_->put("return;");
  }

  /// A block reads a tile along one loop into shared memory, and writes it along the innermost.
  Expr write_tiles(Transposition transposition) {
    transposition.loads.resize(std::min(transposition.loads.size(), kMaxTiles));
    const Loop across = kernel_->loops[transposition.loop];
    const Loop inner = kernel_->loops.back();
    const auto side = [this](const Loop& loop, std::int64_t longest) {
      const std::int64_t extent = Expr(*terms_, loop.extent).literal().value_or(longest);
      return static_cast<std::int64_t>(
          std::bit_ceil(static_cast<std::uint64_t>(std::min(extent, longest))));
    };
    const std::int64_t height =
        side(inner, 64) < 64 ? kTileElements / side(inner, 64) : side(across, 32);
    const std::int64_t length = kTileElements / height;

    std::vector<Loop> grid = kernel_->loops;
    grid[transposition.loop] =
        writer_->space().add_loop(Expr(*terms_, across.extent).ceil_div(height).id());
    grid.back() = writer_->space().add_loop(Expr(*terms_, inner.extent).ceil_div(length).id());
    const std::vector<std::string> corner = writer_->unravel("block", grid);
    const auto sweep = [&](bool reading, const std::function<void(const std::string&)>& visit) {
      text_->put("#pragma unroll");
      writer_->open(
          fmt::format("for (unsigned pass = 0; pass < {}; ++pass)", kTileElements / kThreads));
      text_->line("const unsigned at = pass * {} + threadIdx.x;", kThreads);
      text_->line("const int row = int(at {0} {2}), column = int(at {1} {2});", reading ? '%' : '/',
                  reading ? '/' : '%', reading ? height : length);
      writer_->define(across.index,
                      fmt::format("{} * {} + row", corner[transposition.loop], height));
      writer_->define(inner.index, fmt::format("{} * {} + column", corner.back(), length));
      const std::string rows = writer_->index(across.extent);
      const std::string columns = writer_->index(inner.extent);
      writer_->open(fmt::format("if ({} < {} && {} < {})", writer_->index(across.index), rows,
                                writer_->index(inner.index), columns));
      visit(fmt::format("[skewed(column * {} + row)]", height));
      writer_->close();
      writer_->close();
      text_->put("__syncthreads();");
    };

    for (const ValueId id : transposition.loads) {
      text_->line("__shared__ {} tile{}[{}];", type_name(kernel_->values[id].dtype), id,
                  kTileElements + kTileElements / 32);
    }
    sweep(true, [&](const std::string& cell) {
      for (const ValueId id : transposition.loads)
        text_->line("tile{}{} = {};", id, cell, writer_->value(id));
    });
    sweep(false, [&](const std::string& cell) {
      for (const ValueId id : transposition.loads)
        writer_->provide(id, fmt::format("tile{}{}", id, cell));
      writer_->store(
          writer_->index(flatten(*terms_, indices(kernel_->loops), extents(kernel_->loops))));
    });
    return product(*terms_, extents(grid));
  }

  /// A group of threads takes a row: it shares each reduction, and then the row's own points.
  Expr write_rows() {
    const std::vector<ValueId> reductions = kernel_->find_all(Operation::Reduce);
    const Loop inner = kernel_->loops.back();
    const Dependence along(*terms_, *kernel_, inner.index);
    const bool has_inner =
        std::ranges::none_of(reductions, [&](ValueId id) { return along.of_value(id); });
    const std::span outer(kernel_->loops.data(), kernel_->loops.size() - (has_inner ? 1 : 0));
    const Expr rows = product(*terms_, extents(outer));
    Expr longest = has_inner ? Expr(*terms_, inner.extent) : rows.with(1);
    for (const ValueId id : reductions) {
      longest = longest.at_least(writer_->space().magnitude(kernel_->values[id].loops[0].extent));
    }

    text_->line("const int shift = int({}), lanes = 1 << shift;",
                writer_->index(by_lanes(longest, [](int shift) { return shift; })));
    text_->put("const Index lane = Index(threadIdx.x) & (lanes - 1);");
    text_->line("const Index slot = block * ({} >> shift) + Index(threadIdx.x >> shift);",
                kThreads);
    text_->put(
        "// Threads past the last row repeat it, because shuffles and barriers need them all.");
    text_->line("const Index row = least<Index>(slot, {} - 1);", writer_->index(rows));
    writer_->unravel("row", outer);
    for (const ValueId id : reductions) {
      const Value& reduce = kernel_->values[id];
      const std::array<std::string, 2> pair{"a", "b"};
      writer_->provide(
          id, fmt::format("across_lanes({0}, lanes, []({1} a, {1} b) {{ return {1}({2}); }})",
                          accumulate(id, true), type_name(reduce.dtype),
                          element_expression(reduce.combine, reduce.dtype, pair)));
    }
    text_->line("if (slot != row{}) return;", has_inner ? "" : " || lane != 0");
    if (has_inner) {
      open_loop(inner, true);
      writer_->store(
          fmt::format("row * {} + {}", writer_->index(inner.extent), writer_->index(inner.index)));
      writer_->close();
    } else {
      writer_->store("row");
    }
    return rows.ceil_div(by_lanes(longest, [](int shift) { return kThreads >> shift; }));
  }

  /// `choice` of the logarithm of the threads in a group. Each gets about four elements of a short
  /// row; a warp takes a longer row, and a block a very long one.
  static Expr by_lanes(Expr longest, const std::function<std::int64_t(int)>& choice) {
    Expr result = (longest <= 2048).choose(choice(5), choice(8));
    for (int shift = 4; shift >= 0; --shift)
      result = (longest <= 4 << shift).choose(choice(shift), result);
    return result;
  }

  /// With `shared`, the lanes of a row take turns. Counting their passes with a shift keeps the
  /// compiler from dividing by the step to unroll the loop.
  void open_loop(const Loop& loop, bool shared) {
    const std::string extent = writer_->index(loop.extent);
    text_->put("#pragma unroll 4");
    if (shared) {
      writer_->open(
          fmt::format("for (Index pass = 0; pass <= ({} - 1 - lane) >> shift; ++pass)", extent));
      writer_->define(loop.index, "lane + (pass << shift)");
    } else {
      writer_->open(
          fmt::format("for (Index {0} = 0; {0} < {1}; ++{0})", writer_->bind(loop.index), extent));
    }
  }

  /// One thread's share of a reduction.
  std::string accumulate(ValueId id, bool shared) {
    const Value& reduce = kernel_->values[id];
    std::string total = fmt::format("total{}", id);
    text_->line("{} {} = {};", type_name(reduce.dtype), total,
                identity_element(reduce.combine, reduce.dtype));
    open_loop(reduce.loops[0], shared);
    const std::array operands{total, writer_->value(reduce.operands[0])};
    text_->line("{} = {};", total, element_expression(reduce.combine, reduce.dtype, operands));
    writer_->close();
    return total;
  }

  BodyWriter* writer_;
  Text* text_;
  Terms* terms_;
  const Kernel* kernel_;
};

std::string after_commas(const std::vector<std::string>& parts) {
  return parts.empty() ? "" : fmt::format(", {}", fmt::join(parts, ", "));
}

}  // namespace

KernelCode write_cuda_kernel(BodyWriter& writer, std::size_t number, bool by_columns) {
  const Expr blocks = CudaWriter(writer).write(by_columns);
  // The narrow variant is launched only if its blocks fit one grid.
  constexpr std::string_view kFunctions = R"(template <class Index>
__device__ __forceinline__ void kernel_{0}(const Index block{1}) {{
{2}}}
KERNEL void kernel_{0}_32(const i64{3}) {{
  kernel_{0}<i32>(blockIdx.x{4});
}}
KERNEL void kernel_{0}_64(const i64 blocks{3}) {{
  for (i64 block = blockIdx.x; block < blocks; block += gridDim.x) {{
    kernel_{0}<i64>(block{4});
  }}
}}
)";
  return {fmt::format(kFunctions, number, after_commas(writer.declarations("Index")),
                      writer.text().str(), after_commas(writer.declarations("i64")),
                      after_commas(writer.parameter_names())),
          writer.launch(number, blocks)};
}

}  // namespace shapesat::backend
