// The whole C++ interface. See docs/cpp-api.md.
#pragma once

#include "shapesat/context.h"
#include "shapesat/error.h"
#include "shapesat/executable.h"
#include "shapesat/expr.h"
#include "shapesat/program.h"
#include "shapesat/simplifier.h"
