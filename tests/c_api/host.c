/* What a game supplies: memory, a custom layer and a weight file. */
#include <stdlib.h>

#include "tests.h"

/* C99 has no aligned allocation, so the byte before each block says how far it was moved. */
static void* allocate(void* user, size_t size, size_t alignment) {
  Heap* heap = user;
  if (++heap->calls == heap->failing_call) return NULL;
  unsigned char* memory = malloc(size + alignment);
  if (!memory) return NULL;
  const size_t shift = alignment - (uintptr_t)memory % alignment;
  memory[shift - 1] = (unsigned char)shift;
  heap->held += size;
  return memory + shift;
}

static void release(void* user, void* memory, size_t size) {
  unsigned char* block = memory;
  ((Heap*)user)->held -= size;
  free(block - block[-1]);
}

sennet_allocator allocator_of(Heap* heap) { return (sennet_allocator){allocate, release, heap}; }

static const char* infer_scale(void* user, sennet_custom_call* call) {
  (void)user;
  sennet_tensor input;
  if (sennet_custom_output_count(call) != 1 || !sennet_custom_input(call, 0, &input)) return "Scale maps one tensor";
  CHECK(sennet_custom_input_count(call) == 1 && !sennet_custom_input(call, 1, &input));
  CHECK(sennet_custom_set_output(call, 0, input.type, &input.shape));
  return NULL;
}

static const char* run_scale(void* user, sennet_custom_call* call) {
  (void)user;
  sennet_tensor input = {0};
  sennet_tensor factor = {0};
  sennet_tensor output = {0};
  float* results = sennet_custom_output(call, 0, &output);
  if (!sennet_custom_input(call, 0, &input) || !sennet_custom_attribute(call, "factor", &factor)) return "no factor";
  CHECK(!sennet_custom_set_output(call, 0, input.type, &input.shape));
  for (int64_t i = 0; i < sennet_shape_count(&output.shape); ++i) {
    const float value = ((const float*)input.data)[i];
    if (value < 0) return "Scale takes no negative numbers";
    results[i] = value * *(const float*)factor.data;
  }
  return NULL;
}

const sennet_custom_layer kScaleLayer = {"game", "Scale", infer_scale, run_scale, NULL};

static int32_t read_weights(void* user, const char* location, const void** contents, size_t* size) {
  static const float kOffset[] = {100, 200};
  (void)user;
  *contents = kOffset;
  *size = sizeof kOffset;
  return strcmp(location, "offset.bin") == 0;
}

sennet_import_options counter_import_options(void) {
  return (sennet_import_options){.struct_size = sizeof(sennet_import_options),
                                 .external_data = {read_weights, NULL},
                                 .custom_layers = &kScaleLayer,
                                 .custom_layer_count = 1,
                                 .auto_state = 1};
}

sennet_model* import_counter(const sennet_import_options* options) {
  const void* contents = NULL;
  const size_t size = counter_onnx(&contents);
  const sennet_import_options defaults = counter_import_options();
  sennet_model* model = NULL;
  CHECK_OK(sennet_import_onnx_bytes(contents, size, options ? options : &defaults, &model, &error));
  return model;
}

sennet_worker_options counter_worker_options(void) {
  return (sennet_worker_options){
      .struct_size = sizeof(sennet_worker_options), .custom_layers = &kScaleLayer, .custom_layer_count = 1};
}
