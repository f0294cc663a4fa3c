#include <algorithm>
#include <array>
#include <set>

#include "backend/codegen/cuda_schedules.h"
#include "backend/codegen/elements.h"

namespace shapesat::backend {
namespace {

constexpr int kWarpShift = 5;
constexpr int kBlockShift = 8;
/// A thread keeps so many packs in flight, and no more of a row that it does not hold.
constexpr std::int64_t kPacksInFlight = 4;
/// The elements of a row that a thread holds, if no more than `kHeldValues` are kept for each.
constexpr std::int64_t kHeldElements = 32;
constexpr std::size_t kHeldValues = 3;

/// One walk along the row: for a reduction, or for the stores.
struct Sweep {
  /// `kNoValue` for the stores.
  ValueId reduce = kNoValue;
  Loop loop;
  std::vector<ValueId> roots;
  /// The loads that move a pack at a time.
  std::vector<ValueId> packed{};
  /// What it keeps in registers for later sweeps, and what it takes from there.
  std::set<ValueId> kept{};
  std::set<ValueId> taken{};
};

/// A kernel as the sweeps that it makes.
class Sweeps {
 public:
  Sweeps(IndexSpace& space, Kernel given, bool may_hold) : kernel_(std::move(given)) {
    const Dependence along(space.terms(), kernel_, kernel_.loops.back().index);
    const std::vector<ValueId> reductions = kernel_.find_all(Operation::Reduce);
    has_inner_ = std::ranges::none_of(reductions, [&](ValueId id) { return along.of_value(id); });
    list();
    const bool is_shared = may_hold && all_.size() > 1 && share_one_loop(space);
    for (Sweep& sweep : all_) trace(space.terms(), sweep, is_shared);
  }

  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const std::vector<Sweep>& all() const { return all_; }
  /// Whether the innermost loop runs along the row. If not, each point is a row.
  [[nodiscard]] bool has_inner() const { return has_inner_; }

  [[nodiscard]] std::size_t count_kept() const {
    std::size_t count = 0;
    for (const Sweep& sweep : all_) count += sweep.kept.size();
    return count;
  }

  /// The narrowest load takes 16 bytes, as far as the widest access then takes 32.
  [[nodiscard]] std::int64_t pack_length() const {
    std::size_t narrowest = sizeof(double);
    std::size_t widest = 1;
    for (const Sweep& sweep : all_) {
      std::vector<ValueId> moved = sweep.packed;
      if (sweep.reduce == kNoValue)
        moved.insert(moved.end(), sweep.roots.begin(), sweep.roots.end());
      for (const ValueId id : moved) {
        narrowest = std::min(narrowest, width(kernel_.values[id].dtype));
        widest = std::max(widest, width(kernel_.values[id].dtype));
      }
    }
    return static_cast<std::int64_t>(std::min(kPackBytes / narrowest, 2 * kPackBytes / widest));
  }

 private:
  void list() {
    all_.clear();
    for (const ValueId id : kernel_.find_all(Operation::Reduce))
      all_.push_back({id, kernel_.values[id].loops[0], kernel_.values[id].operands});
    if (has_inner_) all_.push_back({kNoValue, kernel_.loops.back(), kernel_.results()});
  }

  /// Gives all sweeps the loop of the last, so that what they have in common is one value.
  bool share_one_loop(IndexSpace& space) {
    Terms& terms = space.terms();
    const auto are_equal = [&](TermId a, TermId b) {
      return a == b || space.proves(Expr(terms, a).equals(Expr(terms, b)));
    };
    const Loop common = all_.back().loop;
    Substitution renaming(terms);
    for (const Sweep& sweep : all_) {
      if (space.varies(sweep.loop.extent) || !are_equal(sweep.loop.extent, common.extent))
        return false;
      renaming.replace(sweep.loop.index, common.index);
    }
    kernel_.map_terms(renaming);
    for (const ValueId id : kernel_.find_all(Operation::Reduce))
      kernel_.values[id].loops = {common};
    kernel_.merge_equal_values(are_equal);
    list();
    return true;
  }

  [[nodiscard]] std::vector<bool> values_from_memory() const {
    std::vector<bool> found;
    for (const Value& value : kernel_.values) {
      found.push_back(value.operation == Operation::Load ||
                      std::ranges::any_of(value.operands, [&](ValueId id) { return found[id]; }));
    }
    return found;
  }

