#include "kernel_set.h"

#include "simd.h"

namespace sennet::kernels::SENNET_ISA {

constinit const Kernels kKernels = {
    .fuses_multiply_add = kFused,
    .gemm = gemm,
    .dot = dot,
    .gemm_across_rows = gemm_across_rows,
    .depthwise = depthwise,
    .pool = pool,
    .blend = blend,
    .map = map,
    .reduce = reduce,
    .softmax_rows = softmax_rows,
    .transpose = transpose,
    .find_leaders = find_leaders,
    .list_below = list_below,
    .find_overlap = find_overlap,
    .accumulate = accumulate,
    .eliminate = eliminate,
    .fft_pass = fft_pass,
    .winograd_input = winograd_input,
    .winograd_output = winograd_output,
    .winograd_weights = winograd_weights,
    .byte_gemm = byte_gemm,
    .byte_depthwise = byte_depthwise,
    .byte_pool = byte_pool,
    .interleave = interleave,
    .requantize = requantize,
    .scale_sums = scale_sums,
    .quantize = quantize,
    .dequantize = dequantize,
    .find_range = find_range,
    .block_product = block_product,
    .round_blocks = round_blocks,
    .rounded_block_product = rounded_block_product,
    .convert = convert,
    .combine = combine,
    .fold = fold,
    .pixels = &kPixelKernels,
    .thin_product = thin_product,
    .weigh = weigh,
    .cell = cell,
};

}  // namespace sennet::kernels::SENNET_ISA
