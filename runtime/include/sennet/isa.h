#pragma once

#include <cstdint>

#include "sennet/export.h"

namespace sennet {

/// A set of kernels. Those with fused multiply-add (avx2, avx512, neon) give the same bits as each other, and so do
/// those without it (sse4_2, wasm, neon_unfused).
enum class Isa : int32_t {
  best = 0,  ///< The fastest that this CPU runs.
  sse4_2 = 1,
  avx2 = 2,
  avx512 = 3,
  neon = 4,
  wasm = 5,
  neon_unfused = 6,
  best_unfused = 7,  ///< The fastest without fused multiply-add, for games whose players mix the two families.
};

/// "sse4.2", "avx2", "avx512", "neon", "wasm", "neon-unfused", "best" or "unfused".
SENNET_API const char* isa_name(Isa isa);
/// Whether this build holds that set and this CPU runs it.
SENNET_API bool isa_available(Isa isa);

/// The release, as "major.minor.patch".
SENNET_API const char* version();

}  // namespace sennet
