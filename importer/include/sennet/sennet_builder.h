/* Sennet's builder for C99. The rules at the top of sennet.h hold here too, and builder.h states the contracts. Unlike
 * in C++, a builder keeps no error: each call returns its own, and one that fails changes nothing. */
#ifndef SENNET_SENNET_BUILDER_H
#define SENNET_SENNET_BUILDER_H

#include "sennet/sennet_import.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sennet_builder sennet_builder;

/** The version of ONNX's operators that nodes have, in every release. */
enum { SENNET_BUILDER_OPSET = 26 };
/** As a node's input, it leaves an optional one out. */
enum { SENNET_NO_VALUE = 0 };

/* Numbers above 0, which mean something only to the builder that gave them. A call that fails gives -1. */
typedef int32_t sennet_value;
typedef int32_t sennet_part;
typedef int32_t sennet_subgraph;

/** Each with what `values` points at. */
typedef int32_t sennet_attribute_kind;
enum {
  SENNET_ATTRIBUTE_REAL = 1,     /* float */
  SENNET_ATTRIBUTE_INTEGER = 2,  /* int64_t */
  SENNET_ATTRIBUTE_TEXT = 3,     /* const char* */
  SENNET_ATTRIBUTE_TENSOR = 4,   /* sennet_tensor */
  SENNET_ATTRIBUTE_SUBGRAPH = 5, /* sennet_subgraph */
  SENNET_ATTRIBUTE_REALS = 6,    /* float */
  SENNET_ATTRIBUTE_INTEGERS = 7, /* int64_t */
  SENNET_ATTRIBUTE_TEXTS = 8     /* const char* */
};

typedef struct sennet_node_attribute {
  const char* name;
  sennet_attribute_kind kind;
  /** 1, but for the three kinds of lists. */
  int32_t count;
  const void* values;
} sennet_node_attribute;

/** As in sennet_import_options. The callbacks serve the builder until it is destroyed. */
typedef struct sennet_builder_options {
  size_t struct_size;
  sennet_allocator allocator;
  sennet_external_data external_data;
  uint64_t max_file_bytes;
  uint64_t max_memory;
  int64_t max_nodes;
  int64_t max_bake_work;
  int32_t max_depth;
  int32_t follow_links;
} sennet_builder_options;

SENNET_API sennet_code sennet_builder_create(const sennet_builder_options* options, sennet_builder** builder,
                                             sennet_error* error);
/** The models that it has built live on. */
SENNET_API void sennet_builder_destroy(sennet_builder* builder);

SENNET_API sennet_code sennet_builder_add_model(sennet_builder* builder, const char* path, sennet_part* part,
                                                sennet_error* error);
SENNET_API sennet_code sennet_builder_add_model_bytes(sennet_builder* builder, const void* contents, size_t size,
                                                      sennet_part* part, sennet_error* error);
/* These give 0 if there is no such part. */
SENNET_API int32_t sennet_builder_part_input_count(const sennet_builder* builder, sennet_part part);
SENNET_API int32_t sennet_builder_part_output_count(const sennet_builder* builder, sennet_part part);
SENNET_API sennet_code sennet_builder_part_input(const sennet_builder* builder, sennet_part part, int32_t index,
                                                 sennet_value* value, sennet_error* error);
SENNET_API sennet_code sennet_builder_part_output(const sennet_builder* builder, sennet_part part, int32_t index,
                                                  sennet_value* value, sennet_error* error);
SENNET_API sennet_code sennet_builder_part_find(sennet_builder* builder, sennet_part part, const char* name,
                                                sennet_value* value, sennet_error* error);
/** It lives as long as the builder, and is empty if there is no such value. */
SENNET_API const char* sennet_builder_value_name(const sennet_builder* builder, sennet_value value);

SENNET_API sennet_code sennet_builder_connect(sennet_builder* builder, sennet_value value, sennet_value input,
                                              sennet_error* error);
SENNET_API sennet_code sennet_builder_input(sennet_builder* builder, const char* name, sennet_type type,
                                            const sennet_shape* shape, sennet_value* value, sennet_error* error);
SENNET_API sennet_code sennet_builder_constant(sennet_builder* builder, const sennet_tensor* elements,
                                               sennet_value* value, sennet_error* error);
/** Fills `outputs`, which may lie over `inputs`. */
SENNET_API sennet_code sennet_builder_node(sennet_builder* builder, const char* op, const sennet_value* inputs,
                                           int32_t input_count, const sennet_node_attribute* attributes,
                                           int32_t attribute_count, sennet_value* outputs, int32_t output_count,
                                           sennet_error* error);
/** With NULL for `name`, the output has the value's own. */
SENNET_API sennet_code sennet_builder_output(sennet_builder* builder, sennet_value value, const char* name,
                                             sennet_error* error);
SENNET_API sennet_code sennet_builder_begin_subgraph(sennet_builder* builder, sennet_error* error);
SENNET_API sennet_code sennet_builder_end_subgraph(sennet_builder* builder, sennet_subgraph* subgraph,
                                                   sennet_error* error);

SENNET_API sennet_code sennet_builder_build(const sennet_builder* builder, const sennet_import_options* options,
                                            sennet_model** model, sennet_error* error);

#ifdef __cplusplus
}
#endif

#endif
