#include "frontend/print/shadowing.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "frontend/read/calls.h"
#include "frontend/read/dtype_names.h"
#include "rules/text/lexer.h"

namespace shapesat::frontend {
namespace {

using rules::Token;

bool is_check(std::string_view name) { return name == "require" || name == "assume"; }

bool may_shadow(const std::string& name) {
  return find_function(name) != nullptr || backend::find_dtype(name) || is_check(name) ||
         name == "np" || name == "math";
}

/// Whether token `i`, which is spelled like an input, stands for what that input shadows.
bool is_shadowed(const std::vector<Token>& tokens, std::size_t i) {
  const auto before = [&](std::size_t back, std::string_view word) {
    return i >= back && tokens[i - back].is(word);
  };
  if (before(1, ".")) return false;
  if (tokens[i + 1].is("(")) return true;
  if (tokens[i + 1].is(".")) {
    const Token& member = tokens[i + 2];
    const bool is_of_math =
        member.is("exp") || member.is("log") || member.is("sqrt") || member.is("tanh");
    return tokens[i].is("np") || (tokens[i].is("math") && is_of_math);
  }
  return backend::find_dtype(tokens[i].text) &&
         ((before(2, "astype") && before(1, "(")) ||
          (before(2, "dtype") && (before(1, "=") || before(1, "=="))));
}

}  // namespace

std::string unshadow(std::string body, const std::unordered_set<std::string>& inputs,
                     const std::function<std::string(const std::string&)>& unused) {
  if (std::ranges::none_of(inputs, may_shadow)) return body;
  const auto source = std::make_shared<const rules::Source>(rules::Source{"", body});
  std::vector<Token> tokens;
  for (rules::Lexer lexer(source); tokens.empty() || tokens.back().kind != Token::Kind::End;) {
    tokens.push_back(lexer.next());
  }
  std::string imports;
  std::map<std::string, std::string> aliases;
  const auto import = [&](const std::string& name, std::string_view line) {
    const auto [alias, is_new] = aliases.try_emplace(name);
    if (is_new) imports += fmt::format("{} as {}\n", line, alias->second = unused(name));
    return alias->second;
  };
  const auto numpy = [&] { return inputs.contains("np") ? import("np", "import numpy") : "np"; };
  const auto other_spelling = [&](const std::string& name, bool is_call) -> std::string {
    if (name == "np") return numpy();
    if (name == "math") return import(name, "import math");
    if (is_call && find_builtin(name) != nullptr)
      return import(name, "from builtins import " + name);
    const std::optional<DType> dtype = backend::find_dtype(name);
    return fmt::format("{}.{}", numpy(), dtype ? numpy_name(*dtype) : name);
  };
  std::string text;
  std::size_t copied = 0;
  const auto replace = [&](std::size_t start, std::size_t end, std::string_view with) {
    text.append(body, copied, start - copied) += with;
    copied = end;
  };
  bool is_in_assert = false;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (is_in_assert && tokens[i + 1].kind == Token::Kind::Newline) {
      replace(token.offset, token.end, "");
      is_in_assert = false;
    }
    const std::string name(token.text);
    if (token.kind != Token::Kind::Name || !inputs.contains(name) || !is_shadowed(tokens, i))
      continue;
    if (is_check(name)) {
      replace(token.offset, tokens[i + 1].end, "assert ");
      is_in_assert = true;
    } else {
      replace(token.offset, token.end, other_spelling(name, tokens[i + 1].is("(")));
    }
  }
  return imports + text.append(body, copied);
}

}  // namespace shapesat::frontend
