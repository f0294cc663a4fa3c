// Most changes to bytes end at the lexer. So half of the changes to a text move whole phrases,
// which more often gives a text that parses.
#include <array>
#include <cctype>
#include <cstddef>
#include <random>
#include <string>
#include <string_view>

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t room);

namespace {

bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// The end of the brackets that open at `at`, or of the text.
std::size_t after_brackets(std::string_view text, std::size_t at) {
  int depth = 0;
  do {
    if (text[at] == '(' || text[at] == '[') ++depth;
    if (text[at] == ')' || text[at] == ']') --depth;
    ++at;
  } while (at < text.size() && depth > 0);
  return at;
}

/// A name or number, perhaps with the calls, subscripts and attributes that follow it.
std::string_view some_phrase(std::string_view text, std::minstd_rand& random) {
  std::size_t start = random() % (text.size() + 1);
  while (start < text.size() && !is_word(text[start])) ++start;
  while (start > 0 && is_word(text[start - 1])) --start;
  std::size_t end = start;
  while (end < text.size()) {
    if (is_word(text[end]) || text[end] == '.') {
      ++end;
    } else if ((text[end] == '(' || text[end] == '[') && random() % 4 != 0) {
      end = after_brackets(text, end);
    } else {
      break;
    }
  }
  return text.substr(start, end - start);
}

/// Writes `text` to `out`, with a phrase of `donor` in place of one of its own or beside it.
std::size_t graft(std::string_view text, std::string_view donor, char* out, std::size_t room,
                  std::minstd_rand& random) {
  constexpr std::array kJoints{" + ", " - ",  " * ",   " // ", " % ",
                               " < ", " == ", " and ", ", ",   ":"};
  const std::string_view old = some_phrase(text, random);
  std::string phrase(some_phrase(donor, random));
  if (random() % 3 == 0) phrase = std::string(old) + kJoints[random() % kJoints.size()] + phrase;
  std::string grafted(text);
  grafted.replace(static_cast<std::size_t>(old.data() - text.data()), old.size(), phrase);
  return grafted.copy(out, room);
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room,
                                               unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 2 == 0) return LLVMFuzzerMutate(data, size, room);
  return graft({data, size}, {data, size}, data, room, random);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const char* first, std::size_t first_size,
                                                 const char* second, std::size_t second_size,
                                                 char* out, std::size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  return graft({first, first_size}, {second, second_size}, out, room, random);
}
