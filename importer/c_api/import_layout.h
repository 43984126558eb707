#pragma once

#include "c_api/layout.h"
#include "sennet/builder.h"
#include "sennet/sennet_builder.h"

// Pins what programs have compiled in from sennet_import.h and sennet_builder.h: their constants, which reach C++ by a
// cast, and the layout of each struct, with 64-bit and with 32-bit pointers.

static_assert(SENNET_SEVERITY_ERROR == static_cast<int>(sennet::Severity::error));
static_assert(SENNET_WEIGHTS_INT8 == static_cast<int>(sennet::WeightFormat::int8));
static_assert(SENNET_WEIGHTS_INT4 == static_cast<int>(sennet::WeightFormat::int4));
static_assert(SENNET_QUANTIZE_INT8 == static_cast<int>(sennet::QuantizeMode::int8));
static_assert(SENNET_QUANTIZE_DYNAMIC == static_cast<int>(sennet::QuantizeMode::dynamic));
static_assert(SENNET_BUILDER_OPSET == sennet::Builder::kOpset);
static_assert(SENNET_ATTRIBUTE_TEXTS == static_cast<int>(sennet::NodeAttribute::Kind::texts));

SENNET_PIN_SIZE(sennet_import_observer, 24, 12);
SENNET_PIN_FIELD(sennet_import_observer, message, 0, 0);
SENNET_PIN_FIELD(sennet_import_observer, progress, 8, 4);
SENNET_PIN_FIELD(sennet_import_observer, user, 16, 8);

SENNET_PIN_SIZE(sennet_external_data, 16, 8);
SENNET_PIN_FIELD(sennet_external_data, read, 0, 0);
SENNET_PIN_FIELD(sennet_external_data, user, 8, 4);

SENNET_PIN_SIZE(sennet_input_shape, 80, 80);
SENNET_PIN_FIELD(sennet_input_shape, name, 0, 0);
SENNET_PIN_FIELD(sennet_input_shape, shape, 8, 8);

SENNET_PIN_SIZE(sennet_named_tensor, 96, 88);
SENNET_PIN_FIELD(sennet_named_tensor, name, 0, 0);
SENNET_PIN_FIELD(sennet_named_tensor, tensor, 8, 8);

SENNET_PIN_SIZE(sennet_rename, 16, 8);
SENNET_PIN_FIELD(sennet_rename, from, 0, 0);
SENNET_PIN_FIELD(sennet_rename, to, 8, 4);

SENNET_PIN_SIZE(sennet_state_pair, 16, 8);
SENNET_PIN_FIELD(sennet_state_pair, output, 0, 0);
SENNET_PIN_FIELD(sennet_state_pair, input, 8, 4);

SENNET_PIN_SIZE(sennet_calibration_sample, 24, 12);
SENNET_PIN_FIELD(sennet_calibration_sample, inputs, 0, 0);
SENNET_PIN_FIELD(sennet_calibration_sample, input_count, 8, 4);
SENNET_PIN_FIELD(sennet_calibration_sample, name, 16, 8);

SENNET_PIN_SIZE(sennet_quantize_output, 24, 24);
SENNET_PIN_FIELD(sennet_quantize_output, largest, 0, 0);
SENNET_PIN_FIELD(sennet_quantize_output, rms, 8, 8);
SENNET_PIN_FIELD(sennet_quantize_output, name, 16, 16);

SENNET_PIN_SIZE(sennet_quantize_layer, 24, 16);
SENNET_PIN_FIELD(sennet_quantize_layer, loss, 0, 0);
SENNET_PIN_FIELD(sennet_quantize_layer, name, 8, 8);
SENNET_PIN_FIELD(sennet_quantize_layer, is_quantized, 16, 12);

SENNET_PIN_SIZE(sennet_quantize_report, 24, 16);
SENNET_PIN_FIELD(sennet_quantize_report, outputs, 0, 0);
SENNET_PIN_FIELD(sennet_quantize_report, layers, 8, 4);
SENNET_PIN_FIELD(sennet_quantize_report, output_count, 16, 8);
SENNET_PIN_FIELD(sennet_quantize_report, layer_count, 20, 12);

