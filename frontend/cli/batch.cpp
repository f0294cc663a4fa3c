#include "frontend/cli/batch.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <cstdio>
#include <exception>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>

#include "frontend/cli/console.h"
#include "frontend/cli/line_reader.h"
#include "rules/text/json.h"

namespace shapesat::cli {
namespace {

using Clock = std::chrono::steady_clock;
using rules::Json;

constexpr int kMaxJsonNesting = 100;
constexpr int kMaxIdValues = 20'000;
/// The address space of a thread: its stack, its heap, and room for Z3.
constexpr rlim_t kBytesPerThread = rlim_t{300} << 20U;
/// So many threads are allowed on any machine.
constexpr unsigned kFewThreads = 8;
/// How far the threads may run ahead of one slow line.
constexpr std::size_t kLinesAheadPerThread = 256;
/// Lines that are already waiting go through each stage together, which keeps that stage's code
/// in the processor's caches. A group ends at either limit.
constexpr std::size_t kGroupLines = 32;
constexpr std::size_t kGroupBytes = 32'768;
constexpr std::chrono::milliseconds kProgressInterval{200};

/// Prints answers in the order of their lines, and progress on a terminal.
class OrderedWriter {
 public:
  explicit OrderedWriter(std::size_t lines_ahead) : lines_ahead_(lines_ahead) {}

  /// Waits if the line is too far ahead. Returns false if there is no use in going on.
  bool write(std::size_t index, std::string answer, bool failed) {
    std::unique_lock lock(mutex_);
    advanced_.wait(lock, [&] { return index < written_ + lines_ahead_ || fault_; });
    failures_ += failed ? 1 : 0;
    waiting_.emplace(index, std::move(answer));
    while (const auto ready = waiting_.extract(written_)) {
      print_result(ready.mapped());
      ++written_;
    }
    show_progress();
    advanced_.notify_all();
    return !fault_;
  }

  /// Ends the batch with the exception that is being handled.
  void abandon() {
    const std::scoped_lock lock(mutex_);
    if (!fault_) fault_ = std::current_exception();
    advanced_.notify_all();
  }

  /// Call it once the threads have ended. Returns whether every line succeeded.
  [[nodiscard]] bool finish() {
    if (progress_shown_) std::fputs("\r\033[K", stderr);
    if (fault_) std::rethrow_exception(fault_);
    if (failures_ > 0) print_error(fmt::format("{} of {} lines failed", failures_, written_));
    return failures_ == 0;
  }

 private:
  void show_progress() {
    if (!wants_progress_ || Clock::now() < next_progress_) return;
    next_progress_ = Clock::now() + kProgressInterval;
    progress_shown_ = true;
    std::fputs(fmt::format("\r{} lines done, {} failed", written_, failures_).c_str(), stderr);
  }

  const std::size_t lines_ahead_;
  /// Where the answers go to the terminal too, they are the progress.
  const bool wants_progress_ = isatty(STDERR_FILENO) != 0 && isatty(STDOUT_FILENO) == 0;
  std::mutex mutex_;
  std::condition_variable advanced_;
  std::map<std::size_t, std::string> waiting_;
  std::size_t written_ = 0;
  std::size_t failures_ = 0;
  std::exception_ptr fault_;
  Clock::time_point next_progress_;
  bool progress_shown_ = false;
};

/// Sets `id` as soon as it is known.
Source read_case(const Line& line, Json& id) {
  const auto fail = [&](std::string_view why) {
    return Error(fmt::format("line {}: {}", line.number, why));
  };
  Json object;
  try {
    int values = 0;
    // Other fields are dropped as they are read, so no line can fill the memory with them.
    const auto keeps = [&, is_wanted = false](int depth, Json::parse_event_t event,
                                              Json& value) mutable {
      if (depth > kMaxJsonNesting)
        throw fail(fmt::format("JSON is nested more than {} deep", kMaxJsonNesting));
      if (depth == 0) return event != Json::parse_event_t::array_start;
      if (depth == 1 && event == Json::parse_event_t::key)
        is_wanted = value == "id" || value == "source";
      if (is_wanted && ++values > kMaxIdValues)
        throw fail(fmt::format("the id holds more than {} values", kMaxIdValues));
      return is_wanted;
    };
    object = Json::parse(line.text(), keeps);
  } catch (const Json::parse_error& error) {
    throw fail(fmt::format("not valid JSON at byte {}; each line must be one object", error.byte));
  } catch (const Json::out_of_range&) {
    throw fail("a number is too large for JSON");
  }
  if (object.contains("id")) id = std::move(object["id"]);
  if (!object.contains("source") || !object["source"].is_string()) {
    throw fail(R"(expected an object with an "id" and a "source" string)");
  }
  return {"<source>", std::move(object["source"].get_ref<std::string&>())};
}

/// Adds the fields of a result.
void answer(const Program& input, const Result& result, const Request& request, Json& fields) {
  const Format format = request.format == Format::Text ? Format::Whole : request.format;
  fields["source"] = result.program().text(format);
  fields["size"] = result.program().size();
  fields["micros"] = std::round(result.time().count() * 1e7) / 10;
  fields["stop"] = result.stop();
  if (request.verify) {
    const Verification found = verify(result, request.options);
    fields["verified"] = found.verdict == Verdict::True;
    if (found.undecided > 0) fields["undecided"] = found.undecided;
  }
  if (request.options.explain)
    fields["explanation"] = Json::parse(result.explanation(Format::Json));
  if (request.options.statistics) fields["stats"] = Json::parse(result.statistics(Format::Json));
  if (std::vector<std::string> warnings = input.warnings(); !warnings.empty()) {
    fields["warnings"] = std::move(warnings);
  }
}

/// One line, on its way through the stages.
struct Case {
  std::size_t index = 0;
  Line line;
  std::optional<Program> input{};
  std::optional<Result> result{};
  Json fields{{"id", nullptr}};
  bool failed = false;
};

/// Runs `stage` on each case that has not failed yet.
template <class Stage>
void run_stage(std::span<Case> group, Stage&& stage) {
  for (Case& one : group) {
    try {
      if (!one.failed) stage(one);
    } catch (const std::exception& error) {
      one.fields = {{"id", std::move(one.fields["id"])}, {"error", describe(error)}};
      one.failed = true;
    }
  }
}

/// Hands out lines to the threads, in groups.
class GroupReader {
 public:
  GroupReader(std::istream& input, std::size_t group_lines)
      : reader_(input), group_lines_(group_lines) {}

