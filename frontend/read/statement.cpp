#include "frontend/read/statement.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <new>
#include <optional>
#include <set>
#include <utility>

#include "frontend/limits.h"
#include "rules/text/parser.h"
#include "rules/text/source.h"
#include "rules/text/stack.h"

namespace shapesat::frontend {
namespace {

using rules::Expr;
using rules::Operator;
using rules::Token;
using Kind = Statement::Kind;
using Statements = std::vector<Statement>;

constexpr std::array<std::pair<std::string_view, std::string_view>, 11> kUnsupported{{
    {"def", ": a program is one function's body, and scalar helpers go in a rule file"},
    {"break", ": put the condition in the `while`"},
    {"continue", ": put the rest of the loop under an `if`"},
    {"class", ""},
    {"with", ""},
    {"try", ""},
    {"del", ""},
    {"global", ""},
    {"nonlocal", ""},
    {"yield", ""},
    {"async", ""},
}};

Expr name_of(const Token& token) {
  return {.kind = Expr::Kind::Name, .offset = token.offset, .text = std::string(token.text)};
}

/// `+` for `+=`, and so on.
std::optional<Operator> update_operator(const Token& token) {
  if (token.kind != Token::Kind::Symbol || !token.text.ends_with('=')) return std::nullopt;
  for (auto i = static_cast<int>(Operator::BitOr); i <= static_cast<int>(Operator::Pow); ++i) {
    const auto op = static_cast<Operator>(i);
    if (symbol(op) == token.text.substr(0, token.text.size() - 1)) return op;
  }
  return std::nullopt;
}

bool is_word(const Expr& expr, std::string_view word) {
  return expr.kind == Expr::Kind::Name && expr.text == word;
}

/// Whether an annotation is Python's way to say "some tensor".
bool names_array_class(const Expr& annotation) {
  const Expr& last =
      annotation.kind == Expr::Kind::Access ? annotation.operands.back() : annotation;
  return last.text == "ndarray" || last.text == "Tensor" || last.text == "Array";
}

/// `any[...]`
Expr any_tensor(std::size_t offset) {
  const Expr name{.kind = Expr::Kind::Name, .offset = offset, .text = "any"};
  const Expr ellipsis{.kind = Expr::Kind::Ellipsis, .offset = offset};
  const Expr extents{.kind = Expr::Kind::Subscript, .offset = offset, .operands = {ellipsis}};
  return {.kind = Expr::Kind::Access, .offset = offset, .operands = {name, extents}};
}

const Expr* find_call(const Expr& expr, std::string_view name) {
  if (expr.kind == Expr::Kind::Call && expr.text == name && expr.integer == 0) return &expr;
  for (const Expr& operand : expr.operands) {
    if (const Expr* found = find_call(operand, name)) return found;
  }
  return nullptr;
}

std::size_t parts_of(const Expr& expr) {
  std::size_t count = 1;
  for (const Expr& operand : expr.operands) count += parts_of(operand);
  return count;
}

class StatementParser {
 public:
  explicit StatementParser(const std::shared_ptr<const rules::Source>& source) : parser_(source) {}

  Statements program() try {
    Statements statements = block(parser_.peek().indent);
    if (!parser_.at_end()) fail("this line is indented less than the first");
    return statements;
  } catch (const std::bad_alloc&) {
    throw rules::out_of_memory(parser_.place(parser_.consumed()));
  }

 private:
  [[noreturn]] void fail(std::string message) {
    parser_.fail(parser_.peek().offset, std::move(message));
  }

  Statement start(Kind kind) {
    return {.kind = kind, .place = parser_.place(parser_.peek().offset)};
  }

  bool at_end_of_statement() {
    return parser_.peek().kind == Token::Kind::Newline || parser_.peek().is(";");
  }

  Statements block(std::size_t indent) {
    Statements statements;
    while (!parser_.at_end() && parser_.peek().indent >= indent) {
      const Token& first = parser_.peek();
      if (first.indent > indent) fail("this line's indentation matches no block");
      if (first.is("if")) {
        statements.push_back(branch());
      } else if (first.is("for") || first.is("while")) {
        statements.push_back(loop());
      } else if (first.is("def") && may_wrap(statements)) {
        function(statements);
      } else {
        line(statements);
      }
    }
    return statements;
  }

