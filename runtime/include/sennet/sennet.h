/* Sennet's runtime for C99, and for languages that call C. Each function does what the C++ call of the same name does,
 * whose header states the full contract. These rules hold throughout:
 *
 * - A function that can fail returns a sennet_code, and takes a sennet_error last, which may be NULL. One that creates
 *   a handle sets it to NULL on failure. A NULL handle acts as an empty object, and destroying it does nothing.
 * - A struct that starts with `struct_size` may gain fields in later releases. Zero it, and set that field to its
 *   sizeof. In options, zero always means the default, and so does NULL in place of the struct. Other structs never
 *   change.
 * - Strings are zero-terminated UTF-8. Those that Sennet returns live as long as their model, and are never freed by
 *   the caller. Truth values are int32_t. Functions and callbacks use the platform's C calling convention.
 */
#ifndef SENNET_SENNET_H
#define SENNET_SENNET_H

#include <stddef.h>
#include <stdint.h>

#include "sennet/export.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors, memory and tensors ---- */

/** Later releases may append codes, as they may to each list of constants here. */
typedef int32_t sennet_code;
enum {
  SENNET_OK = 0,
  SENNET_INVALID_ARGUMENT = 1,
  SENNET_IO_ERROR = 2,
  SENNET_INVALID_MODEL = 3,
  SENNET_UNSUPPORTED = 4,
  SENNET_INVALID_INPUT = 5,
  SENNET_OUT_OF_MEMORY = 6,
  SENNET_LIMIT_EXCEEDED = 7,
  SENNET_CANCELLED = 8
};

/** Written only by a call that fails. */
typedef struct sennet_error {
  sennet_code code;
  char message[508];
} sennet_error;

/** Set both functions, or neither for the C library's heap. The handles come from here too. */
typedef struct sennet_allocator {
  void* (*allocate)(void* user, size_t size, size_t alignment);
  void (*free)(void* user, void* memory, size_t size);
  void* user;
} sennet_allocator;

typedef int32_t sennet_type;
enum {
  SENNET_NO_TYPE = 0,
  SENNET_FLOAT32 = 1,
  SENNET_UINT8 = 2,
  SENNET_INT8 = 3,
  SENNET_UINT16 = 4,
  SENNET_INT16 = 5,
  SENNET_INT32 = 6,
  SENNET_INT64 = 7,
  SENNET_BOOL = 9,
  SENNET_FLOAT16 = 10,
  SENNET_FLOAT64 = 11,
  SENNET_UINT32 = 12,
  SENNET_UINT64 = 13,
  SENNET_BFLOAT16 = 16,
  SENNET_UINT4 = 21,
  SENNET_INT4 = 22
};

enum { SENNET_MAX_RANK = 8, SENNET_DYNAMIC = -1 };

typedef struct sennet_shape {
  int32_t rank;
  int64_t sizes[SENNET_MAX_RANK];
} sennet_shape;

/** Dense row-major elements that someone else owns. They need no alignment. */
typedef struct sennet_tensor {
  const void* data;
  sennet_type type;
  sennet_shape shape;
} sennet_tensor;

typedef int32_t sennet_isa;
enum {
  SENNET_ISA_BEST = 0,
  SENNET_ISA_X86_SSE4_2 = 1,
  SENNET_ISA_X86_AVX2 = 2,
  SENNET_ISA_X86_AVX512 = 3,
  SENNET_ISA_ARM_NEON = 4,
  SENNET_ISA_WASM_SIMD = 5,
  SENNET_ISA_ARM_NEON_UNFUSED = 6,
  SENNET_ISA_BEST_UNFUSED = 7
};

SENNET_API const char* sennet_version(void);
SENNET_API const char* sennet_isa_name(sennet_isa isa);
SENNET_API int32_t sennet_isa_available(sennet_isa isa);
SENNET_API const char* sennet_type_name(sennet_type type);
/** The number of elements, or -1 if the shape is not valid or has a free size. */
SENNET_API int64_t sennet_shape_count(const sennet_shape* shape);
SENNET_API size_t sennet_byte_size(sennet_type type, int64_t count);
SENNET_API void sennet_convert(const void* from, sennet_type from_type, void* to, sennet_type to_type, int64_t count);

/* ---- Models: immutable, and shared between any threads ---- */

typedef struct sennet_model sennet_model;

