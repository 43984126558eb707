#include "layers/combination.h"
#include "layers/copy.h"

// The layers that change a tensor's type. Cast keeps the numbers, by the rules of convert(). BitCast keeps the bits, so
// it is a view.
namespace sennet::runtime {
namespace {

/// Tiles start at multiples of this many elements. Even those of 4 bits then start on a whole byte and a cache line.
constexpr int64_t kCastTileStep = 2 * kAlignment;
/// For the pairs of types that have no kernel.
constexpr int64_t kScalarCastWork = 3 * kScalarWork;

void prepare_cast(Prepare& prepare) {
  const DataType from = prepare.input(kOnlyInput).type;
  const DataType to = prepare.output().type;
  const bool has_kernel = !is_4_bit(from) && !is_4_bit(to) && kernels::can_convert(element_of(from), element_of(to));
  const auto body = [from, to, has_kernel](const Tile& tile, int64_t begin, int64_t end) {
    const std::byte* source = tile.in<std::byte>(kOnlyInput) + byte_size(from, begin);
    std::byte* target = tile.out<std::byte>() + byte_size(to, begin);
    if (has_kernel) {
      tile.kernels->convert({end - begin, source, element_of(from), target, element_of(to)});
    } else {
      convert(source, from, target, to, end - begin);
    }
  };
  // Only AVX-512 converts between floats and int64 in vectors.
  const int64_t kernel_work = std::max(type_bits(from), type_bits(to)) == 64 ? kScalarWork : kElementWork;
  prepare.ranges(prepare.out().count(), has_kernel ? kernel_work : kScalarCastWork, body, kCastTileStep);
}

void needs_of_cast(Needs& needs) { needs.add(Kernel::convert); }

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
    .needs = needs_of_cast,
};

const LayerDef kBitCastLayer = {
    .inputs = {kAnyType},
    .outputs = {kTypeInParameter},
    .traits = kView,
    .infer = infer_bit_cast,
    .prepare = copy_bytes,
};

}  // namespace sennet::runtime
