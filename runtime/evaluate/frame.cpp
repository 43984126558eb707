#include "evaluate/frame.h"

namespace sennet::runtime {

ShapeRule::ShapeRule(const Layer& subject, const Frame& frame) : Infer(subject), frame_(frame) {
  SENNET_ASSERT(subject.outputs.size() <= kMaxOperands);
  custom_layers = frame.custom_layers;
  definition(subject.type).infer(*this);
}

Dim ShapeRule::element(int input, int64_t index) {
  // A caller's tensor may be misaligned.
  int64_t value = 0;
  std::memcpy(&value, static_cast<const std::byte*>(data(input)) + index * sizeof value, sizeof value);
  return value;
}

}  // namespace sennet::runtime