typedef struct sennet_load_options {
  size_t struct_size;
  sennet_allocator allocator;
  /** Also compare the content hash, which reads every weight. The structure is always checked. */
  int32_t check_hash;
} sennet_load_options;

/** Maps the file, which must not be changed in place while the model or a worker of it lives. */
SENNET_API sennet_code sennet_model_load(const char* path, const sennet_load_options* options, sennet_model** model,
                                         sennet_error* error);
/** `asset` must outlive the model and its workers, and be aligned to 4 bytes, or to 64 for full speed. Allocates only
 *  the handle. */
SENNET_API sennet_code sennet_model_borrow(const void* asset, size_t size, const sennet_load_options* options,
                                           sennet_model** model, sennet_error* error);
/** Keeps a copy of `asset`, which may have any alignment. */
SENNET_API sennet_code sennet_model_copy(const void* asset, size_t size, const sennet_load_options* options,
                                         sennet_model** model, sennet_error* error);
/** Its workers stay usable: the last of them frees the asset. */
SENNET_API void sennet_model_destroy(sennet_model* model);

SENNET_API int32_t sennet_is_asset(const void* start, size_t size);
SENNET_API sennet_code sennet_model_save(const sennet_model* model, const char* path, sennet_error* error);
SENNET_API const void* sennet_model_asset(const sennet_model* model);
SENNET_API size_t sennet_model_asset_size(const sennet_model* model);
SENNET_API size_t sennet_model_weight_bytes(const sennet_model* model);
SENNET_API uint64_t sennet_model_content_hash(const sennet_model* model);
SENNET_API sennet_code sennet_model_check_hash(const sennet_model* model, sennet_error* error);

typedef int32_t sennet_layout;
enum { SENNET_LAYOUT_AS_EXPORTED = 0, SENNET_LAYOUT_CHANNELS_LAST = 1 };

typedef struct sennet_tensor_info {
  size_t struct_size;
  const char* name;
  sennet_type type;
  sennet_layout layout;
  int32_t is_state;
  /** 0 if even the rank is known only once there are inputs. */
  int32_t has_shape;
  /** SENNET_DYNAMIC stands for a free size. */
  sennet_shape shape;
  /** Empty where a size has no name. */
  const char* size_names[SENNET_MAX_RANK];
} sennet_tensor_info;

/** An output that a worker feeds to an input in the next run. */
typedef struct sennet_state_info {
  size_t struct_size;
  int32_t input;
  int32_t output;
  /** -1 if the state has none. */
  int32_t batch_axis;
} sennet_state_info;

/** For tools. Which layers a file turns into may change between releases. */
typedef struct sennet_layer_info {
  size_t struct_size;
  const char* type;
  const char* name;
  size_t weight_bytes;
  /** 1 for arithmetic on shapes, which a run skips. */
  int32_t shapes_only;
  /** Ids of the values that it reads and writes. 0 stands for an optional one that is absent. The arrays live as long
   * as the model. */
  const uint32_t* inputs;
  const uint32_t* outputs;
  int32_t input_count;
  int32_t output_count;
} sennet_layer_info;

SENNET_API int32_t sennet_model_input_count(const sennet_model* model);
SENNET_API int32_t sennet_model_output_count(const sennet_model* model);
SENNET_API int32_t sennet_model_state_count(const sennet_model* model);
SENNET_API int32_t sennet_model_layer_count(const sennet_model* model);
SENNET_API int32_t sennet_model_constant_count(const sennet_model* model);
SENNET_API int32_t sennet_model_metadata_count(const sennet_model* model);
SENNET_API int32_t sennet_model_warning_count(const sennet_model* model);

/* These return an index, or -1. */
SENNET_API int32_t sennet_model_find_input(const sennet_model* model, const char* name);
SENNET_API int32_t sennet_model_find_output(const sennet_model* model, const char* name);

/* These return the id that sennet_layer_info uses for an input or an output, or 0 if there is no such entry. */
SENNET_API uint32_t sennet_model_input_value(const sennet_model* model, int32_t index);
SENNET_API uint32_t sennet_model_output_value(const sennet_model* model, int32_t index);

