// Cuts rule files and programs into tokens.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "rules/term/diagnostic.h"

namespace shapesat::rules {

struct Token {
  /// Keywords are names. `Newline` ends each line that holds a token, the last one too, but not
  /// inside brackets or after a backslash.
  enum class Kind : std::uint8_t { Name, Integer, Float, String, Symbol, Newline, End };

  Kind kind = Kind::End;
  /// A view of the source, without a string's quotes. A typographic symbol has its ASCII text,
  /// and a name its `normalized` one, which lasts as long as the lexer.
  std::string_view text;
  /// Where it starts and ends in the source.
  std::size_t offset = 0;
  std::size_t end = 0;
  /// The width of the blanks that start its line. A tab reaches the next multiple of 8.
  std::size_t indent = 0;

  /// Whether it is this name or symbol.
  [[nodiscard]] bool is(std::string_view word) const {
    return text == word && (kind == Kind::Name || kind == Kind::Symbol);
  }
};

/// The source ended inside brackets or a string, or after a backslash: more lines may mend it.
class UnfinishedError : public Error {
 public:
  using Error::Error;
};

/// The form, NFKC, in which Python compares names.
[[nodiscard]] std::string normalized(std::string_view name);

class Lexer {
 public:
  explicit Lexer(std::shared_ptr<const Source> source);

  /// Throws `Error` at what is no token. Gives `End` for ever at the end.
  Token next();

 private:
  void skip_blanks();
  void skip_prompt();
  void skip_backslash();
  Token take(Token::Kind kind, std::size_t length);
  Token name();
  Token number();
  /// `prefix` is the length of the `f` or `r` before its quotes.
  Token string(std::size_t prefix);
  Token symbol();
  [[nodiscard]] std::string_view rest() const { return text_.substr(position_); }
  [[noreturn]] void fail(std::string message) const;

  std::shared_ptr<const Source> source_;
  std::string_view text_;
  std::size_t position_ = 0;
  std::size_t indent_ = 0;
  bool line_has_token_ = false;
  /// Whether the text was copied from a Python session, with its `>>>` and `...`.
  bool has_prompts_ = false;
  /// Where each open bracket is.
  std::vector<std::size_t> brackets_;
  /// The text of the tokens for names that are not ASCII.
  std::set<std::string> names_;
};

}  // namespace shapesat::rules
