#pragma once

#include <sennet/builder.h>

/// Imports a detector with the ports of a YOLOv8 export, and all that belongs around it.
///
/// The model takes "pixels", the uint8 [1, height, width, 4] of an RGBA picture. For each thing found, it gives a row
/// of "corners" (left, top, right and bottom), of "classes" and of "scores".
inline sennet::Result<sennet::Model> finish_detector(const char* path) {
  using Value = sennet::Builder::Value;
  constexpr int64_t kMostOfEachClass = 20;
  constexpr float kMostOverlap = 0.3f;
  constexpr float kLeastScore = 0.5f;

  sennet::Builder builder;
  const sennet::Builder::Part network = builder.add_model(path);

  // The height and the width become those that the file declares.
  const Value pixels = builder.input("pixels", sennet::DataType::uint8, {1, sennet::kDynamic, sennet::kDynamic, 4});
  const Value colours = pixels.slice(3, 0, 3).cast(sennet::DataType::float32) / 255.0;
  builder.connect(colours.transpose({0, 3, 1, 2}), network.input(0));

  // The network gives [1, 4 + classes, places].
  const Value boxes = network.output(0).slice(1, 0, 4).transpose({0, 2, 1});
  const Value scores = network.output(0).slice(1, 4);
  const Value kept = builder.node(
      "NonMaxSuppression",
      {boxes, scores, builder.scalar(kMostOfEachClass), builder.scalar(kMostOverlap), builder.scalar(kLeastScore)},
      {{"center_point_box", 1}});

  // Each row of that is the picture, the class and the place.
  const Value places = builder.node("Gather", {kept, builder.scalar(2)}, {{"axis", 1}});
  const Value found = builder.node("Gather", {boxes.reshape({-1, 4}), places});
  const Value centres = found.slice(1, 0, 2);
  const Value halves = found.slice(1, 2, 4) / 2;
  builder.output(builder.node("Concat", {centres - halves, centres + halves}, {{"axis", 1}}), "corners");
  builder.output(builder.node("Gather", {kept, builder.scalar(1)}, {{"axis", 1}}), "classes");
  builder.output(builder.node("GatherND", {scores, kept}), "scores");
  return builder.build();
}
