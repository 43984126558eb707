#include "element_loop.h"

#include "platform/assert.h"

// A loop takes only whole steps. So the last step overlaps the one before, and fewer elements than one step go through
// buffers. A repeated operand is a buffer of copies, which the loop reads again for each few steps.
namespace sennet::kernels::SENNET_ISA {
namespace {

constexpr int kMostStepBytes = kStepElements * kMostElementBytes;
/// Steps in one call of a loop, which keeps their count small.
constexpr int64_t kMostLoopSteps = 1 << 16;

/// The first `size` bytes, as many times as fit.
uint64_t repeated_word(const std::byte* data, int size) {
  switch (size) {
    case 1: return element_at<uint8_t>(data, 0) * uint64_t{0x0101010101010101};
    case 2: return element_at<uint16_t>(data, 0) * uint64_t{0x0001000100010001};
    case 4: return element_at<uint32_t>(data, 0) * uint64_t{0x0000000100000001};
    default: return element_at<uint64_t>(data, 0);
  }
}

/// Fills `parts` times kStepElements bytes.
void fill_parts(std::byte* buffer, int64_t parts, uint64_t word) {
  constexpr int kWords = kStepElements / sizeof word;
  for (int64_t part = 0; part < parts; ++part) {
    for (int64_t i = 0; i < kWords; ++i) set_element(buffer + part * kStepElements, i, word);
  }
}

}  // namespace

int size_of(Element type) {
  switch (type) {
    case Element::boolean:
    case Element::uint8:
    case Element::int8: return 1;
    case Element::uint16:
    case Element::int16:
    case Element::float16:
    case Element::bfloat16: return 2;
    case Element::uint32:
    case Element::int32:
    case Element::float32: return 4;
    default: return 8;
  }
}

void run_loop(Loop loop, int64_t count, const LoopOperand (&operands)[3], void* out, int out_size) {
  SENNET_ASSERT(loop && count >= 0);
  if (count == 0) return;
  const bool is_short = count < kStepElements;
  alignas(kStepElements) std::byte buffers[3][kMostStepBytes];
  const std::byte* in[3] = {};
  // Bytes from one element of each operand to the next.
  int64_t gaps[3] = {};
  int64_t steps_at_once = is_short ? 1 : kMostLoopSteps;
  for (int i = 0; i < 3 && operands[i].size > 0; ++i) {
    const LoopOperand& operand = operands[i];
    const auto* data = static_cast<const std::byte*>(operand.data);
    in[i] = buffers[i];
    if (operand.repeated_bytes > 0) {
      const int64_t steps_in_buffer = kMostElementBytes / operand.size;
      if (steps_at_once > steps_in_buffer) steps_at_once = steps_in_buffer;
      fill_parts(buffers[i], steps_at_once * operand.size, repeated_word(data, operand.repeated_bytes));
    } else if (is_short) {
      fill_parts(buffers[i], operand.size, 0);
      std::memcpy(buffers[i], data, count * operand.size);
    } else {
      in[i] = data;
      gaps[i] = operand.size;
    }
  }

  if (is_short) {
    alignas(kStepElements) std::byte results[kMostStepBytes];
    loop(1, results, in[0], in[1], in[2]);
    std::memcpy(out, results, count * out_size);
    return;
  }
  for (int64_t i = 0; i < count;) {
    if (count - i < kStepElements) i = count - kStepElements;
    const int64_t steps_left = (count - i) / kStepElements;
    const auto steps = static_cast<int>(steps_left < steps_at_once ? steps_left : steps_at_once);
    std::byte* to = static_cast<std::byte*>(out) + i * out_size;
    loop(steps, to, in[0] + i * gaps[0], in[1] + i * gaps[1], in[2] + i * gaps[2]);
    i += int64_t{steps} * kStepElements;
  }
}

}  // namespace sennet::kernels::SENNET_ISA
