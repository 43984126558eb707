#pragma once

namespace sennet::platform {

/// What both the CPU and the operating system support.
struct CpuFeatures {
  bool sse4_2 = false;
  bool avx2_fma = false;
  bool avx512 = false;  ///< F, CD, DQ, BW and VL.
};

CpuFeatures cpu_features();

/// Tells the core that this is a waiting loop.
void cpu_relax();

}  // namespace sennet::platform