  /// Empty at the end of the input. Waits only for its first line.
  std::vector<Case> next() {
    const std::scoped_lock lock(mutex_);
    std::vector<Case> group;
    std::size_t bytes = 0;
    while (group.empty() ||
           (group.size() < group_lines_ && bytes < kGroupBytes && reader_.has_more())) {
      std::optional<Line> line = reader_.next();
      if (!line) break;
      bytes += line->decoded ? line->decoded->size() : kGroupBytes;
      if (!line->is_blank()) group.push_back({taken_++, std::move(*line)});
    }
    return group;
  }

 private:
  LineReader reader_;
  std::size_t group_lines_;
  std::mutex mutex_;
  std::size_t taken_ = 0;
};

/// More would gain nothing, or not fit under `ulimit -v`.
unsigned most_threads() {
  rlimit space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &space);
  const unsigned useful = std::max(std::thread::hardware_concurrency(), kFewThreads);
  return static_cast<unsigned>(std::clamp<rlim_t>(space.rlim_cur / kBytesPerThread, 1, useful));
}

/// Answers lines until the input ends, or the batch is abandoned.
void work(GroupReader& reader, OrderedWriter& writer, Simplifier& simplifier,
          const Request& request) try {
  for (std::vector<Case> group = reader.next(); !group.empty(); group = reader.next()) {
    run_stage(group, [&](Case& one) {
      Source source = read_case(one.line, one.fields["id"]);
      source.syntax = request.syntax;
      one.input = simplifier.parse(source, request.assumptions);
    });
    run_stage(group, [&](Case& one) { one.result = simplifier.simplify(*one.input); });
    run_stage(group, [&](Case& one) { answer(*one.input, *one.result, request, one.fields); });
    for (const Case& one : group) {
      if (!writer.write(one.index, rules::json_text(one.fields), one.failed)) return;
    }
  }
} catch (const std::exception&) {
  writer.abandon();
}

}  // namespace

bool simplify_batch(std::istream& input, const Request& request, const Rules& rules) {
  const unsigned jobs = std::min(request.jobs, most_threads());
  std::vector<Simplifier> simplifiers;
  simplifiers.reserve(jobs);
  while (simplifiers.size() < jobs) simplifiers.emplace_back(request.options, rules);
  // Where a line takes far longer than the caches matter, threads share the lines one by one.
  const bool is_slow = request.options.effort == Effort::Max ||
                       request.options.prover == Prover::Z3 || request.verify;
  GroupReader reader(input, is_slow ? 1 : kGroupLines);
  OrderedWriter writer(kLinesAheadPerThread * jobs);

  std::vector<std::jthread> threads;
  for (Simplifier& other : std::span(simplifiers).subspan(1)) {
    try {
      threads.emplace_back([&] { work(reader, writer, other, request); });
    } catch (const std::system_error&) {
      break;  // Those that did start share the lines.
    }
  }
  work(reader, writer, simplifiers.front(), request);
  threads.clear();
  return writer.finish();
}

}  // namespace shapesat::cli
