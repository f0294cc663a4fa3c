#include <algorithm>
#include <array>

#include "backend/codegen/cuda_schedules.h"
#include "backend/codegen/elements.h"

namespace shapesat::backend {
namespace {

using Kind = Argument::Kind;

class PackWriter {
 public:
  explicit PackWriter(BodyWriter& writer)
      : writer_(&writer),
        text_(&writer.text()),
        terms_(&writer.terms()),
        kernel_(&writer.kernel()) {}

  /// Returns the number of blocks.
  Expr write() {
    const bool reduces = !kernel_->find_all(Operation::Reduce).empty();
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
      writer_->provide(id, accumulate(id));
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
    declare_result_packs(*writer_, length);
    open_unrolled(*writer_, "lane", length);
    enter_lane();
    fill_result_packs(*writer_, "lane");
    writer_->close();
    store_result_packs(*writer_, "first");
    text_->put("return;");
  }

  std::string accumulate(ValueId id) {
    const Value& reduce = kernel_->values[id];
    std::string total = fmt::format("total{}", id);
    text_->line("{} {} = {};", type_name(reduce.dtype), total,
                identity_element(reduce.combine, reduce.dtype));
    const std::string extent = writer_->index(reduce.loops[0].extent);
    text_->put("#pragma unroll 4");
    writer_->open(fmt::format("for (Index {0} = 0; {0} < {1}; ++{0})",
                              writer_->bind(reduce.loops[0].index), extent));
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

}  // namespace

Schedule write_packs(BodyWriter& writer) {
  return {PackWriter(writer).write(), {writer.terms(), writer.terms().boolean(true)}};
}

void declare_result_packs(BodyWriter& writer, std::int64_t length) {
  const Kernel& kernel = writer.kernel();
  for (const Store& store : kernel.stores) {
    writer.text().line("Pack<{}, {}> result{};", type_name(kernel.values[store.value].dtype),
                       length, store.buffer);
  }
}

void fill_result_packs(BodyWriter& writer, std::string_view lane) {
  for (const Store& store : writer.kernel().stores) {
    writer.text().line("result{}.at[{}] = {};", store.buffer, lane, writer.value(store.value));
  }
}

void store_result_packs(BodyWriter& writer, std::string_view position, std::string_view more) {
  for (const Store& store : writer.kernel().stores) {
    writer.text().line("store_pack({} + {}, result{}{});",
                       writer.parameter({Kind::Destination, store.buffer}), position, store.buffer,
                       more);
  }
}

void open_unrolled(BodyWriter& writer, std::string_view counter, std::int64_t count) {
  writer.text().put("#pragma unroll");
  writer.open(fmt::format("for (int {0} = 0; {0} < {1}; ++{0})", counter, count));
}

}  // namespace shapesat::backend