  /// What follows the colon of a line with this `indent`.
  Statements suite(std::size_t indent) {
    parser_.expect(":");
    Statements statements;
    if (parser_.peek().kind != Token::Kind::Newline) {
      line(statements);
      return statements;
    }
    parser_.next();
    if (parser_.peek().indent <= indent) parser_.fail_expected("an indented block");
    return block(parser_.peek().indent);
  }

  [[nodiscard]] bool may_wrap(const Statements& before) const {
    return depth_ == 0 && !is_wrapped_ &&
           std::ranges::count(before, Kind::Import, &Statement::kind) == std::ssize(before);
  }

  /// A `def` around the whole program. Its annotations are declarations.
  void function(Statements& statements) {
    const Token keyword = parser_.next();
    const Token name = parser_.expect_name();
    is_wrapped_ = true;
    parser_.expect("(");
    while (!parser_.peek().is(")")) {
      parameter(statements);
      if (!parser_.accept(",")) break;
    }
    parser_.expect(")");
    if (parser_.accept("->")) parser_.expression();
    if (parser_.peek().is("=")) fail("this kind of `def` goes in a rule file; see --rules");
    Statements body = suite(keyword.indent);
    refuse_recursion(body, name.text);
    if (!parser_.at_end()) {
      fail(
          "nothing can follow the `def`: a program is one function, and scalar helpers go in a "
          "rule file");
    }
    std::ranges::move(body, std::back_inserter(statements));
  }

  void parameter(Statements& statements) {
    Statement declaration = start(Kind::Parameter);
    const Token name = parser_.expect_name();
    declaration.targets.push_back(name_of(name));
    // It would become an input with that tensor, and so out of its order.
    if (extent_names_.contains(std::string(name.text))) {
      parser_.fail(
          name.offset,
          fmt::format("put `{}` before the tensor that has it as an extent, or leave it out",
                      name.text));
    }
    if (parser_.accept(":")) {
      declaration.kind = Kind::Declare;
      declaration.value = parser_.expression();
      if (names_array_class(declaration.value))
        declaration.value = any_tensor(declaration.value.offset);
      note_extent_names(declaration.value);
    }
    statements.push_back(std::move(declaration));
    if (parser_.peek().is("="))
      fail("an input has no default: drop it, or assign the name in the body");
  }

  void note_extent_names(const Expr& annotation, bool is_extent = false) {
    if (is_extent && annotation.kind == Expr::Kind::Name) extent_names_.insert(annotation.text);
    for (const Expr& part : annotation.operands) {
      note_extent_names(part, is_extent || annotation.kind == Expr::Kind::Subscript);
    }
  }

  void refuse_recursion(const Statements& statements, std::string_view name) {
    for (const Statement& statement : statements) {
      if (const Expr* call = find_call(statement.value, name)) {
        parser_.fail(call->offset,
                     fmt::format("`{}` is recursive, which a `def` cannot be: write a loop", name));
      }
      refuse_recursion(statement.body, name);
      refuse_recursion(statement.otherwise, name);
    }
  }

  void descend() {
    rules::check_stack(parser_.source(), parser_.peek().offset);
    if (++depth_ > kMaxBlockDepth) {
      fail(fmt::format("blocks nest deeper than the limit of {}", kMaxBlockDepth));
    }
  }

  Statement branch() {
    descend();
    Statement statement = start(Kind::If);
    const std::size_t indent = parser_.next().indent;
    statement.value = parser_.expression();
    statement.body = suite(indent);
    if (parser_.peek().indent == indent) {
      if (parser_.peek().is("elif")) {
        statement.otherwise.push_back(branch());
      } else if (parser_.accept("else")) {
        statement.otherwise = suite(indent);
      }
    }
    statement.returns = std::ranges::any_of(statement.body, &Statement::returns) ||
                        std::ranges::any_of(statement.otherwise, &Statement::returns);
    --depth_;
    return statement;
  }

  Statement loop() {
    descend();
    ++loops_;
    Statement statement = start(parser_.peek().is("for") ? Kind::For : Kind::While);
    const std::size_t indent = parser_.next().indent;
    if (statement.kind == Kind::For) {
      check_target(statement.targets.emplace_back(parser_.targets()), true);
      parser_.expect("in");
    }
    statement.value = parser_.expressions();
    statement.body = suite(indent);
    if (parser_.peek().is("else") && parser_.peek().indent == indent) {
      fail("`else` after a loop is not supported");
    }
    --loops_;
    --depth_;
    return statement;
  }