/* These return 1, or 0 with nothing written if there is no such entry. */
SENNET_API int32_t sennet_model_input(const sennet_model* model, int32_t index, sennet_tensor_info* info);
SENNET_API int32_t sennet_model_input_default(const sennet_model* model, int32_t index, sennet_tensor* tensor);
SENNET_API int32_t sennet_model_output(const sennet_model* model, int32_t index, sennet_tensor_info* info);
SENNET_API int32_t sennet_model_state(const sennet_model* model, int32_t index, sennet_state_info* info);
SENNET_API int32_t sennet_model_layer(const sennet_model* model, int32_t index, sennet_layer_info* info);
SENNET_API int32_t sennet_model_constant(const sennet_model* model, int32_t index, sennet_tensor* tensor);
SENNET_API int32_t sennet_model_find_constant(const sennet_model* model, const char* name, sennet_tensor* tensor);

/* These return NULL if there is no such entry. */
SENNET_API const char* sennet_model_constant_name(const sennet_model* model, int32_t index);
SENNET_API const char* sennet_model_metadata_key(const sennet_model* model, int32_t index);
SENNET_API const char* sennet_model_metadata_value(const sennet_model* model, int32_t index);
SENNET_API const char* sennet_model_find_metadata(const sennet_model* model, const char* key);
SENNET_API const char* sennet_model_warning(const sennet_model* model, int32_t index);

/* ---- Threads ---- */

typedef struct sennet_scheduler sennet_scheduler;

typedef struct sennet_scheduler_options {
  size_t struct_size;
  sennet_allocator allocator;
  /** Queues one call of job(argument), which may run at any later time, on any thread or fiber, or never. With NULL,
   *  the scheduler starts threads of its own, which sleep while there is no work. */
  void (*submit)(void* user, void (*job)(void* argument), void* argument);
  /** Optional. Called while a worker waits for tiles that a running job has begun. */
  void (*yield)(void* user);
  void* user;
  /** How many may work on one run, the caller's included, up to 64. The default is 1. */
  int32_t threads;
  /** Ignored: it lies where a shorter version of this struct has padding. */
  int32_t unused;
  /** Promises that each job is run or reported as dropped, so that no other is ever submitted in its place. */
  int32_t runs_every_job;
} sennet_scheduler_options;

SENNET_API sennet_code sennet_scheduler_create(const sennet_scheduler_options* options, sennet_scheduler** scheduler,
                                               sennet_error* error);
/** Whether every job that it submitted has returned or was reported as dropped. */
SENNET_API int32_t sennet_scheduler_drained(const sennet_scheduler* scheduler);
/** Reports that the job which was submitted with this argument will never run. */
SENNET_API void sennet_scheduler_job_dropped(sennet_scheduler* scheduler, void* argument);
/** The scheduler ends now, or with the last worker that uses it. No job that it gave to `submit` may run after that. */
SENNET_API void sennet_scheduler_destroy(sennet_scheduler* scheduler);

/* ---- Custom layers ---- */

/** One node of a custom operator. Valid during the callback that gets it. */
typedef struct sennet_custom_call sennet_custom_call;

/** Both callbacks return NULL, or an error message that stays valid. The strings must outlive the worker. */
typedef struct sennet_custom_layer {
  const char* domain;
  const char* name;
  /** Calls sennet_custom_set_output for each output. The inputs have no data yet. */
  const char* (*infer)(void* user, sennet_custom_call* call);
  /** Fills the memory that sennet_custom_output gives. */
  const char* (*run)(void* user, sennet_custom_call* call);
  void* user;
} sennet_custom_layer;

SENNET_API int32_t sennet_custom_input_count(const sennet_custom_call* call);
SENNET_API int32_t sennet_custom_output_count(const sennet_custom_call* call);
/* These return 1, or 0 if the node has no such input, attribute or output. Outputs are set only in `infer`. */
SENNET_API int32_t sennet_custom_input(const sennet_custom_call* call, int32_t index, sennet_tensor* tensor);
SENNET_API int32_t sennet_custom_attribute(const sennet_custom_call* call, const char* name, sennet_tensor* tensor);
SENNET_API int32_t sennet_custom_set_output(sennet_custom_call* call, int32_t index, sennet_type type,
                                            const sennet_shape* shape);
/** The memory to fill in `run`, or NULL. `tensor`, which may be NULL, gets the output's type and shape. */
SENNET_API void* sennet_custom_output(const sennet_custom_call* call, int32_t index, sennet_tensor* tensor);

/* ---- Workers: used by one thread at a time, and still usable after any error ---- */

typedef struct sennet_worker sennet_worker;

/** A monotonic clock for frame budgets. The default is the platform's. */
typedef struct sennet_clock {
  int64_t (*nanoseconds)(void* user);
  void* user;
} sennet_clock;

