#include "frontend/cli/batch.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <exception>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "frontend/cli/console.h"
#include "frontend/cli/line_reader.h"
#include "rules/text/formats.h"

namespace shapesat::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Json = nlohmann::json;

constexpr int kMaxJsonNesting = 100;
/// How far the threads may run ahead of one slow line.
constexpr std::size_t kLinesAheadPerThread = 256;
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
    try {
      while (const auto ready = waiting_.extract(written_)) {
        print_result(ready.mapped());
        ++written_;
      }
    } catch (const Error&) {
      fault_ = std::current_exception();
    }
    show_progress();
    advanced_.notify_all();
    return !fault_;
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

/// Sets `id`, as JSON, as soon as it is known.
Source read_case(const Line& line, std::string& id) {
  const auto fail = [&](std::string_view why) {
    return Error(fmt::format("line {}: {}", line.number, why));
  };
  Json object;
  try {
    const auto limit_nesting = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
      if (depth <= kMaxJsonNesting) return true;
      throw fail(fmt::format("JSON is nested more than {} deep", kMaxJsonNesting));
    };
    object = Json::parse(line.text(), limit_nesting);
  } catch (const Json::parse_error& error) {
    throw fail(fmt::format("not valid JSON at byte {}; each line must be one object", error.byte));
  } catch (const Json::out_of_range&) {
    throw fail("a number is too large for JSON");
  }
  if (object.contains("id")) id = object["id"].dump();
  if (!object.contains("source") || !object["source"].is_string()) {
    throw fail(R"(expected an object with an "id" and a "source" string)");
  }
  return {"<source>", std::move(object["source"].get_ref<std::string&>())};
}

/// The fields of a result after its id.
std::string answer(Simplifier& simplifier, const Source& source, const Request& request) {
  const Program input = simplifier.parse(source, request.assumptions);
  const Result result = simplifier.simplify(input);
  const Format format = request.format == Format::Typed ? Format::Typed : Format::Whole;
  std::string fields =
      fmt::format(R"("source": {}, "size": {}, "micros": {:.1f}, "stop": {})",
                  rules::json_string(result.program().text(format)), result.program().size(),
                  result.time().count() * 1e6, rules::json_string(result.stop()));
  if (request.verify) fields += fmt::format(R"(, "verified": {})", verify(result, request.options));
  if (request.options.explain) fields += R"(, "explanation": )" + result.explanation(Format::Json);
  if (request.options.statistics) fields += R"(, "stats": )" + result.statistics(Format::Json);
  std::string warnings;
  for (const std::string& warning : input.warnings()) {
    (warnings += warnings.empty() ? "" : ", ") += rules::json_string(warning);
  }
  if (!warnings.empty()) fields += fmt::format(R"(, "warnings": [{}])", warnings);
  std::ranges::replace(fields, '\n', ' ');
  return fields;
}

}  // namespace

bool simplify_batch(std::istream& input, const Request& request, const Rules& rules) {
  std::vector<Simplifier> simplifiers;
  simplifiers.reserve(request.jobs);
  while (simplifiers.size() < request.jobs) simplifiers.emplace_back(request.options, rules);
  LineReader reader(input);
  std::mutex reader_mutex;
  OrderedWriter writer(kLinesAheadPerThread * request.jobs);

  std::size_t lines_taken = 0;
  const auto take_line = [&](std::size_t& index) {
    const std::scoped_lock lock(reader_mutex);
    std::optional<Line> line = reader.next();
    while (line && line->is_blank) line = reader.next();
    index = lines_taken++;
    return line;
  };
  const auto work = [&](Simplifier& simplifier) {
    std::size_t index = 0;
    while (const std::optional<Line> line = take_line(index)) {
      std::string id = "null";
      std::string fields;
      bool failed = false;
      try {
        fields = answer(simplifier, read_case(*line, id), request);
      } catch (const std::exception& error) {
        fields = R"("error": )" + rules::json_string(describe(error));
        failed = true;
      }
      if (!writer.write(index, fmt::format(R"({{"id": {}, {}}})", id, fields), failed)) break;
    }
  };
  {
    std::vector<std::jthread> threads;
    for (Simplifier& other : std::span(simplifiers).subspan(1)) {
      threads.emplace_back(work, std::ref(other));
    }
    work(simplifiers.front());
  }
  return writer.finish();
}

}  // namespace shapesat::cli
