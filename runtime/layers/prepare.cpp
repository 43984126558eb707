#include "layers/prepare.h"

// The bookkeeping behind Split, Tile and Prepare. A hostile model can ask for any size, so products saturate here, and
// the limits on memory and work then refuse them.
namespace sennet::runtime {
namespace {

/// Where counts of work or bytes saturate: beyond any machine, and yet a thousand of them add up without overflow.
constexpr int64_t kSaturatedCount = int64_t{1} << 52;

}  // namespace

int64_t capped_product(std::initializer_list<int64_t> factors) {
  Dim result = 1;
  for (const int64_t factor : factors) result = result * factor;
  return std::min(result.factor, kSaturatedCount);
}

Split Split::at_most(int64_t count, int64_t most, int64_t step) {
  SENNET_ASSERT(step > 0);
  if (count <= 0) return {};
  // Find the fewest tiles first, and then even them out, so that the last is not a sliver.
  const int64_t fewest_tiles = divide_up(count, round_up(std::max<int64_t>(most, 1), step));
  const int64_t size = std::min(round_up(divide_up(count, fewest_tiles), step), count);
  return {.count = count, .size = size, .tiles = divide_up(count, size)};
}

Split Split::by_work(int64_t count, int64_t item_work, int64_t step) {
  item_work = std::max<int64_t>(item_work, 1);
  return at_most(count, tile_work(capped_product({count, item_work})) / item_work, step);
}

void Tile::fail(const char* message, int64_t first, int64_t second) const {
  SENNET_ASSERT(message != nullptr);
  // Only the thread that wins writes the details.
  const char* none = nullptr;
  if (!run->fault.compare_exchange_strong(none, message)) return;
  run->fault_details[0] = first;
  run->fault_details[1] = second;
}

bool Tile::spend(int64_t work) const {
  if (run->work->spend_shared(work)) return true;
  fail("");  // The limit has its own message.
  return false;
}

void* Prepare::take_table(int64_t count, size_t element_size) {
  SENNET_ASSERT(count >= 0);
  const int64_t bytes = capped_product({count, static_cast<int64_t>(element_size)});
  const bool is_paid_for = work_limit->spend(bytes * kScalarWork);
  void* items = is_paid_for ? pool_.take(bytes) : nullptr;
  out_of_memory |= !items;
  return items;
}

void Prepare::add_phase(Phase phase, size_t closure_size) {
  if (phase.tiles <= 0 || phase.rounds <= 0) return;
  // The closure is on the caller's stack. Its copy lies right behind the phase.
  std::byte* memory = table<std::byte>(static_cast<int64_t>(sizeof phase + closure_size));
  if (!memory) return;
  phase.closure = std::memcpy(memory + sizeof phase, phase.closure, closure_size);
  // The pacer divides by the work.
  phase.work = std::clamp<int64_t>(phase.work, 1, kSaturatedCount);
  *next_phase_ = new (memory) Phase(phase);
  next_phase_ = &(*next_phase_)->next;
}

size_t Prepare::grow(uint64_t& total, int64_t count, size_t element_size) {
  SENNET_ASSERT(count >= 0 && total % kAlignment == 0);
  const uint64_t offset = total;
  total += round_up<uint64_t>(capped_product({count, static_cast<int64_t>(element_size)}), kAlignment);
  return static_cast<size_t>(offset);
}

Shape strides_of(const Operand& operand) {
  Shape strides = operand.shape;
  const int last = strides.rank() - 1;
  int64_t stride = 1;
  for (int axis = last; axis >= 0; --axis) {
    strides[axis] = stride;
    const bool is_cut = operand.band && operand.band->axis == axis;
    const int64_t size = is_cut ? operand.band->whole_rows : operand.shape[axis];
    stride = axis == last ? row_stride(operand) : stride * size;
  }
  return strides;
}

Shape dense_strides(const Shape& shape) { return strides_of({.shape = shape}); }

}  // namespace sennet::runtime
