/* Sennet's importer for C99. The rules at the top of sennet.h hold here too, and import.h states the contracts. */
#ifndef SENNET_SENNET_IMPORT_H
#define SENNET_SENNET_IMPORT_H

#include "sennet/sennet.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t sennet_severity;
enum { SENNET_SEVERITY_DETAIL = 0, SENNET_SEVERITY_WARNING = 1, SENNET_SEVERITY_ERROR = 2 };

/** Called on the importing thread. Either function may be NULL. */
typedef struct sennet_import_observer {
  /** `text` is valid during the call. */
  void (*message)(void* user, sennet_severity severity, const char* text);
  /** Returns 1 to go on, or 0 to cancel the import. */
  int32_t (*progress)(void* user, float fraction);
  void* user;
} sennet_import_observer;

typedef struct sennet_external_data {
  /** Points at the whole weight file, which must stay valid until the import returns, and returns 1; or returns 0. */
  int32_t (*read)(void* user, const char* location, const void** contents, size_t* size);
  void* user;
} sennet_external_data;

typedef struct sennet_input_shape {
  const char* name;
  sennet_shape shape;
} sennet_input_shape;

typedef struct sennet_named_tensor {
  const char* name;
  sennet_tensor tensor;
} sennet_named_tensor;

typedef struct sennet_rename {
  const char* from;
  const char* to;
} sennet_rename;

typedef struct sennet_state_pair {
  const char* output;
  const char* input;
} sennet_state_pair;

/** How an asset stores its weights. Any but float32 rounds them, which changes the results. */
typedef int32_t sennet_weight_format;
enum { SENNET_WEIGHTS_FLOAT32 = 0, SENNET_WEIGHTS_FLOAT16 = 1, SENNET_WEIGHTS_INT8 = 2, SENNET_WEIGHTS_INT4 = 3 };

/** Whether import makes a float model compute in 8-bit integers, which changes the results. */
typedef int32_t sennet_quantize_mode;
enum { SENNET_QUANTIZE_NONE = 0, SENNET_QUANTIZE_INT8 = 1, SENNET_QUANTIZE_DYNAMIC = 2 };

/** The inputs of one run, as a worker of the imported model takes them. */
typedef struct sennet_calibration_sample {
  const sennet_named_tensor* inputs;
  int32_t input_count;
  /** Only for errors. May be NULL. */
  const char* name;
} sennet_calibration_sample;

typedef struct sennet_quantize_output {
  double largest;
  double rms;
  const char* name;
} sennet_quantize_output;

typedef struct sennet_quantize_layer {
  double loss;
  const char* name;
  int32_t is_quantized;
} sennet_quantize_layer;

/** What quantizing loses on the samples. Layers are sorted from the largest loss. */
typedef struct sennet_quantize_report {
  const sennet_quantize_output* outputs;
  const sennet_quantize_layer* layers;
  int32_t output_count;
  int32_t layer_count;
} sennet_quantize_report;

/** Nothing here is used after the import returns, but for the allocator, which frees the model. */
typedef struct sennet_import_options {
  size_t struct_size;
  sennet_allocator allocator;
  sennet_import_observer observer;
  sennet_external_data external_data;

  /* Each list has its count below. */
  const sennet_input_shape* shapes;
  const sennet_named_tensor* constants;
  const char* const* outputs;
  const sennet_rename* renames;
  const sennet_state_pair* states;
  const sennet_custom_layer* custom_layers;
  int32_t shape_count;
  int32_t constant_count;
  int32_t output_count;
  int32_t rename_count;
  int32_t state_count;
  int32_t custom_layer_count;

  int32_t no_optimize;
  int32_t channels_last_io;
  int32_t prefer_size;
  int32_t any_batch;
  int32_t allow_unsupported;
  int32_t auto_state;

  /* The limits. Zero means the default. */
  uint64_t max_file_bytes;
  uint64_t max_memory;
  int64_t max_nodes;
  int64_t max_bake_work;
  int32_t max_depth;

  sennet_weight_format weights;

  /** Names of inputs that have an initializer, and are to stay inputs with that as their default. */
  const char* const* keep_inputs;
  int32_t keep_input_count;
  /** Lets symbolic links lead to weight files outside the model's folder. Only for a folder that you trust. */
  int32_t follow_links;

  /* Quantizing, as QuantizeOptions describes it. */
  double max_error;
  const sennet_calibration_sample* samples;
  const char* const* keep_float;
  /** May be NULL. `report` is valid during the call. */
  void (*quantize_report)(void* user, const sennet_quantize_report* report);
  void* quantize_user;
  int32_t sample_count;
  int32_t keep_float_count;
  sennet_quantize_mode quantize;

  /** Computes a language model's logits only for the last token. */
  int32_t last_logits;
} sennet_import_options;

SENNET_API sennet_code sennet_import_onnx(const char* path, const sennet_import_options* options, sennet_model** model,
                                          sennet_error* error);
/** The contents are not needed after it returns. */
SENNET_API sennet_code sennet_import_onnx_bytes(const void* contents, size_t size, const sennet_import_options* options,
                                                sennet_model** model, sennet_error* error);

#ifdef __cplusplus
}
#endif

#endif
