#include "legalize/formulas/positions.h"
#include "legalize/operators.h"

// The operators of object detection: pooling regions of an image, and choosing among boxes that overlap. Each is one
// layer, which takes images with their channels last.
namespace sennet::importer {
namespace {

Expr roi_pool(Expr x, Expr boxes, Expr images, const RoiPoolParams& params) {
  return to_channels_first(
      x.graph().add({LayerType::RoiPool, {to_channels_last(x, 4), boxes, to_int64(images)}, numbers(params)}), 4);
}

void roi_align(Call& call) {
  enum : uint8_t { kImage, kBoxes, kImageIndices };
  const RoiPoolParams params = {
      .kind = call.choice("mode", {"avg", "max"}) == 0 ? RoiPoolParams::align_average : RoiPoolParams::align_max,
      .height = call.integer("output_height", 1),
      .width = call.integer("output_width", 1),
      .samples = call.integer("sampling_ratio", 0),
      .scale = call.real("spatial_scale", 1),
      .half_pixel =
          call.choice("coordinate_transformation_mode", {"output_half_pixel", "half_pixel"}, call.opset >= 16)};
  const Expr x = call.in(kImage);
  const Expr boxes = call.in(kBoxes);
  const Expr images = call.in(kImageIndices);
  call.out(roi_pool(x, boxes, images, params));
}

void max_roi_pool(Call& call) {
  enum : uint8_t { kImage, kRegions };
  const std::vector<int64_t> size = call.ints("pooled_shape");
  if (!call.require(size.size() == 2, "pooled_shape must hold a height and a width")) return;
  const Expr x = call.in(kImage);
  const Expr regions = with_rank(call.in(kRegions), 2);
  const Expr images = gather(regions, call.graph.scalar_int(0), 1);
  const Expr boxes = slice(regions, 1, 1, kToTheEnd);
  const RoiPoolParams params = {
      .kind = RoiPoolParams::max_of_pixels,
      .height = size[0],
      .width = size[1],
      .scale = call.real("spatial_scale", 1),
  };
  call.out(roi_pool(x, boxes, images, params));
}

void non_max_suppression(Call& call) {
  enum : uint8_t { kBoxes, kScores, kMostBoxes, kOverlap, kLeastScore };
  Graph& graph = call.graph;
  const Expr most = call.has(kMostBoxes) ? call.in(kMostBoxes) : graph.scalar_int(0);
  const Expr overlap = call.has(kOverlap) ? call.in(kOverlap) : graph.scalar(0);
  const Expr triples = filled_rows(
      {LayerType::NonMaxSuppression,
       {with_rank(call.in(kBoxes), 3), with_rank(call.in(kScores), 3), most, overlap, call.optional(kLeastScore)},
       numbers(SuppressionParams{call.flag("center_point_box")})});
  call.out_as(triples, DataType::int64);
}

constexpr OperatorDef kOperators[] = {
    {"MaxRoiPool", 1, max_roi_pool},
    {"NonMaxSuppression", 10, non_max_suppression},
    {"RoiAlign", 10, roi_align, "At most 4,096 samples along each axis of a bin."},
};

}  // namespace

std::span<const OperatorDef> detection_operators() { return kOperators; }

}  // namespace sennet::importer
