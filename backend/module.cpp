#include "backend/module.h"

#include <utility>

namespace shapesat::backend {

void for_each_step(const Block& block, const std::function<void(const Step&)>& visit) {
  for (const Step& step : block) {
    visit(step);
    if (const auto* branch = std::get_if<Branch>(&step)) {
      for_each_step(branch->then, visit);
      for_each_step(branch->otherwise, visit);
    } else if (const auto* loop = std::get_if<While>(&step)) {
      for_each_step(loop->body, visit);
    }
  }
}

BufferId Module::add_buffer(DType dtype) {
  buffers.push_back(dtype);
  return static_cast<BufferId>(buffers.size() - 1);
}

FailureId Module::add_failure(Failure failure) {
  if (failures.size() >> kFailureBits != 0) {
    throw rules::Error(failure.place, "a compiled program is limited to a million checks");
  }
  failures.push_back(std::move(failure));
  return static_cast<FailureId>(failures.size() - 1);
}

}  // namespace shapesat::backend