  void line(Statements& statements) {
    do {
      for (const auto& [word, advice] : kUnsupported) {
        if (parser_.peek().is(word)) fail(fmt::format("`{}` is not supported{}", word, advice));
      }
      if (parser_.accept("import")) {
        imports(statements, "");
      } else if (parser_.accept("from")) {
        from_import(statements);
      } else if (!parser_.accept("pass")) {
        Statement statement = simple();
        const bool is_docstring =
            statement.kind == Kind::Evaluate && statement.value.kind == Expr::Kind::String;
        if (!is_docstring) statements.push_back(std::move(statement));
      }
    } while (parser_.accept(";") && parser_.peek().kind != Token::Kind::Newline);
    parser_.expect_newline();
  }

  std::string module() {
    std::string name(parser_.expect_name().text);
    while (parser_.accept(".")) (name += '.') += parser_.expect_name().text;
    return name;
  }

  void from_import(Statements& statements) {
    const std::string from = module();
    parser_.expect("import");
    if (parser_.peek().is("*") && from != "numpy" && from != "math" && from != "typing" &&
        from != "numpy.typing") {
      fail(fmt::format("the functions of `{}` are not supported: drop this line, and write NumPy's",
                       from));
    }
    if (parser_.peek().is("*")) {
      Statement statement = start(Kind::Import);
      statement.targets.push_back(name_of(parser_.next()));
      statement.value = {.kind = Expr::Kind::String, .text = from};
      return statements.push_back(std::move(statement));
    }
    const bool bracketed = parser_.accept("(");
    imports(statements, from);
    if (bracketed) parser_.expect(")");
  }

  /// `a as b, c`: members of the module `from`, or without one modules.
  void imports(Statements& statements, const std::string& from) {
    do {
      Statement statement = start(Kind::Import);
      Token name = parser_.peek();
      statement.value.kind = Expr::Kind::String;
      statement.value.text =
          from.empty() ? module() : fmt::format("{}:{}", from, parser_.expect_name().text);
      if (parser_.accept("as")) {
        name = parser_.expect_name();
      } else if (from.empty()) {
        statement.value.text = name.text;
      }
      if ((name.text == "np" || name.text == "numpy") && statement.value.text != "numpy") {
        parser_.fail(
            name.offset,
            fmt::format("`{}` is always NumPy here, with its dtypes and promotion: drop this line",
                        name.text));
      }
      statement.targets.push_back(name_of(name));
      statements.push_back(std::move(statement));
    } while (parser_.accept(",") && !parser_.peek().is(")"));
  }

  Statement simple() {
    Statement statement = start(Kind::Evaluate);
    if (parser_.peek().is("return")) {
      if (loops_ > 0) fail("`return` in a loop is not supported");
      parser_.next();
      statement.kind = Kind::Return;
      statement.returns = true;
      statement.value = parser_.expressions();
    } else if (parser_.accept("raise")) {
      statement.kind = Kind::Raise;
      if (!at_end_of_statement()) statement.value = parser_.expression();
    } else if (parser_.accept("assert")) {
      statement.kind = Kind::Require;
      statement.value.operands.push_back(parser_.expression());
      // Only a literal message can be kept.
      if (Expr message = parser_.accept(",") ? parser_.expression() : Expr{};
          message.kind == Expr::Kind::String) {
        statement.value.operands.push_back(std::move(message));
      }
    } else {
      statement.value = parser_.expressions();
      complete(statement);
    }
    return statement;
  }

  /// Reads what follows a statement's first expression.
  void complete(Statement& statement) {
    const auto take_target = [&](Kind kind) {
      check_target(statement.value, kind == Kind::Assign);
      parser_.next();
      statement.kind = kind;
      statement.targets.push_back(std::exchange(statement.value, parser_.expressions()));
    };
    if (parser_.peek().is(":")) {
      take_target(Kind::Declare);
      annotation(statement);
    } else if (parser_.peek().is("=")) {
      while (parser_.peek().is("=")) take_target(Kind::Assign);
    } else if (const std::optional<Operator> op = update_operator(parser_.peek())) {
      statement.op = *op;
      take_target(Kind::Update);
    } else if (statement.value.kind == Expr::Kind::Call) {
      if (statement.value.text == "assume") statement.kind = Kind::Assume;
      if (statement.value.text == "require") statement.kind = Kind::Require;
    }
  }

