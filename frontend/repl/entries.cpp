#include "frontend/repl/entries.h"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <utility>

#include "frontend/read/statement.h"
#include "shapesat/error.h"

namespace shapesat::cli {
namespace {

constexpr std::string_view kSpace = " \t\n";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

std::string_view indentation(std::string_view line) {
  return line.substr(0, line.find_first_not_of(kSpace));
}

/// Web pages indent with no-break spaces.
std::string with_plain_indentation(std::string_view line) {
  std::string spaces;
  while (line.starts_with(kNoBreakSpace) || line.starts_with(' ')) {
    line.remove_prefix(line.starts_with(' ') ? 1 : kNoBreakSpace.size());
    spaces += ' ';
  }
  return spaces.append(line);
}

bool starts_with_keyword(std::string_view line, std::initializer_list<std::string_view> keywords) {
  const auto is_in_name = [](unsigned char c) { return std::isalnum(c) || c == '_' || c > 127; };
  const std::string_view word(line.begin(), std::ranges::find_if_not(line, is_in_name));
  return std::ranges::count(keywords, word) > 0;
}

/// Python's other blocks count too, so that the body of one is refused with it.
bool opens_block(std::string_view line) {
  return starts_with_keyword(line, {"if", "for", "while"}) ||
         (starts_with_keyword(line, {"def", "class", "with", "try"}) &&
          line.find(':') != line.npos);
}

bool continues_block(std::string_view line) {
  return !indentation(line).empty() || line.starts_with('#') ||
         starts_with_keyword(line, {"elif", "else", "except", "finally"});
}

/// Spares reading a long entry again for each of its lines.
bool is_clearly_unfinished(std::string_view line) {
  line = trimmed(line);
  return !line.empty() && line.find('#') == line.npos &&
         std::string_view(",+-*/%([").find(line.back()) != line.npos;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(indentation(text).size());
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::vector<std::string> EntryBuffer::add(std::string_view typed, bool blank_ends_block) {
  const std::string line = with_plain_indentation(without_prompt(typed));
  const std::string_view own = without_margin(line);
  const bool is_blank = trimmed(line).empty();
  std::vector<std::string> done;
  if (!empty() && is_block_) {
    const bool ends = is_blank ? blank_ends_block : !continues_block(own);
    if (ends && !is_in_bracket()) done.push_back(take());
  }
  if (!empty()) {
    (entry_ += '\n') += own;
    if (is_block_ || is_clearly_unfinished(own)) return done;
  } else if (!is_blank) {
    start(line);
  }
  if (!empty() && !is_block_ && (entry_.starts_with(':') || !is_in_bracket())) {
    done.push_back(take());
  }
  return done;
}

std::string EntryBuffer::take() { return std::exchange(entry_, {}); }

std::string_view EntryBuffer::without_prompt(std::string_view line) {
  const std::string_view text = line.substr(indentation(line).size());
  const bool is_first = text.starts_with(">>> ") || text == ">>>";
  const bool is_later = has_prompts_ && (text.starts_with("... ") || text == "...");
  has_prompts_ = is_first || is_later;
  return has_prompts_ ? text.substr(std::min<std::size_t>(4, text.size())) : line;
}

std::string_view EntryBuffer::without_margin(std::string_view line) const {
  if (line.starts_with(margin_)) return line.substr(margin_.size());
  return margin_.starts_with(indentation(line)) ? trimmed(line) : line;
}

bool EntryBuffer::is_in_bracket() const {
  // The blank line closes a block, so that only a bracket can be open.
  return frontend::is_unfinished(is_block_ ? entry_ + '\n' : entry_);
}

void EntryBuffer::start(std::string_view line) {
  if (trimmed(line).starts_with('#')) return;
  if (is_block_ && !indentation(without_margin(line)).empty()) {
    throw Error("this line is indented, but the block above it has ended");
  }
  margin_ = indentation(line);
  entry_ = trimmed(line);
  is_block_ = opens_block(entry_);
}

}  // namespace shapesat::cli
