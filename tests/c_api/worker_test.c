#include <stdlib.h>

#include "tests.h"

static const float kX[] = {1, 2, 3, 4};
static const sennet_tensor kInput = {kX, SENNET_FLOAT32, {2, {2, 2}}};

/* Whether the output is that of a sum over so many runs for the first agent, and for the second. */
static int has_counted(const sennet_worker* worker, int first_runs, int second_runs) {
  sennet_tensor y;
  if (!sennet_worker_output(worker, 0, &y) || sennet_byte_size(y.type, sennet_shape_count(&y.shape)) != sizeof kX)
    return 0;
  for (int i = 0; i < 4; ++i) {
    const float sum = kX[i] * (float)(i < 2 ? first_runs : second_runs);
    if (((const float*)y.data)[i] != 3 * sum + (i % 2 == 0 ? 100.0f : 200.0f)) return 0;
  }
  return 1;
}

static int runs_to(sennet_worker* worker, int first_runs, int second_runs) {
  return sennet_worker_run(worker, &error) == SENNET_OK && has_counted(worker, first_runs, second_runs);
}

static void carries_state(sennet_worker* worker) {
  CHECK_OK(sennet_worker_set_input(worker, 0, &kInput, &error));
  CHECK(runs_to(worker, 1, 1));
  unsigned char saved[256];
  const size_t size = sennet_worker_state_size(worker);
  CHECK(size <= sizeof saved);
  CHECK_OK(sennet_worker_save_state(worker, saved, size, &error));
  CHECK(runs_to(worker, 2, 2));
  CHECK_OK(sennet_worker_reset_state_row(worker, 1, &error));
  CHECK(runs_to(worker, 3, 1));
  CHECK_OK(sennet_worker_restore_state(worker, saved, size, &error));
  CHECK(runs_to(worker, 2, 2));
  CHECK_OK(sennet_worker_reset_state(worker, &error));
  CHECK(runs_to(worker, 1, 1));
}

static void steps_and_cancels(sennet_worker* worker) {
  sennet_progress progress = {0};
  CHECK_OK(sennet_worker_start(worker, &error));
  CHECK_OK(sennet_worker_step_work(worker, 0, &progress, &error));
  CHECK(!progress.done && sennet_worker_running(worker));
  sennet_worker_cancel(worker);
  CHECK(!sennet_worker_running(worker));

  CHECK_OK(sennet_worker_start(worker, &error));
  while (!progress.done) CHECK_OK(sennet_worker_step(worker, 1000, &progress, &error));
  CHECK(progress.fraction == 1 && has_counted(worker, 2, 2));
}

static void survives_errors(sennet_worker* worker) {
  const sennet_tensor wide = {kX, SENNET_FLOAT32, {2, {1, 4}}};
  CHECK(sennet_worker_set_input(worker, 0, &wide, &error) == SENNET_INVALID_INPUT);
  const sennet_tensor negative = {(const float[]){-99, 0, 0, 0}, SENNET_FLOAT32, {2, {2, 2}}};
  CHECK_OK(sennet_worker_set_input(worker, 0, &negative, &error));
  CHECK(sennet_worker_run(worker, &error) != SENNET_OK && strstr(error.message, "no negative numbers"));

  float bound[4] = {0};
  CHECK_OK(sennet_worker_set_input(worker, 0, &kInput, &error));
  CHECK_OK(sennet_worker_bind_output(worker, 0, bound, sizeof bound, &error));
  CHECK(runs_to(worker, 3, 3) && bound[0] == 109);
  CHECK_OK(sennet_worker_bind_output(worker, 0, NULL, 0, &error));
}

static void runs(const sennet_model* model) {
  Heap heap = {0};
  sennet_worker_options options = counter_worker_options();
  options.allocator = allocator_of(&heap);
  sennet_worker* worker = NULL;
  CHECK(sennet_worker_create(model, NULL, &worker, &error) != SENNET_OK && strstr(error.message, "Scale"));
  CHECK_OK(sennet_worker_create(model, &options, &worker, &error));
  CHECK_OK(sennet_worker_reserve(worker, &(sennet_shape){2, {10, 2}}, 1, &error));
  const int calls = heap.calls;
  carries_state(worker);
  steps_and_cancels(worker);
  CHECK(heap.calls == calls);
  survives_errors(worker);

  sennet_layer_stats stats = {sizeof stats};
  CHECK_OK(sennet_worker_prepare(worker, &error));
  CHECK(sennet_worker_layer_stats(worker, 0, &stats) && sennet_shape_count(&stats.shape) == 4);
  CHECK(sennet_isa_available(sennet_worker_isa(worker)) && sennet_worker_threads(worker) == 1);
  CHECK(sennet_worker_memory_bytes(worker) == heap.held);
  sennet_worker_destroy(worker);
  CHECK(heap.held == 0);
}

static void lives_in_a_block(const sennet_model* model) {
  Heap heap = {0};
  sennet_worker_options options = counter_worker_options();
  options.allocator = allocator_of(&heap);
  size_t size = 0;
  CHECK_OK(sennet_worker_block_size(model, &kInput.shape, 1, &options, &size, &error));
  CHECK(heap.held == 0);

  heap.calls = 0;
  char* block = malloc(size + 1);
  sennet_worker* worker = NULL;
  CHECK(sennet_worker_create_in(block, 16, model, &kInput.shape, 1, &options, &worker, NULL) == SENNET_OUT_OF_MEMORY);
  CHECK_OK(sennet_worker_create_in(block + 1, size, model, &kInput.shape, 1, &options, &worker, &error));
  carries_state(worker);
  sennet_worker_destroy(worker);
  CHECK(heap.calls == 0);
  free(block);
}

