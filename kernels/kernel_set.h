#pragma once

#include "kernels/kernels.h"
#include "platform/assert.h"

// Each source file here is compiled once for each instruction set, which SENNET_ISA names.
namespace sennet::kernels::SENNET_ISA {

void gemm(const Gemm& call);
void gemm_float32(const Gemm& call);
void gemm_float16(const Gemm& call);
void gemm_int8(const Gemm& call);
void dot(const Gemm& call);
void gemm_across_rows(const Gemm& call);
void depthwise(const Depthwise& call);
void pool(const Pool& call);
void blend(const Blend& call);
void map(const Map& call);
#define SENNET_DECLARE(name) void map_##name(const Map& call);
SENNET_OPERATIONS(SENNET_DECLARE)
#undef SENNET_DECLARE
void reduce(const Reduce& call);
void softmax_rows(const SoftmaxRows& call);
void transpose(const float* from, int64_t from_stride, float* to, int64_t to_stride, int64_t rows, int64_t columns);
void find_leaders(const FindLeaders& call);
void list_below(const ListBelow& call);
void find_overlap(const FindOverlap& call);
void accumulate(const Accumulate& call);
void eliminate(const Eliminate& call);
void fft_pass(const FftPass& call);
void winograd_input(const WinogradInput& call);
void winograd_output(const WinogradOutput& call);
void winograd_weights(const WinogradWeights& call);
void byte_gemm(const ByteGemm& call);
void byte_depthwise(const ByteDepthwise& call);
void byte_pool(const BytePool& call);
void interleave(const Interleave& call);
void requantize(const Requantize& call);
void scale_sums(const ScaleSums& call);
void quantize(const Quantize& call);
void dequantize(const Dequantize& call);
void find_range(const FindRange& call);
void thin_product(const ThinProduct& call);
void weigh(const Weigh& call);
void cell(const Cell& call);
void block_product(const BlockProduct& call);
void round_blocks(const BlockRounding& call);
void rounded_block_product(const RoundedBlockProduct& call);
void convert(const Convert& call);
void combine(const CombineElements& call);
void fold(const Fold& call);

extern const PixelKernels kPixelKernels;
extern const Kernels kKernels;

}  // namespace sennet::kernels::SENNET_ISA