/** Called around each layer's work with its index, on the thread that runs the worker. */
typedef struct sennet_profiler {
  void (*begin)(void* user, int32_t layer);
  void (*end)(void* user, int32_t layer);
  void* user;
} sennet_profiler;

typedef struct sennet_worker_options {
  size_t struct_size;
  sennet_allocator allocator;
  /** Without one, everything runs on the calling thread. */
  sennet_scheduler* scheduler;
  sennet_clock clock;
  sennet_profiler profiler;
  /** The array is copied. */
  const sennet_custom_layer* custom_layers;
  int32_t custom_layer_count;
  sennet_isa isa;
  uint64_t seed;
  uint64_t max_memory;
  int64_t max_loop_iterations;
  int64_t max_work;
  /** The tokens that state which grows can hold. The default is 2,048, or the model's limit if that is less. */
  int64_t state_capacity;
  /** Bounds the memory for sizes that depend on data, so that no run allocates. With 0 it grows as runs need it. */
  uint64_t data_sized_memory;
} sennet_worker_options;

SENNET_API sennet_code sennet_worker_create(const sennet_model* model, const sennet_worker_options* options,
                                            sennet_worker** worker, sennet_error* error);
/** The size of the block that sennet_worker_create_in needs. `largest` has a shape for each input, in order. */
SENNET_API sennet_code sennet_worker_block_size(const sennet_model* model, const sennet_shape* largest, int32_t count,
                                                const sennet_worker_options* options, size_t* size,
                                                sennet_error* error);
/** A worker that lives wholly in `block`, handle included. Destroy it before the block is reused. */
SENNET_API sennet_code sennet_worker_create_in(void* block, size_t size, const sennet_model* model,
                                               const sennet_shape* largest, int32_t count,
                                               const sennet_worker_options* options, sennet_worker** worker,
                                               sennet_error* error);
SENNET_API void sennet_worker_destroy(sennet_worker* worker);

SENNET_API sennet_code sennet_worker_reserve(sennet_worker* worker, const sennet_shape* largest, int32_t count,
                                             sennet_error* error);
/** The elements are not copied: each run reads them, so managed memory must stay pinned. Those of the worker's own
 *  outputs are copied. */
SENNET_API sennet_code sennet_worker_set_input(sennet_worker* worker, int32_t index, const sennet_tensor* tensor,
                                               sennet_error* error);
SENNET_API sennet_code sennet_worker_bind_output(sennet_worker* worker, int32_t index, void* memory, size_t size,
                                                 sennet_error* error);
SENNET_API sennet_code sennet_worker_prepare(sennet_worker* worker, sennet_error* error);
SENNET_API sennet_code sennet_worker_run(sennet_worker* worker, sennet_error* error);
/** Returns 1, or 0 if there is no such output or no result. The elements are valid until the next run starts. */
SENNET_API int32_t sennet_worker_output(const sennet_worker* worker, int32_t index, sennet_tensor* tensor);

typedef struct sennet_progress {
  int32_t done;
  float fraction;
} sennet_progress;

SENNET_API sennet_code sennet_worker_start(sennet_worker* worker, sennet_error* error);
/* These advance a started run by at least one tile, so a budget of 0 or less gives exactly one. `work` counts about
 * one multiply-add, and gives the same number of steps on every machine. */
SENNET_API sennet_code sennet_worker_step(sennet_worker* worker, int64_t nanoseconds, sennet_progress* progress,
                                          sennet_error* error);
SENNET_API sennet_code sennet_worker_step_work(sennet_worker* worker, int64_t work, sennet_progress* progress,
                                               sennet_error* error);
SENNET_API void sennet_worker_cancel(sennet_worker* worker);
SENNET_API int32_t sennet_worker_running(const sennet_worker* worker);

SENNET_API void sennet_worker_seed(sennet_worker* worker, uint64_t seed);
/** The array is not copied: each run reads it. */
SENNET_API void sennet_worker_set_random_streams(sennet_worker* worker, const uint64_t* streams, size_t count);
SENNET_API sennet_code sennet_worker_reset_state(sennet_worker* worker, sennet_error* error);
SENNET_API sennet_code sennet_worker_reset_state_row(sennet_worker* worker, int64_t row, sennet_error* error);
SENNET_API size_t sennet_worker_state_size(const sennet_worker* worker);
SENNET_API sennet_code sennet_worker_save_state(const sennet_worker* worker, void* buffer, size_t size,
                                                sennet_error* error);