static sennet_code load_and_run(const sennet_model* source, Heap* heap) {
  const sennet_load_options load = {sizeof load, allocator_of(heap)};
  sennet_worker_options options = counter_worker_options();
  options.allocator = load.allocator;
  sennet_model* model = NULL;
  sennet_worker* worker = NULL;
  sennet_code code =
      sennet_model_copy(sennet_model_asset(source), sennet_model_asset_size(source), &load, &model, NULL);
  if (code == SENNET_OK) code = sennet_worker_create(model, &options, &worker, NULL);
  if (code == SENNET_OK) code = sennet_worker_set_input(worker, 0, &kInput, NULL);
  if (code == SENNET_OK) code = sennet_worker_run(worker, NULL);
  sennet_worker_destroy(worker);
  sennet_model_destroy(model);
  return code;
}

static void survives_each_failing_allocation(const sennet_model* model) {
  Heap counted = {0};
  CHECK_OK(load_and_run(model, &counted));
  for (int call = 1; call <= counted.calls; ++call) {
    Heap heap = {.failing_call = call};
    const sennet_code code = load_and_run(model, &heap);
    CHECK((code == SENNET_OUT_OF_MEMORY || code == SENNET_OK) && heap.held == 0);
  }
}

static void moves_rows_and_feeds_back(void) {
  /* The worker outlives its model's handle. */
  sennet_model* model = import_counter(NULL);
  const sennet_worker_options options = counter_worker_options();
  sennet_worker* worker = NULL;
  CHECK_OK(sennet_worker_create(model, &options, &worker, &error));
  sennet_tensor output;
  CHECK(!sennet_model_input_default(model, 0, &output));
  sennet_model_destroy(model);
  CHECK_OK(sennet_worker_set_input(worker, 0, &kInput, &error));
  CHECK(runs_to(worker, 1, 1));

  float row[2] = {0};
  CHECK(sennet_worker_state_row_size(worker) == sizeof row);
  CHECK_OK(sennet_worker_move_state_row(worker, 1, 0, &error));
  CHECK_OK(sennet_worker_read_state_row(worker, 0, row, sizeof row, &error));
  CHECK(row[0] == 3 && row[1] == 4);
  CHECK_OK(sennet_worker_write_state_row(worker, 0, kX, sizeof row, &error));
  CHECK(sennet_worker_write_state_row(worker, 2, kX, sizeof row, &error) == SENNET_INVALID_ARGUMENT);
  CHECK(sennet_worker_read_state_row(worker, 0, NULL, sizeof row, &error) == SENNET_INVALID_ARGUMENT);
  CHECK(runs_to(worker, 2, 1));

  /* y starts with 3 * 2 + 100, which is added to the sum of 2, twice. */
  CHECK(sennet_worker_output(worker, 0, &output));
  CHECK_OK(sennet_worker_set_input(worker, 0, &output, &error));
  CHECK_OK(sennet_worker_run(worker, &error));
  CHECK_OK(sennet_worker_run(worker, &error));
  CHECK(sennet_worker_output(worker, 0, &output) && *(const float*)output.data == 3 * (2 + 2 * 106) + 100);
  sennet_worker_destroy(worker);
}

static void grows_state(void) {
  const void* onnx = NULL;
  const size_t size = history_onnx(&onnx);
  const sennet_import_options import = {.struct_size = sizeof import, .auto_state = 1, .last_logits = 1};
  const sennet_worker_options options = {.struct_size = sizeof options, .state_capacity = 3};
  const sennet_tensor two_tokens = {kX, SENNET_FLOAT32, {3, {1, 2, 2}}};
  sennet_model* model = NULL;
  sennet_worker* worker = NULL;
  sennet_tensor logits;
  CHECK_OK(sennet_import_onnx_bytes(onnx, size, &import, &model, &error));
  CHECK_OK(sennet_worker_create(model, &options, &worker, &error));
  CHECK(sennet_worker_state_capacity(worker) == 3 && sennet_worker_state_capacity(NULL) == 0);
  CHECK_OK(sennet_worker_set_input(worker, 0, &two_tokens, &error));
  CHECK_OK(sennet_worker_run(worker, &error));
  CHECK(sennet_worker_run(worker, &error) == SENNET_LIMIT_EXCEEDED && sennet_worker_state_length(worker) == 2);
  CHECK_OK(sennet_worker_truncate_state(worker, 1, &error));
  CHECK_OK(sennet_worker_run(worker, &error));
  CHECK(sennet_worker_output(worker, 0, &logits) && sennet_shape_count(&logits.shape) == 2);
  CHECK(*(const float*)logits.data == 3 + (1 + 2) + (1 + 2 + 3 + 4));
  sennet_worker_destroy(worker);
  sennet_model_destroy(model);
}

void test_workers(void) {
  grows_state();
  moves_rows_and_feeds_back();
  sennet_model* model = import_counter(NULL);
  runs(model);
  lives_in_a_block(model);
  survives_each_failing_allocation(model);
  sennet_model_destroy(model);
}
