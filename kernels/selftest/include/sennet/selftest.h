/* Checks Sennet's kernels as this toolchain compiled them, on this machine. Link sennet::selftest, and call it once in
 * a development build on each platform. It runs every path of every kernel, in each kernel set that the build holds and
 * the CPU runs, against a plain reference. That blocks the calling thread for up to a few seconds. It takes one block
 * of 1 MiB from the allocator and gives it back, prints nothing, and calls the C library's mathematics.
 *
 * A wrong result is the error `unsupported`, whose message names the set, the kernel and the shape. Do not ship such a
 * build. A wrongly compiled kernel may also crash.
 */
#ifndef SENNET_SELFTEST_H
#define SENNET_SELFTEST_H

#include "sennet/sennet.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sennet_selftest_report {
  size_t struct_size;
  int64_t kernel_sets;
  int64_t cases; /**< Of all sets together. */
} sennet_selftest_report;

/** `allocator` may be NULL for the C library's heap. `report` may be NULL, and is written only on success. */
SENNET_API sennet_code sennet_run_selftest(const sennet_allocator* allocator, sennet_selftest_report* report,
                                           sennet_error* error);

#ifdef __cplusplus
}

#include "sennet/allocator.h"
#include "sennet/status.h"

namespace sennet {

struct SelftestReport {
  int64_t kernel_sets = 0;
  int64_t cases = 0;  ///< Of all sets together.
};

SENNET_API Result<SelftestReport> run_selftest(const Allocator& allocator = {});

}  // namespace sennet
#endif

#endif
