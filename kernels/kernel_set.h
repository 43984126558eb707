#pragma once

#include "kernels/kernels.h"

// Each source file here is compiled once for each instruction set, which SENNET_ISA names.
namespace sennet::kernels::SENNET_ISA {

void gemm(const Gemm& g);
void dot(const Gemm& g);
void depthwise(const Depthwise& d);
void pool(const Pool& p);
void blend(const Blend& b);
void map(const Map& m);
void reduce(const Reduce& r);
void transpose(const float* from, int64_t from_stride, float* to, int64_t to_stride, int64_t rows, int64_t columns);
void winograd_input(const WinogradInput& w);
void winograd_output(const WinogradOutput& w);
void winograd_weights(int m, int side, const float* taps, int64_t count, float* positions, int64_t position_stride);

extern const PixelKernels kPixelKernels;
extern const Kernels kKernels;

}  // namespace sennet::kernels::SENNET_ISA
