// How lowering declines a program.
#pragma once

#include "rules/term/diagnostic.h"

namespace shapesat::frontend {

/// Only the interpreter can run this program. The message says why.
class NotCompilable : public rules::Error {
 public:
  using Error::Error;
};

}  // namespace shapesat::frontend
