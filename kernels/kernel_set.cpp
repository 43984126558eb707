#include "kernel_set.h"

#include "simd.h"

namespace sennet::kernels::SENNET_ISA {

constinit const Kernels kKernels = {
    .fuses_multiply_add = kFused,
    .gemm = gemm,
    .dot = dot,
    .depthwise = depthwise,
    .pool = pool,
    .blend = blend,
    .map = map,
    .reduce = reduce,
    .transpose = transpose,
    .winograd_input = winograd_input,
    .winograd_output = winograd_output,
    .winograd_weights = winograd_weights,
    .pixels = &kPixelKernels,
};

}  // namespace sennet::kernels::SENNET_ISA