  /// Finds what `sweep` loads, and with `is_shared` what it can take from an earlier one.
  void trace(Terms& terms, Sweep& sweep, bool is_shared) {
    Dependence along(terms, kernel_, sweep.loop.index);
    const std::vector<bool> is_from_memory = values_from_memory();
    computed_by_.resize(kernel_.values.size());
    std::set<ValueId> seen;
    for (std::vector<ValueId> pending = sweep.roots; !pending.empty();) {
      const ValueId id = pending.back();
      pending.pop_back();
      if (!along.of_value(id) || !is_from_memory[id] || !seen.insert(id).second) continue;
      if (is_shared && computed_by_[id] != nullptr) {
        computed_by_[id]->kept.insert(id);
        sweep.taken.insert(id);
        continue;
      }
      computed_by_[id] = &sweep;
      const Value& value = kernel_.values[id];
      pending.insert(pending.end(), value.operands.begin(), value.operands.end());
      if (value.operation == Operation::Load && along.literal_stride(value.term) == 1 &&
          !along.of_term(value.guard)) {
        sweep.packed.push_back(id);
      }
    }
  }

  Kernel kernel_;
  bool has_inner_ = false;
  std::vector<Sweep> all_;
  std::vector<Sweep*> computed_by_;
};

/// The threads of a group take the packs of a row in turn, `passes_` each at a time.
class RowWriter {
 public:
  RowWriter(BodyWriter& writer, const Sweeps& sweeps)
      : writer_(&writer),
        text_(&writer.text()),
        terms_(&writer.terms()),
        sweeps_(&sweeps),
        kernel_(&sweeps.kernel()),
        holds_(sweeps.count_kept() > 0),
        pack_(sweeps.pack_length()),
        longest_(integer(*terms_, 0)) {
    for (const Sweep& sweep : sweeps.all())
      longest_ = longest_.at_least(writer.space().magnitude(sweep.loop.extent));
    if (!holds_) return;
    const auto shares = static_cast<std::int64_t>((sweeps.count_kept() - 1) / kHeldValues + 1);
    passes_ = std::clamp<std::int64_t>(kHeldElements / pack_ / shares, 1, 2 * kPacksInFlight);
    longest_ = Expr(*terms_, sweeps.all()[0].loop.extent);
  }

  /// A row whose length is not known is held only if it is made of whole packs.
  [[nodiscard]] Expr suits() const {
    if (!holds_) return {*terms_, terms_->boolean(true)};
    const Expr fits = longest_ > 0 && longest_ <= kThreads * passes_ * pack_;
    return longest_.literal() ? fits : fits && (longest_ % pack_).equals(0);
  }

  /// Returns the number of blocks.
  Expr write() {
    const bool has_inner = sweeps_->has_inner();
    const std::span outer(kernel_->loops.data(), kernel_->loops.size() - (has_inner ? 1 : 0));
    const Expr rows = product(*terms_, extents(outer));
    const Expr shift = by_lanes([](int each) { return each; });
    const Expr blocks = rows.ceil_div(by_lanes([](int each) { return kThreads >> each; }));
    if (const auto needed =
            longest_.ceil_div(by_lanes([&](int each) { return pack_ << each; })).literal())
      passes_ = std::clamp<std::int64_t>(*needed, 1, passes_);

    writer_->open("");
    writer_->use(*kernel_);
    text_->line("const int shift = int({}), lanes = 1 << shift;", writer_->index(shift));
    text_->put("const Index lane = Index(threadIdx.x) & (lanes - 1);");
    text_->line("const Index step = Index({}) << shift;", pack_);
    text_->line("const Index slot = block * ({} >> shift) + Index(threadIdx.x >> shift);",
                kThreads);
    text_->put(
        "// Threads past the last row repeat it, because shuffles and barriers need them all.");
    text_->line("const Index row = least<Index>(slot, {} - 1);", writer_->index(rows));
    writer_->unravel("row", outer);
    for (const Sweep& sweep : sweeps_->all()) {
      for (const ValueId id : sweep.kept)
        text_->line("{} kept{}[{}][{}];", type_name(kernel_->values[id].dtype), id, passes_, pack_);
      if (sweep.reduce != kNoValue) write_reduction(sweep);
    }
    text_->line("if (slot != row{}) return;", has_inner ? "" : " || lane != 0");
    if (has_inner) {
      write_sweep(sweeps_->all().back());
    } else {
      writer_->store("row");
    }
    writer_->close();
    return blocks;
  }

 private:
  /// `choice` of the logarithm of the threads in a group. Four threads share even a short row, so
  /// that their packs fill sectors, and a warp takes as much as it can, as it needs no barrier.
  [[nodiscard]] Expr by_lanes(const std::function<std::int64_t(int)>& choice) const {
    Expr result = longest_.with(choice(kBlockShift));
    for (int shift = kBlockShift - 1; shift >= 0; --shift) {
      std::int64_t packs = holds_ ? passes_ : kPacksInFlight * kPacksInFlight;
      if (shift < kWarpShift) packs = shift < 2 ? 1 : std::min(passes_, kPacksInFlight);
      result = (longest_ <= (packs * pack_) << shift).choose(choice(shift), result);
    }
    return result;
  }

