#include "sennet/selftest.h"

#include <algorithm>

#include "c_api/bridge.h"
#include "checks.h"
#include "core/kernel_choice.h"
#include "core/memory.h"
#include "platform/assert.h"

// Runs the checks on each kernel set, in one block of the host's memory.
namespace sennet {
namespace {

/// More than the largest case needs. The public header states it.
constexpr size_t kBlockBytes = 1 << 20;
/// Between buffers lies a whole vector of a known byte, and one float more, so that few buffers are aligned.
constexpr size_t kMarginBytes = 68;
constexpr std::byte kMarginValue{0xa5};
constexpr int kMostBuffers = 16;

struct Block {
  std::byte* bytes;
  std::byte* margins[kMostBuffers] = {};
  int buffers = 0;

  static void* take(void* user, size_t size) {
    Block& block = *static_cast<Block*>(user);
    std::byte* start = block.buffers == 0 ? block.bytes : block.margins[block.buffers - 1] + kMarginBytes;
    SENNET_ASSERT(block.buffers < kMostBuffers && start + size + kMarginBytes <= block.bytes + kBlockBytes);
    std::byte* margin = start + runtime::round_up(size, sizeof(float));
    std::fill_n(margin, kMarginBytes, kMarginValue);
    block.margins[block.buffers++] = margin;
    return start;
  }

  static bool release_all(void* user) {
    Block& block = *static_cast<Block*>(user);
    bool intact = true;
    for (int buffer = 0; buffer < block.buffers; ++buffer) {
      for (size_t i = 0; i < kMarginBytes; ++i) intact &= block.margins[buffer][i] == kMarginValue;
    }
    block.buffers = 0;
    return intact;
  }
};

Result<SelftestReport> check_each_set(Block& block) {
  SelftestReport report;
  for (const Isa isa : {Isa::sse4_2, Isa::avx2, Isa::avx512, Isa::neon, Isa::wasm, Isa::neon_unfused}) {
    const runtime::KernelChoice choice = runtime::choose_whole_kernels(isa);
    if (!choice.kernels) continue;
    selftest::Bench bench(*choice.kernels, {Block::take, Block::release_all, &block});
    bench.extension = choice.extension;
    selftest::check_all(bench);
    if (!bench.failure().empty()) {
      return runtime::error(ErrorCode::unsupported, "the {} kernels fail in {}", isa_name(isa), bench.failure());
    }
    ++report.kernel_sets;
    report.cases += bench.cases();
  }
  if (report.kernel_sets == 0) return Status(ErrorCode::unsupported, "this CPU runs none of the build's kernel sets");
  return report;
}

}  // namespace

Result<SelftestReport> run_selftest(const Allocator& allocator) {
  if (!allocator.allocate != !allocator.free) {
    return Status(ErrorCode::invalid_argument, "an allocator needs both of its functions, or neither");
  }
  Block block = {static_cast<std::byte*>(runtime::allocate(allocator, kBlockBytes, runtime::kAlignment))};
  if (!block.bytes) return Status(ErrorCode::out_of_memory, "the allocator has no memory for the self-test");
  Result<SelftestReport> report = check_each_set(block);
  runtime::release(allocator, block.bytes, kBlockBytes);
  return report;
}

}  // namespace sennet

sennet_code sennet_run_selftest(const sennet_allocator* allocator, sennet_selftest_report* report,
                                sennet_error* error) {
  using namespace sennet;
  const Result<SelftestReport> result = run_selftest(allocator ? c_api::from_c(*allocator) : Allocator{});
  if (result) c_api::write_info(sennet_selftest_report{0, result->kernel_sets, result->cases}, report);
  return c_api::report(result.status(), error);
}
