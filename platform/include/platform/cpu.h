#pragma once

namespace sennet::platform {

/// What both the CPU and the operating system support.
struct CpuFeatures {
  bool sse4_2 = false;
  bool avx2_fma = false;
  bool avx512 = false;  ///< F, CD, DQ, BW and VL.
  // These count only beside their set.
  bool avx_vnni = false;
  bool avx512_vnni = false;
  bool neon_dot_product = false;
  bool neon_i8mm = false;
};

CpuFeatures cpu_features();

/// Tells the core that this is a waiting loop.
void cpu_relax();

}  // namespace sennet::platform
