/* Import options that show only in a run, or need files. */
#define _POSIX_C_SOURCE 200809L /* For symlink and mkdtemp, which C99 lacks. */
#define _DARWIN_C_SOURCE        /* Without it, macOS hides mkdtemp. */

#include <stdio.h>
#include <stdlib.h>

#include "tests.h"

/* Runs the counter model, without state, on x = (1, 2) and sum_in = (0, 0). That gives y = (3, 6) + offset. */
static void check_offset(sennet_worker* worker, const sennet_model* model, float first, float second) {
  static const float kValues[] = {1, 2};
  static const float kZeros[] = {0, 0};
  const sennet_tensor x = {kValues, SENNET_FLOAT32, {2, {1, 2}}};
  const sennet_tensor sum_in = {kZeros, SENNET_FLOAT32, {2, {1, 2}}};
  CHECK_OK(sennet_worker_set_input(worker, sennet_model_find_input(model, "x"), &x, &error));
  CHECK_OK(sennet_worker_set_input(worker, sennet_model_find_input(model, "sum_in"), &sum_in, &error));
  CHECK_OK(sennet_worker_run(worker, &error));

  sennet_tensor y = {0};
  CHECK(sennet_worker_output(worker, sennet_model_find_output(model, "y"), &y));
  const float* results = y.data;
  CHECK(results[0] == 3 + first && results[1] == 6 + second);
}

static sennet_worker* create_worker(const sennet_model* model) {
  const sennet_worker_options options = counter_worker_options();
  sennet_worker* worker = NULL;
  CHECK_OK(sennet_worker_create(model, &options, &worker, &error));
  return worker;
}

static void keeps_an_input_that_has_an_initializer(void) {
  sennet_import_options options = counter_import_options();
  options.auto_state = 0;
  sennet_model* model = import_counter(&options);
  CHECK(sennet_model_find_input(model, "offset") == -1);
  sennet_model_destroy(model);

  options.keep_inputs = (const char*[]){"offset"};
  options.keep_input_count = 1;
  model = import_counter(&options);
  const int32_t offset = sennet_model_find_input(model, "offset");
  sennet_tensor fallback = {0};
  CHECK(offset == 2 && sennet_model_input_default(model, offset, &fallback));
  CHECK(!sennet_model_input_default(model, 0, &fallback));

  sennet_worker* worker = create_worker(model);
  check_offset(worker, model, 100, 200);
  const float other[] = {10, 20};
  CHECK_OK(sennet_worker_set_input(worker, offset, &(sennet_tensor){other, SENNET_FLOAT32, {1, {2}}}, &error));
  check_offset(worker, model, 10, 20);
  CHECK_OK(sennet_worker_set_input(worker, offset, &fallback, &error));
  check_offset(worker, model, 100, 200);
  sennet_worker_destroy(worker);
  sennet_model_destroy(model);
}

/* Windows lets only some users make links, and WebAssembly's file system is the host's to choose. */
#if !defined(_WIN32) && !defined(__wasm__)
#include <sys/stat.h>
#include <unistd.h>

static void write_file(const char* path, const void* contents, size_t size) {
  FILE* file = fopen(path, "wb");
  CHECK(file && fwrite(contents, 1, size, file) == size && fclose(file) == 0);
}

