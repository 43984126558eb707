#include "c_api/layout.h"

#include "sennet/sennet.h"

// The layout of each struct in sennet.h. This file makes no code.

SENNET_PIN_SIZE(sennet_error, 512, 512);
SENNET_PIN_FIELD(sennet_error, code, 0, 0);
SENNET_PIN_FIELD(sennet_error, message, 4, 4);

SENNET_PIN_SIZE(sennet_allocator, 24, 12);
SENNET_PIN_FIELD(sennet_allocator, allocate, 0, 0);
SENNET_PIN_FIELD(sennet_allocator, free, 8, 4);
SENNET_PIN_FIELD(sennet_allocator, user, 16, 8);

SENNET_PIN_SIZE(sennet_shape, 72, 72);
SENNET_PIN_FIELD(sennet_shape, rank, 0, 0);
SENNET_PIN_FIELD(sennet_shape, sizes, 8, 8);

SENNET_PIN_SIZE(sennet_tensor, 88, 80);
SENNET_PIN_FIELD(sennet_tensor, data, 0, 0);
SENNET_PIN_FIELD(sennet_tensor, type, 8, 4);
SENNET_PIN_FIELD(sennet_tensor, shape, 16, 8);

SENNET_PIN_SIZE(sennet_load_options, 40, 20);
SENNET_PIN_FIELD(sennet_load_options, struct_size, 0, 0);
SENNET_PIN_FIELD(sennet_load_options, allocator, 8, 4);
SENNET_PIN_FIELD(sennet_load_options, check_hash, 32, 16);

SENNET_PIN_SIZE(sennet_tensor_info, 168, 128);
SENNET_PIN_FIELD(sennet_tensor_info, struct_size, 0, 0);
SENNET_PIN_FIELD(sennet_tensor_info, name, 8, 4);
SENNET_PIN_FIELD(sennet_tensor_info, type, 16, 8);
SENNET_PIN_FIELD(sennet_tensor_info, layout, 20, 12);
SENNET_PIN_FIELD(sennet_tensor_info, is_state, 24, 16);
SENNET_PIN_FIELD(sennet_tensor_info, has_shape, 28, 20);
SENNET_PIN_FIELD(sennet_tensor_info, shape, 32, 24);
SENNET_PIN_FIELD(sennet_tensor_info, size_names, 104, 96);

SENNET_PIN_SIZE(sennet_state_info, 24, 16);
SENNET_PIN_FIELD(sennet_state_info, struct_size, 0, 0);
SENNET_PIN_FIELD(sennet_state_info, input, 8, 4);
SENNET_PIN_FIELD(sennet_state_info, output, 12, 8);
SENNET_PIN_FIELD(sennet_state_info, batch_axis, 16, 12);

SENNET_PIN_SIZE(sennet_layer_info, 64, 36);
SENNET_PIN_FIELD(sennet_layer_info, struct_size, 0, 0);
SENNET_PIN_FIELD(sennet_layer_info, type, 8, 4);
SENNET_PIN_FIELD(sennet_layer_info, name, 16, 8);
SENNET_PIN_FIELD(sennet_layer_info, weight_bytes, 24, 12);
SENNET_PIN_FIELD(sennet_layer_info, shapes_only, 32, 16);
SENNET_PIN_FIELD(sennet_layer_info, inputs, 40, 20);
SENNET_PIN_FIELD(sennet_layer_info, outputs, 48, 24);
SENNET_PIN_FIELD(sennet_layer_info, input_count, 56, 28);
SENNET_PIN_FIELD(sennet_layer_info, output_count, 60, 32);

SENNET_PIN_SIZE(sennet_scheduler_options, 72, 40);
SENNET_PIN_FIELD(sennet_scheduler_options, struct_size, 0, 0);
SENNET_PIN_FIELD(sennet_scheduler_options, allocator, 8, 4);
SENNET_PIN_FIELD(sennet_scheduler_options, submit, 32, 16);
SENNET_PIN_FIELD(sennet_scheduler_options, yield, 40, 20);
SENNET_PIN_FIELD(sennet_scheduler_options, user, 48, 24);
SENNET_PIN_FIELD(sennet_scheduler_options, threads, 56, 28);
SENNET_PIN_FIELD(sennet_scheduler_options, unused, 60, 32);
SENNET_PIN_FIELD(sennet_scheduler_options, runs_every_job, 64, 36);

SENNET_PIN_SIZE(sennet_custom_layer, 40, 20);
SENNET_PIN_FIELD(sennet_custom_layer, domain, 0, 0);
SENNET_PIN_FIELD(sennet_custom_layer, name, 8, 4);
SENNET_PIN_FIELD(sennet_custom_layer, infer, 16, 8);
SENNET_PIN_FIELD(sennet_custom_layer, run, 24, 12);
SENNET_PIN_FIELD(sennet_custom_layer, user, 32, 16);

