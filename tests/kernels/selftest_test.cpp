#include "sennet/selftest.h"

#include <cmath>

#include "checks.h"
#include "each_set.h"

namespace sennet::test {
namespace {

/// Runs the self-test's checks with each buffer against a guard page, which also finds stray reads.
std::string failure_of(const NamedKernels& set, Guard guard) {
  Buffers buffers(guard);
  const auto take = [](void* user, size_t size) { return static_cast<Buffers*>(user)->take(size); };
  const auto release_all = [](void* user) { return static_cast<Buffers*>(user)->release_all(); };
  selftest::Bench bench(*set.table, {take, release_all, &buffers});
  bench.extension = set.extension;
  selftest::check_all(bench);
  return std::string(bench.failure());
}

TEST_CASE("selftest: each set passes between guard pages") {
  for (const NamedKernels& set : kernel_sets()) {
    INFO(set.name);
    CHECK(failure_of(set, Guard::after) == "");
    CHECK(failure_of(set, Guard::before) == "");
  }
}

TEST_CASE("selftest: it names the kernel and the shape that is wrong in its last bit") {
  kernels::Kernels broken = *kernel_sets().front().table;
  broken.gemm = [](const kernels::Gemm& call) {
    kernel_sets().front().table->gemm(call);
    if (call.rows == 1 && call.columns == 8) call.out[7] = std::nextafter(call.out[7], INFINITY);
  };
  const std::string failure = failure_of({"broken", &broken}, Guard::after);
  CHECK(failure.starts_with("gemm of 1 rows, 8 columns"));
  CHECK(failure.ends_with("element 7 is wrong"));
}

TEST_CASE("selftest: it reports an allocator that is incomplete or empty") {
  Allocator allocator = {.allocate = [](void*, size_t, size_t) -> void* { return nullptr; }};
  CHECK(run_selftest(allocator).status().code() == ErrorCode::invalid_argument);
  allocator.free = [](void*, void*, size_t) {};
  CHECK(run_selftest(allocator).status().code() == ErrorCode::out_of_memory);
}

}  // namespace
}  // namespace sennet::test
