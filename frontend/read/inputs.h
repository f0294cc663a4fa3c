// Makes a program's inputs: from their declarations, or from how undeclared names are used.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "frontend/read/expression.h"
#include "frontend/read/statement.h"

namespace shapesat::frontend {

class Inputs {
 public:
  /// Looks through all of `statements` first, since a declaration holds for the whole program. All
  /// of these must outlive this; `arguments` may be null.
  Inputs(Builder& builder, Names& names, std::span<const Statement> statements,
         const Arguments* arguments, bool has_tables);

  /// The input of this name, made when it is first asked for.
  Value get(const std::string& name, const rules::Place& place);
  [[nodiscard]] ExpressionReader reader(const std::shared_ptr<const rules::Source>& source);
  /// Binds the names of an import. A starred one hides no input.
  void import(const Statement& statement);
  /// A name that this branch or loop assigns, in an arm that never runs, does not become an input.
  void note_assignments(const Statement& statement);
  /// Of each undeclared name, if the program declares others.
  void warn();

 private:
  void note_declaration(const Statement& declaration);
  void note_uses(const Statement& statement);
  void note_uses(const rules::Expr& expr);
  Value function_input(Input input, rules::FunctionType type);
  TensorType declared_type(const Statement& declaration);
  Extents declared_shape(std::span<const rules::Expr> items, const rules::Place& place);

  Builder& builder_;
  Names& names_;
  const Arguments* arguments_;
  bool has_tables_;
  ExpressionReader::NewInput new_input_;
  std::unordered_map<std::string, const Statement*> declarations_;
  /// The names that declared shapes mention, and those that are used as tensors are.
  std::unordered_set<std::string> dims_;
  /// Those of a `def` that have no annotation.
  std::unordered_set<std::string> parameters_;
  std::unordered_set<std::string> tensors_;
  std::unordered_set<std::string> assigned_;
  std::unordered_set<std::string> being_declared_;
};

}  // namespace shapesat::frontend