  void write_reduction(const Sweep& sweep) {
    const Value& reduce = kernel_->values[sweep.reduce];
    const std::string_view type = type_name(reduce.dtype);
    text_->line("{} total{} = {};", type, sweep.reduce,
                identity_element(reduce.combine, reduce.dtype));
    write_sweep(sweep);
    const std::array<std::string, 2> pair{"a", "b"};
    writer_->provide(
        sweep.reduce,
        fmt::format("across_lanes(total{0}, lanes, []({1} a, {1} b) {{ return {1}({2}); }})",
                    sweep.reduce, type, element_expression(reduce.combine, reduce.dtype, pair)));
  }

  void write_sweep(const Sweep& sweep) {
    const Expr extent(*terms_, sweep.loop.extent);
    const std::string length = "(" + writer_->index(extent) + ")";
    const bool is_whole =
        (holds_ && !extent.literal()) || writer_->space().proves((extent % pack_).equals(0));
    const bool stores = sweep.reduce == kNoValue;
    writer_->open(holds_ ? ""
                         : fmt::format("for (Index done = 0; done < {}; done += {} * step)", length,
                                       passes_));
    text_->line("const Index first = {}lane * {};", holds_ ? "" : "done + ", pack_);
    writer_->hoist(sweep.roots, sweep.loop);
    // Beside what is held, there are no registers for a second row.
    const bool loads_ahead = sweep.taken.empty();
    if (loads_ahead) write_loads(sweep, passes_, "first", length);
    open_unrolled(*writer_, "pass", passes_);
    text_->put("const Index at = first + pass * step;");
    text_->line("if (at >= {}) continue;", length);
    if (!loads_ahead) write_loads(sweep, 1, "at", length);
    if (stores) declare_result_packs(*writer_, pack_);
    open_unrolled(*writer_, "k", pack_);
    if (!is_whole) text_->line("if (at + k >= {}) continue;", length);
    text_->line("[[maybe_unused]] const Index {} = at + k;", writer_->bind(sweep.loop.index));
    for (const ValueId id : sweep.packed)
      writer_->provide(id, fmt::format("packs{}[{}].at[k]", id, loads_ahead ? "pass" : "0"));
    write_element(sweep, fmt::format("row * {} + at + k", length));
    writer_->close();
    if (stores) {
      store_result_packs(*writer_, fmt::format("(row * {} + at)", length),
                         is_whole ? "" : fmt::format(", {} - at", length));
    }
    writer_->close();
    writer_->close();
  }

  void write_loads(const Sweep& sweep, std::int64_t count, std::string_view from,
                   std::string_view length) {
    Substitution at_start(*terms_);
    at_start.replace(sweep.loop.index, terms_->integer(0));
    for (const ValueId id : sweep.packed) {
      const Value& load = kernel_->values[id];
      const std::string guard = writer_->index(load.guard);
      const std::string start = writer_->index(at_start(load.term));
      text_->line("Pack<{}, {}> packs{}[{}] = {{}};", type_name(load.dtype), pack_, id, count);
      text_->line("if ({}) load_packs<Index>(packs{}, &{}[{}], {}, step, {});", guard, id,
                  writer_->parameter({Argument::Kind::Source, load.buffer}), start, from, length);
    }
  }

  void write_element(const Sweep& sweep, const std::string& position) {
    for (const ValueId id : sweep.taken) writer_->provide(id, fmt::format("kept{}[pass][k]", id));
    for (const ValueId id : sweep.kept)
      text_->line("kept{}[pass][k] = {};", id, writer_->value(id));
    if (sweep.reduce == kNoValue) {
      writer_->report(position);
      fill_result_packs(*writer_, "k");
      return;
    }
    const Value& reduce = kernel_->values[sweep.reduce];
    const std::array operands{fmt::format("total{}", sweep.reduce),
                              writer_->value(reduce.operands[0])};
    text_->line("{} = {};", operands[0],
                element_expression(reduce.combine, reduce.dtype, operands));
  }

  BodyWriter* writer_;
  Text* text_;
  Terms* terms_;
  const Sweeps* sweeps_;
  const Kernel* kernel_;
  bool holds_;
  std::int64_t pack_;
  std::int64_t passes_ = kPacksInFlight;
  Expr longest_;
};

}  // namespace

Schedule write_rows(BodyWriter& writer, bool may_hold) {
  const Sweeps sweeps(writer.space(), writer.kernel(), may_hold);
  RowWriter rows(writer, sweeps);
  const Expr suits = rows.suits();
  if (suits.is(0)) return write_rows(writer, false);
  return {rows.write(), suits};
}

}  // namespace shapesat::backend