SENNET_API sennet_code sennet_worker_restore_state(sennet_worker* worker, const void* buffer, size_t size,
                                                   sennet_error* error);
/* State that grows, in tokens. The capacity is 0 if the model has none. */
SENNET_API int64_t sennet_worker_state_length(const sennet_worker* worker);
SENNET_API int64_t sennet_worker_state_capacity(const sennet_worker* worker);
SENNET_API sennet_code sennet_worker_truncate_state(sennet_worker* worker, int64_t length, sennet_error* error);
SENNET_API size_t sennet_worker_state_row_size(const sennet_worker* worker);
SENNET_API sennet_code sennet_worker_read_state_row(const sennet_worker* worker, int64_t row, void* buffer, size_t size,
                                                    sennet_error* error);
SENNET_API sennet_code sennet_worker_write_state_row(sennet_worker* worker, int64_t row, const void* buffer,
                                                     size_t size, sennet_error* error);
SENNET_API sennet_code sennet_worker_move_state_row(sennet_worker* worker, int64_t from, int64_t to,
                                                    sennet_error* error);

/** A layer at the prepared shapes. The type and shape are those of its first output. */
typedef struct sennet_layer_stats {
  size_t struct_size;
  size_t live_bytes;
  int64_t flops;
  sennet_type type;
  sennet_shape shape;
} sennet_layer_stats;

SENNET_API sennet_isa sennet_worker_isa(const sennet_worker* worker);
SENNET_API int32_t sennet_worker_threads(const sennet_worker* worker);
SENNET_API uint32_t sennet_worker_arithmetic_version(const sennet_worker* worker);
SENNET_API size_t sennet_worker_arena_bytes(const sennet_worker* worker);
/** The most that a run so far has needed of `data_sized_memory`, with or without that bound. */
SENNET_API size_t sennet_worker_data_sized_bytes(const sennet_worker* worker);
/** With the handle's own bytes. */
SENNET_API size_t sennet_worker_memory_bytes(const sennet_worker* worker);
/** Returns 1, or 0 if there is no such layer. */
SENNET_API int32_t sennet_worker_layer_stats(const sennet_worker* worker, int32_t layer, sennet_layer_stats* stats);

/* ---- Textures ---- */

typedef int32_t sennet_pixel_format;
enum { SENNET_RGBA8 = 0, SENNET_BGRA8 = 1, SENNET_R8 = 2, SENNET_RGBA32F = 3, SENNET_R32F = 4 };

typedef int32_t sennet_fit;
enum { SENNET_FIT_STRETCH = 0, SENNET_FIT_LETTERBOX = 1 };

typedef struct sennet_texture_layout {
  sennet_pixel_format format;
  int32_t width;
  int32_t height;
  int32_t bottom_up;
  /** In bytes, or 0 if there are no gaps between rows. */
  size_t row_pitch;
} sennet_texture_layout;

typedef struct sennet_image_layout {
  int32_t channels;
  int32_t width;
  int32_t height;
  int32_t channels_last;
  int32_t bgr;
} sennet_image_layout;

typedef struct sennet_texture_options {
  size_t struct_size;
  sennet_fit fit;
  sennet_isa isa;
  /** Four zeros mean a scale of 1. */
  float scale[4];
  float bias[4];
  float border[4];
  /** Three zeros mean Rec. 601 luma. */
  float grey_weights[3];
} sennet_texture_options;

typedef struct sennet_rect {
  int32_t x;
  int32_t y;
  int32_t width;
  int32_t height;
} sennet_rect;

SENNET_API sennet_code sennet_texture_to_tensor(const void* pixels, size_t pixel_bytes,
                                                const sennet_texture_layout* texture, float* tensor, size_t float_count,
                                                const sennet_image_layout* image, const sennet_texture_options* options,
                                                sennet_error* error);
SENNET_API sennet_code sennet_tensor_to_texture(const float* tensor, size_t float_count,
                                                const sennet_image_layout* image, void* pixels, size_t pixel_bytes,
                                                const sennet_texture_layout* texture,
                                                const sennet_texture_options* options, sennet_error* error);
SENNET_API void sennet_letterbox_rect(int32_t source_width, int32_t source_height, int32_t destination_width,
                                      int32_t destination_height, sennet_rect* rect);

#ifdef __cplusplus
}
#endif

#endif