SENNET_PIN_SIZE(sennet_import_options, 280, 208);
SENNET_PIN_FIELD(sennet_import_options, struct_size, 0, 0);
SENNET_PIN_FIELD(sennet_import_options, allocator, 8, 4);
SENNET_PIN_FIELD(sennet_import_options, observer, 32, 16);
SENNET_PIN_FIELD(sennet_import_options, external_data, 56, 28);
SENNET_PIN_FIELD(sennet_import_options, shapes, 72, 36);
SENNET_PIN_FIELD(sennet_import_options, constants, 80, 40);
SENNET_PIN_FIELD(sennet_import_options, outputs, 88, 44);
SENNET_PIN_FIELD(sennet_import_options, renames, 96, 48);
SENNET_PIN_FIELD(sennet_import_options, states, 104, 52);
SENNET_PIN_FIELD(sennet_import_options, custom_layers, 112, 56);
SENNET_PIN_FIELD(sennet_import_options, shape_count, 120, 60);
SENNET_PIN_FIELD(sennet_import_options, constant_count, 124, 64);
SENNET_PIN_FIELD(sennet_import_options, output_count, 128, 68);
SENNET_PIN_FIELD(sennet_import_options, rename_count, 132, 72);
SENNET_PIN_FIELD(sennet_import_options, state_count, 136, 76);
SENNET_PIN_FIELD(sennet_import_options, custom_layer_count, 140, 80);
SENNET_PIN_FIELD(sennet_import_options, no_optimize, 144, 84);
SENNET_PIN_FIELD(sennet_import_options, channels_last_io, 148, 88);
SENNET_PIN_FIELD(sennet_import_options, prefer_size, 152, 92);
SENNET_PIN_FIELD(sennet_import_options, any_batch, 156, 96);
SENNET_PIN_FIELD(sennet_import_options, allow_unsupported, 160, 100);
SENNET_PIN_FIELD(sennet_import_options, auto_state, 164, 104);
SENNET_PIN_FIELD(sennet_import_options, max_file_bytes, 168, 112);
SENNET_PIN_FIELD(sennet_import_options, max_memory, 176, 120);
SENNET_PIN_FIELD(sennet_import_options, max_nodes, 184, 128);
SENNET_PIN_FIELD(sennet_import_options, max_bake_work, 192, 136);
SENNET_PIN_FIELD(sennet_import_options, max_depth, 200, 144);
SENNET_PIN_FIELD(sennet_import_options, weights, 204, 148);
SENNET_PIN_FIELD(sennet_import_options, keep_inputs, 208, 152);
SENNET_PIN_FIELD(sennet_import_options, keep_input_count, 216, 156);
SENNET_PIN_FIELD(sennet_import_options, follow_links, 220, 160);
SENNET_PIN_FIELD(sennet_import_options, max_error, 224, 168);
SENNET_PIN_FIELD(sennet_import_options, samples, 232, 176);
SENNET_PIN_FIELD(sennet_import_options, keep_float, 240, 180);
SENNET_PIN_FIELD(sennet_import_options, quantize_report, 248, 184);
SENNET_PIN_FIELD(sennet_import_options, quantize_user, 256, 188);
SENNET_PIN_FIELD(sennet_import_options, sample_count, 264, 192);
SENNET_PIN_FIELD(sennet_import_options, keep_float_count, 268, 196);
SENNET_PIN_FIELD(sennet_import_options, quantize, 272, 200);
SENNET_PIN_FIELD(sennet_import_options, last_logits, 276, 204);

SENNET_PIN_SIZE(sennet_node_attribute, 24, 16);
SENNET_PIN_FIELD(sennet_node_attribute, name, 0, 0);
SENNET_PIN_FIELD(sennet_node_attribute, kind, 8, 4);
SENNET_PIN_FIELD(sennet_node_attribute, count, 12, 8);
SENNET_PIN_FIELD(sennet_node_attribute, values, 16, 12);

SENNET_PIN_SIZE(sennet_builder_options, 88, 64);
SENNET_PIN_FIELD(sennet_builder_options, struct_size, 0, 0);
SENNET_PIN_FIELD(sennet_builder_options, allocator, 8, 4);
SENNET_PIN_FIELD(sennet_builder_options, external_data, 32, 16);
SENNET_PIN_FIELD(sennet_builder_options, max_file_bytes, 48, 24);
SENNET_PIN_FIELD(sennet_builder_options, max_memory, 56, 32);
SENNET_PIN_FIELD(sennet_builder_options, max_nodes, 64, 40);
SENNET_PIN_FIELD(sennet_builder_options, max_bake_work, 72, 48);
SENNET_PIN_FIELD(sennet_builder_options, max_depth, 80, 56);
SENNET_PIN_FIELD(sennet_builder_options, follow_links, 84, 60);