  /// `k: int = 3` is a plain assignment, as it is in Python.
  void annotation(Statement& statement) {
    if (!parser_.peek().is("=")) {
      if (depth_ == 0) return;
      parser_.fail(statement.place.offset, "inputs are declared outside branches and loops");
    }
    if (!is_word(statement.value, "int") && !is_word(statement.value, "bool") &&
        !is_word(statement.value, "float")) {
      fail(
          "a declaration takes no value: write a plain `=`, with `specify_shape` or `require` to "
          "check it");
    }
    parser_.next();
    statement.kind = Kind::Assign;
    statement.value = parser_.expressions();
  }

  void check_target(const Expr& target, bool may_unpack) {
    if (may_unpack && (target.kind == Expr::Kind::Tuple || target.kind == Expr::Kind::List ||
                       target.kind == Expr::Kind::Starred)) {
      for (const Expr& part : target.operands) check_target(part, true);
    } else if (target.kind == Expr::Kind::Access) {
      parser_.fail(target.offset,
                   "assigning to a part of a value is not supported: build a new one, as with "
                   "`where` or `concatenate`");
    } else if (target.kind != Expr::Kind::Name) {
      parser_.fail(target.offset, "expected a name here");
    }
  }

  rules::Parser parser_;
  std::size_t depth_ = 0;
  std::size_t loops_ = 0;
  /// Those in the annotations of the parameters so far.
  std::set<std::string> extent_names_;
  bool is_wrapped_ = false;
};

}  // namespace

std::vector<Statement> parse_statements(const std::shared_ptr<const rules::Source>& source) {
  return StatementParser(source).program();
}

void for_each_name(const Expr& expr, const std::function<void(const std::string&)>& visit) {
  if (expr.kind == Expr::Kind::Name) visit(expr.text);
  for (const Expr& operand : expr.operands) for_each_name(operand, visit);
}

std::size_t count_statements(std::span<const Statement> statements) {
  std::size_t count = statements.size();
  for (const Statement& statement : statements) {
    count += count_statements(statement.body) + count_statements(statement.otherwise);
  }
  return count;
}

std::size_t count_parts(std::span<const Statement> statements) {
  std::size_t count = 0;
  for (const Statement& statement : statements) {
    count +=
        parts_of(statement.value) + count_parts(statement.body) + count_parts(statement.otherwise);
  }
  return count;
}

Statement parse_assumption(const std::shared_ptr<const rules::Source>& source) {
  rules::Parser parser(source);
  Statement statement{.kind = Kind::AssumeOfInputs, .place = parser.place(parser.peek().offset)};
  statement.value.operands.push_back(parser.expression());
  parser.expect_newline();
  if (!parser.at_end()) parser.fail_expected("one condition");
  return statement;
}

bool ends_with_comma(const rules::Place& bracket) {
  rules::Lexer lexer(std::make_shared<const rules::Source>(
      rules::Source{"", bracket.source->text.substr(bracket.offset)}));
  bool after_comma = false;
  std::size_t depth = 0;
  for (Token token = lexer.next(); token.kind != Token::Kind::End; token = lexer.next()) {
    if (token.is("[")) ++depth;
    if (token.is("]") && --depth == 0) break;
    after_comma = token.is(",");
  }
  return after_comma;
}

bool is_unfinished(std::string_view text) {
  bool has_block = false;
  bool starts_function = false;
  try {
    rules::Lexer lexer(rules::decode_source("", text));
    Token last{.kind = Token::Kind::Newline, .text = {}};
    for (Token token = lexer.next(); token.kind != Token::Kind::End; token = lexer.next()) {
      has_block |= last.kind == Token::Kind::Newline &&
                   (token.is("if") || token.is("for") || token.is("while"));
      starts_function |= last.kind == Token::Kind::Newline && token.is("def");
      has_block |= starts_function && last.is(":") && token.kind == Token::Kind::Newline;
      last = token;
    }
  } catch (const rules::UnfinishedError&) {
    return true;
  } catch (const rules::Error&) {
    return false;
  }
  return has_block &&
         text.find_first_not_of(" \t\r", text.rfind('\n') + 1) != std::string_view::npos;
}

}  // namespace shapesat::frontend