static void follows_a_link_only_when_asked(void) {
  /* The model lies in a new folder, and its weight file is a link to the folder above. */
  char outer[] = "linked-XXXXXX";
  CHECK(mkdtemp(outer) && chdir(outer) == 0 && mkdir("model", 0700) == 0);
  const void* contents = NULL;
  const size_t size = counter_onnx(&contents);
  const float offset[] = {30, 40};
  write_file("model/counter.onnx", contents, size);
  write_file("blob", offset, sizeof offset);
  CHECK(symlink("../blob", "model/offset.bin") == 0);

  sennet_import_options options = {sizeof options, .custom_layers = &kScaleLayer, .custom_layer_count = 1};
  sennet_model* model = NULL;
  CHECK(sennet_import_onnx("model/counter.onnx", &options, &model, &error) == SENNET_IO_ERROR);
  CHECK(!model && strstr(error.message, "follow_links"));
  options.follow_links = 1;
  CHECK_OK(sennet_import_onnx("model/counter.onnx", &options, &model, &error));

  CHECK(remove("model/offset.bin") == 0 && remove("model/counter.onnx") == 0 && remove("blob") == 0);
  CHECK(rmdir("model") == 0 && chdir("..") == 0 && rmdir(outer) == 0);
  sennet_worker* worker = create_worker(model);
  check_offset(worker, model, 30, 40);
  sennet_worker_destroy(worker);
  sennet_model_destroy(model);
}
#define HAS_LINKS
#endif

typedef struct Reported {
  double largest_error;
  int layers;
  int float_layers;
} Reported;

static void note_report(void* user, const sennet_quantize_report* report) {
  Reported* reported = user;
  CHECK(report->output_count == 1 && strcmp(report->outputs[0].name, "probabilities") == 0);
  reported->largest_error = report->outputs[0].largest;
  reported->layers = report->layer_count;
  reported->float_layers = 0;
  for (int32_t i = 0; i < report->layer_count; ++i) {
    if (report->layers[i].is_quantized) continue;
    CHECK(strstr(report->layers[i].name, "/13/Gemm") || report->layers[i].loss > 0);
    ++reported->float_layers;
  }
}

static void quantizes_with_samples(void) {
  static float pixels[24 * 24];
  for (int i = 0; i < 24 * 24; ++i) pixels[i] = (float)(i % 7) / 7;
  const sennet_named_tensor input = {"drawing", {pixels, SENNET_FLOAT32, {4, {1, 1, 24, 24}}}};
  sennet_calibration_sample sample = {.inputs = &input, .input_count = 1, .name = "stripes"};
  Reported reported = {0};
  Heap heap = {0};
  sennet_import_options options = {sizeof options,
                                   .allocator = allocator_of(&heap),
                                   .quantize = SENNET_QUANTIZE_INT8,
                                   .samples = &sample,
                                   .sample_count = 1,
                                   .keep_float = (const char*[]){"/13/Gemm"},
                                   .keep_float_count = 1,
                                   .quantize_report = note_report,
                                   .quantize_user = &reported};
  sennet_model* model = NULL;
  CHECK_OK(sennet_import_onnx(GESTURES_ONNX, &options, &model, &error));
  CHECK(reported.layers == 4 && reported.float_layers == 1 && reported.largest_error > 0);
  sennet_model_destroy(model);

  options.max_error = reported.largest_error / 2;
  heap.calls = 0;
  CHECK_OK(sennet_import_onnx(GESTURES_ONNX, &options, &model, &error));
  CHECK(reported.float_layers > 1 && reported.largest_error <= options.max_error);
  sennet_model_destroy(model);

  /* Memory may run out in any trial. */
  const int calls = heap.calls;
  for (int call = 1; call < calls; call += calls / 7) {
    heap = (Heap){.held = heap.held, .failing_call = call};
    CHECK(sennet_import_onnx(GESTURES_ONNX, &options, &model, &error) == SENNET_OUT_OF_MEMORY && heap.held == 0);
  }

  heap.failing_call = 0;
  sample.input_count = 0;
  CHECK(sennet_import_onnx(GESTURES_ONNX, &options, &model, &error) == SENNET_INVALID_ARGUMENT);
  CHECK(strstr(error.message, "sample 'stripes': input 'drawing' is missing") != NULL);
  sample.input_count = -1;
  CHECK(sennet_import_onnx(GESTURES_ONNX, &options, &model, &error) == SENNET_INVALID_ARGUMENT);
}

void test_import_options(void) {
  quantizes_with_samples();
  keeps_an_input_that_has_an_initializer();
#ifdef HAS_LINKS
  follows_a_link_only_when_asked();
#endif
}
