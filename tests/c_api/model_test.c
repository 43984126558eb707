#include <stdio.h>

#include "tests.h"

static int equal(const char* a, const char* b) { return a && strcmp(a, b) == 0; }

static void describes_a_model(void) {
  sennet_model* model = import_counter(NULL);
  sennet_tensor_info info = {sizeof info};
  CHECK(sennet_model_input_count(model) == 2 && sennet_model_output_count(model) == 2);
  CHECK(sennet_model_input(model, sennet_model_find_input(model, "sum_in"), &info));
  CHECK(equal(info.name, "sum_in") && info.is_state && equal(sennet_type_name(info.type), "float32"));
  CHECK(info.has_shape && info.shape.rank == 2 && info.shape.sizes[0] == SENNET_DYNAMIC && info.shape.sizes[1] == 2);
  CHECK(equal(info.size_names[0], "batch") && equal(info.size_names[1], ""));
  CHECK(!sennet_model_output(model, sennet_model_find_output(model, "absent"), &info));

  sennet_state_info state = {sizeof state};
  CHECK(sennet_model_state_count(model) == 1 && sennet_model_state(model, 0, &state));
  CHECK(state.input == 1 && state.output == 1 && state.batch_axis == 0);

  sennet_tensor version = {0};
  int64_t number = 0;
  CHECK(sennet_model_find_constant(model, "version", &version) &&
        equal(sennet_model_constant_name(model, 0), "version"));
  sennet_convert(version.data, version.type, &number, SENNET_INT64, 1);
  CHECK(number == 42);
  CHECK(equal(sennet_model_find_metadata(model, "author"), "Ada") && !sennet_model_find_metadata(model, "absent"));
  CHECK(!sennet_model_metadata_key(model, sennet_model_metadata_count(model)) && !sennet_model_warning(model, 0));

  sennet_layer_info layer = {sizeof layer};
  CHECK(sennet_model_layer(model, 1, &layer) && equal(layer.type, "Custom"));
  CHECK(!sennet_model_layer(model, sennet_model_layer_count(model), &layer));
  sennet_model_destroy(model);
}

static void passes_the_import_lists_on(void) {
  const float one = 1;
  sennet_import_options options = counter_import_options();
  options.auto_state = 0;
  options.shapes = (sennet_input_shape[]){{"x", {2, {5, SENNET_DYNAMIC}}}, {"sum_in", {2, {5, 2}}}};
  options.shape_count = 2;
  options.constants = &(sennet_named_tensor){"sum_in", {&one, SENNET_FLOAT32, {0}}};
  options.outputs = (const char*[]){"scaled"};
  options.renames = &(sennet_rename){"x", "position"};
  options.states = &(sennet_state_pair){"scaled", "x"};
  options.constant_count = options.output_count = options.rename_count = options.state_count = 1;
  sennet_model* model = import_counter(&options);

  sennet_tensor_info info = {sizeof info};
  CHECK(sennet_model_input_count(model) == 1 && sennet_model_input(model, 0, &info));
  CHECK(equal(info.name, "position") && info.shape.sizes[0] == 5 && info.is_state);
  CHECK(sennet_model_output_count(model) == 1 && sennet_model_find_output(model, "scaled") == 0);
  sennet_model_destroy(model);
}

static void opens_an_asset_in_three_ways(void) {
  Heap heap = {0};
  const sennet_load_options options = {sizeof options, allocator_of(&heap), 1};
  sennet_model* imported = import_counter(NULL);
  const void* asset = sennet_model_asset(imported);
  const size_t size = sennet_model_asset_size(imported);
  CHECK(sennet_is_asset(asset, size));
  CHECK_OK(sennet_model_save(imported, "counter.sennet", &error));

  sennet_model* models[3] = {0};
  CHECK_OK(sennet_model_borrow(asset, size, &options, &models[0], &error));
  CHECK(heap.calls == 1 && sennet_model_asset(models[0]) == asset);
  CHECK_OK(sennet_model_copy(asset, size, &options, &models[1], &error));
  CHECK_OK(sennet_model_load("counter.sennet", &options, &models[2], &error));
  for (int i = 0; i < 3; ++i) {
    CHECK(sennet_model_content_hash(models[i]) == sennet_model_content_hash(imported));
    CHECK_OK(sennet_model_check_hash(models[i], &error));
    sennet_model_destroy(models[i]);
  }
  CHECK(heap.held == 0 && remove("counter.sennet") == 0);
  CHECK(sennet_model_borrow(asset, size / 2, NULL, &models[0], NULL) == SENNET_INVALID_MODEL && !models[0]);
  sennet_model_destroy(imported);
}

static void reports_errors(void) {
  sennet_model* model = NULL;
  CHECK(sennet_import_onnx("absent.onnx", NULL, &model, &error) == SENNET_IO_ERROR);
  CHECK(error.code == SENNET_IO_ERROR && strstr(error.message, "absent.onnx") && !model);
  CHECK(sennet_import_onnx(GESTURES_ONNX, NULL, NULL, &error) == SENNET_INVALID_ARGUMENT);
  sennet_import_options options = {sizeof options, .max_nodes = 2};
  CHECK(sennet_import_onnx(GESTURES_ONNX, &options, &model, &error) == SENNET_LIMIT_EXCEEDED);
  options.weights = SENNET_WEIGHTS_INT4 + 1;
  CHECK(sennet_import_onnx(GESTURES_ONNX, &options, &model, &error) == SENNET_INVALID_ARGUMENT);
  CHECK(strstr(error.message, "weight format") != NULL);
  options.weights = SENNET_WEIGHTS_FLOAT32;
  options.shape_count = 1;
  CHECK(sennet_import_onnx(GESTURES_ONNX, &options, &model, &error) == SENNET_INVALID_ARGUMENT);

  CHECK(sennet_model_input_count(NULL) == 0 && sennet_model_find_input(NULL, NULL) == -1);
  CHECK(sennet_worker_run(NULL, &error) == SENNET_INVALID_ARGUMENT);
  CHECK(sennet_shape_count(&(sennet_shape){SENNET_MAX_RANK + 1}) == -1);
}

static void serves_older_and_newer_callers(void) {
  sennet_model* model = NULL;
  struct {
    sennet_import_options known;
    int64_t added_later;
  } newer = {{sizeof newer}, 1};
  CHECK(sennet_import_onnx(GESTURES_ONNX, &newer.known, &model, &error) == SENNET_UNSUPPORTED);
  newer.added_later = 0;
  CHECK_OK(sennet_import_onnx(GESTURES_ONNX, &newer.known, &model, &error));
  sennet_model_destroy(model);

  sennet_import_options older = {0, .max_nodes = 1};
  CHECK(sennet_import_onnx(GESTURES_ONNX, &older, &model, &error) == SENNET_INVALID_ARGUMENT);
  older.struct_size = offsetof(sennet_import_options, max_nodes);
  CHECK_OK(sennet_import_onnx(GESTURES_ONNX, &older, &model, &error));

  sennet_tensor_info info = {offsetof(sennet_tensor_info, type), .type = -7};
  CHECK(sennet_model_input(model, 0, &info) && equal(info.name, "drawing") && info.type == -7);
  sennet_model_destroy(model);
}

void test_models(void) {
  describes_a_model();
  passes_the_import_lists_on();
  opens_an_asset_in_three_ways();
  reports_errors();
  serves_older_and_newer_callers();
}
