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
#include "rules/text/formats.h"
#include "rules/text/source.h"

namespace shapesat::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Json = nlohmann::json;

constexpr int kMaxJsonNesting = 100;
/// How far the threads may run ahead of one slow line.
constexpr std::size_t kLinesAheadPerThread = 256;
constexpr std::chrono::milliseconds kProgressInterval{200};

struct Line {
  /// Counts the lines that are not blank, from 0.
  std::size_t index = 0;
  /// As an editor counts it.
  std::size_t number = 0;
  /// Undecoded, and cut short once it is beyond the limit on sources.
  std::string bytes;
};

/// Splits UTF-8 or UTF-16 at any kind of line end, and never waits for more than that line.
class LineReader {
 public:
  explicit LineReader(std::istream& stream) : bytes_(*stream.rdbuf()) {}

  std::optional<Line> next() {
    if (number_ == 0) read_byte_order_mark();
    while (!ended_) {
      Line line{index_, ++number_, mark_};
      if (read_line(line.bytes)) return ++index_, line;
    }
    return std::nullopt;
  }

 private:
  void read_byte_order_mark() {
    const int first = bytes_.sgetc();
    const std::streamsize length = first == 0xEF ? 3 : first >= 0xFE ? 2 : 0;
    mark_.resize(static_cast<std::size_t>(length));
    bytes_.sgetn(mark_.data(), length);
  }

  /// Returns whether the line is not blank.
  bool read_line(std::string& line) {
    bool filled = false;
    while (true) {
      const int first = bytes_.sbumpc();
      const int second = mark_.size() == 2 ? bytes_.sbumpc() : 0;
      ended_ = first == EOF || second == EOF;
      if (ended_) return filled;
      const int unit = mark_ == "\xFE\xFF" ? first * 256 + second : first + second * 256;
      const bool after_return = std::exchange(previous_, unit) == '\r';
      if (unit == '\n' && after_return) continue;
      if (unit == '\n' || unit == '\r') return filled;
      filled = filled || (unit != ' ' && unit != '\t');
      if (line.size() > rules::kMaxSourceBytes) continue;
      line += static_cast<char>(first);
      if (mark_.size() == 2) line += static_cast<char>(second);
    }
  }

  std::streambuf& bytes_;
  std::string mark_;
  std::size_t index_ = 0;
  std::size_t number_ = 0;
  int previous_ = 0;
  bool ended_ = false;
};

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
  const std::string name = fmt::format("line {}", line.number);
  const auto fail = [&](std::string_view why) { return Error(fmt::format("{}: {}", name, why)); };
  Json object;
  try {
    const auto limit_nesting = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
      if (depth <= kMaxJsonNesting) return true;
      throw fail(fmt::format("JSON is nested more than {} deep", kMaxJsonNesting));
    };
    object = Json::parse(rules::decode_source(name, line.bytes)->text, limit_nesting);
  } catch (const Json::parse_error& error) {
    throw fail(fmt::format("not valid JSON at byte {}", error.byte));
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

  const auto next_line = [&] {
    const std::scoped_lock lock(reader_mutex);
    return reader.next();
  };
  const auto work = [&](Simplifier& simplifier) {
    while (const std::optional<Line> line = next_line()) {
      std::string id = "null";
      std::string fields;
      bool failed = false;
      try {
        fields = answer(simplifier, read_case(*line, id), request);
      } catch (const std::exception& error) {
        fields = R"("error": )" + rules::json_string(describe(error));
        failed = true;
      }
      if (!writer.write(line->index, fmt::format(R"({{"id": {}, {}}})", id, fields), failed)) break;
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
