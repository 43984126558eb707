#pragma once

#include <cstdint>

// The names of each layer's inputs, and of its outputs where it has several, for the layers and for the importer's
// passes. params.h says what they hold. Assets store them in this order.
namespace sennet::runtime {

/// The input of a layer that has only one, beside the operands of a program.
inline constexpr int kOnlyInput = 0;

struct AppendInput {
  enum : uint8_t { kCache, kAdded, kStart };
};

struct AttentionInput {
  enum : uint8_t { kQueries, kKeys, kValues, kMask, kStarts, kEnds };
};

/// Integer, Double, Compare, MatMul, and an Elementwise of one instruction with two operands.
struct BinaryInput {
  enum : uint8_t { kLeft, kRight };
};

struct CumulateInput {
  enum : uint8_t { kValues, kAxis };
};

struct CustomInput {
  enum : uint8_t { kNames, kFirstAttribute };
};

struct ExpandInput {
  enum : uint8_t { kValues, kShape };
};

struct FlatIndexInput {
  enum : uint8_t { kShape, kIndices };
};

/// Gather and GatherPacked.
struct GatherInput {
  enum : uint8_t { kValues, kIndices };
};

struct GridSampleInput {
  enum : uint8_t { kImage, kGrid };
};

struct LoopInput {
  enum : uint8_t { kTrips, kCondition };
};

struct PackInput {
  enum : uint8_t { kWeights, kScale };
};

struct PadInput {
  enum : uint8_t { kValues, kBefore, kAfter, kAxes, kFill };
};

struct PoolOutput {
  enum : uint8_t { kValues, kIndices };
};

/// Dense, Conv and ConvTranspose.
struct ProductInput {
  enum : uint8_t { kValues, kWeights, kBias };
};

struct RangeInput {
  enum : uint8_t { kStart, kLimit, kStep };
};

struct RecurrentInput {
  enum : uint8_t { kGates, kWeights, kBias, kFirstHidden, kFirstCell, kLengths, kPeepholes };
};

struct RecurrentOutput {
  enum : uint8_t { kSequence, kLastHidden, kLastCell };
};

struct ReduceInput {
  enum : uint8_t { kValues, kAxes };
};

struct ReshapeInput {
  enum : uint8_t { kValues, kList };
};

struct ResizeInput {
  enum : uint8_t { kValues, kAxes, kScales, kSizes, kRegion };
};

struct RoiPoolInput {
  enum : uint8_t { kImage, kBoxes, kImageIndices };
};

/// A ScaleBias that has not been fused with other steps.
struct ScaleBiasInput {
  enum : uint8_t { kValues, kScale, kBias };
};

struct ScatterInput {
  enum : uint8_t { kValues, kRows, kUpdates };
};

struct SliceInput {
  enum : uint8_t { kValues, kStarts, kEnds, kAxes, kSteps };
};

struct StackInput {
  enum : uint8_t { kValues, kIteration, kCount };
};

/// NonMaxSuppression.
struct SuppressionInput {
  enum : uint8_t { kBoxes, kScores, kMostBoxes, kOverlap, kLeastScore };
};

struct TopKInput {
  enum : uint8_t { kValues, kCount };
};

struct WhereInput {
  enum : uint8_t { kCondition, kIfTrue, kIfFalse };
};

}  // namespace sennet::runtime
