#include "layers/copy.h"

// The layers that change a tensor's type. Cast keeps the numbers, by the rules of convert(). BitCast keeps the bits, so
// it is a view.
namespace sennet::runtime {
namespace {

/// Tiles start at multiples of this many elements. Even those of 4 bits then start on a whole byte and a cache line.
constexpr int64_t kCastTileStep = 2 * kAlignment;

void prepare_cast(Prepare& prepare) {
  const DataType from = prepare.input(kOnlyInput).type;
  const DataType to = prepare.output().type;
  const auto body = [from, to](const Tile& tile, int64_t begin, int64_t end) {
    const std::byte* source = tile.in<std::byte>(kOnlyInput) + byte_size(from, begin);
    convert(source, from, tile.out<std::byte>() + byte_size(to, begin), to, end - begin);
  };
  prepare.ranges(prepare.out().count(), kScalarWork, body, kCastTileStep);
}

void infer_bit_cast(Infer& infer) {
  const DataType from = infer.type(kOnlyInput);
  const auto to = static_cast<DataType>(infer.layer.params[0]);
  infer.require(type_bits(to) == type_bits(from), "{} and {} differ in size", from, to);
  infer_same_shape(infer);
}

}  // namespace

const LayerDef kCastLayer = {
    .inputs = {kAnyType},
    .outputs = {kTypeInParameter},
    .infer = infer_same_shape,
    .prepare = prepare_cast,
};

const LayerDef kBitCastLayer = {
    .inputs = {kAnyType},
    .outputs = {kTypeInParameter},
    .traits = kView,
    .infer = infer_bit_cast,
    .prepare = copy_bytes,
};

}  // namespace sennet::runtime