SENNET_PIN_SIZE(sennet_clock, 16, 8);
SENNET_PIN_FIELD(sennet_clock, nanoseconds, 0, 0);
SENNET_PIN_FIELD(sennet_clock, user, 8, 4);

SENNET_PIN_SIZE(sennet_profiler, 24, 12);
SENNET_PIN_FIELD(sennet_profiler, begin, 0, 0);
SENNET_PIN_FIELD(sennet_profiler, end, 8, 4);
SENNET_PIN_FIELD(sennet_profiler, user, 16, 8);

SENNET_PIN_SIZE(sennet_worker_options, 144, 104);
SENNET_PIN_FIELD(sennet_worker_options, struct_size, 0, 0);
SENNET_PIN_FIELD(sennet_worker_options, allocator, 8, 4);
SENNET_PIN_FIELD(sennet_worker_options, scheduler, 32, 16);
SENNET_PIN_FIELD(sennet_worker_options, clock, 40, 20);
SENNET_PIN_FIELD(sennet_worker_options, profiler, 56, 28);
SENNET_PIN_FIELD(sennet_worker_options, custom_layers, 80, 40);
SENNET_PIN_FIELD(sennet_worker_options, custom_layer_count, 88, 44);
SENNET_PIN_FIELD(sennet_worker_options, isa, 92, 48);
SENNET_PIN_FIELD(sennet_worker_options, seed, 96, 56);
SENNET_PIN_FIELD(sennet_worker_options, max_memory, 104, 64);
SENNET_PIN_FIELD(sennet_worker_options, max_loop_iterations, 112, 72);
SENNET_PIN_FIELD(sennet_worker_options, max_work, 120, 80);
SENNET_PIN_FIELD(sennet_worker_options, state_capacity, 128, 88);
SENNET_PIN_FIELD(sennet_worker_options, data_sized_memory, 136, 96);

SENNET_PIN_SIZE(sennet_progress, 8, 8);
SENNET_PIN_FIELD(sennet_progress, done, 0, 0);
SENNET_PIN_FIELD(sennet_progress, fraction, 4, 4);

SENNET_PIN_SIZE(sennet_layer_stats, 104, 96);
SENNET_PIN_FIELD(sennet_layer_stats, struct_size, 0, 0);
SENNET_PIN_FIELD(sennet_layer_stats, live_bytes, 8, 4);
SENNET_PIN_FIELD(sennet_layer_stats, flops, 16, 8);
SENNET_PIN_FIELD(sennet_layer_stats, type, 24, 16);
SENNET_PIN_FIELD(sennet_layer_stats, shape, 32, 24);

SENNET_PIN_SIZE(sennet_texture_layout, 24, 20);
SENNET_PIN_FIELD(sennet_texture_layout, format, 0, 0);
SENNET_PIN_FIELD(sennet_texture_layout, width, 4, 4);
SENNET_PIN_FIELD(sennet_texture_layout, height, 8, 8);
SENNET_PIN_FIELD(sennet_texture_layout, bottom_up, 12, 12);
SENNET_PIN_FIELD(sennet_texture_layout, row_pitch, 16, 16);

SENNET_PIN_SIZE(sennet_image_layout, 20, 20);
SENNET_PIN_FIELD(sennet_image_layout, channels, 0, 0);
SENNET_PIN_FIELD(sennet_image_layout, width, 4, 4);
SENNET_PIN_FIELD(sennet_image_layout, height, 8, 8);
SENNET_PIN_FIELD(sennet_image_layout, channels_last, 12, 12);
SENNET_PIN_FIELD(sennet_image_layout, bgr, 16, 16);

SENNET_PIN_SIZE(sennet_texture_options, 80, 72);
SENNET_PIN_FIELD(sennet_texture_options, struct_size, 0, 0);
SENNET_PIN_FIELD(sennet_texture_options, fit, 8, 4);
SENNET_PIN_FIELD(sennet_texture_options, isa, 12, 8);
SENNET_PIN_FIELD(sennet_texture_options, scale, 16, 12);
SENNET_PIN_FIELD(sennet_texture_options, bias, 32, 28);
SENNET_PIN_FIELD(sennet_texture_options, border, 48, 44);
SENNET_PIN_FIELD(sennet_texture_options, grey_weights, 64, 60);

SENNET_PIN_SIZE(sennet_rect, 16, 16);
SENNET_PIN_FIELD(sennet_rect, x, 0, 0);
SENNET_PIN_FIELD(sennet_rect, y, 4, 4);
SENNET_PIN_FIELD(sennet_rect, width, 8, 8);
SENNET_PIN_FIELD(sennet_rect, height, 12, 12);
