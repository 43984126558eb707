#include "sennet/sennet_builder.h"
#include "tests.h"

static sennet_builder* create_builder(Heap* heap) {
  sennet_builder_options options = {.struct_size = sizeof options};
  options.allocator = allocator_of(heap);
  options.external_data = counter_import_options().external_data;
  sennet_builder* builder = NULL;
  CHECK_OK(sennet_builder_create(&options, &builder, &error));
  return builder;
}

/** Runs a model from one float32[1, 2] to another. */
static void check_result(const sennet_model* model, const char* output_name, float first, float second) {
  const float elements[] = {1, -2};
  const sennet_tensor input = {elements, SENNET_FLOAT32, {2, {1, 2}}};
  const sennet_worker_options options = counter_worker_options();
  sennet_worker* worker = NULL;
  sennet_tensor output;
  CHECK_OK(sennet_worker_create(model, &options, &worker, &error));
  CHECK_OK(sennet_worker_set_input(worker, sennet_model_find_input(model, "raw"), &input, &error));
  CHECK_OK(sennet_worker_run(worker, &error));
  CHECK(sennet_worker_output(worker, sennet_model_find_output(model, output_name), &output));
  CHECK(((const float*)output.data)[0] == first && ((const float*)output.data)[1] == second);
  sennet_worker_destroy(worker);
}

static sennet_value add_raw_input(sennet_builder* builder) {
  const sennet_shape shape = {2, {SENNET_DYNAMIC, 2}};
  sennet_value value = SENNET_NO_VALUE;
  CHECK_OK(sennet_builder_input(builder, "raw", SENNET_FLOAT32, &shape, &value, &error));
  return value;
}

static void test_nodes_around_a_file(void) {
  Heap heap = {0};
  sennet_builder* builder = create_builder(&heap);
  const void* contents = NULL;
  const size_t size = counter_onnx(&contents);
  sennet_part part = 0;
  CHECK_OK(sennet_builder_add_model_bytes(builder, contents, size, &part, &error));
  CHECK(sennet_builder_part_input_count(builder, part) == 2 && sennet_builder_part_output_count(builder, part) == 2);

  const float threshold = 0.5f;
  const sennet_node_attribute alpha = {"alpha", SENNET_ATTRIBUTE_REAL, 1, &threshold};
  sennet_value value = add_raw_input(builder);
  sennet_value port = SENNET_NO_VALUE;
  CHECK_OK(sennet_builder_node(builder, "ThresholdedRelu", &value, 1, &alpha, 1, &value, 1, &error));
  CHECK_OK(sennet_builder_part_input(builder, part, 0, &port, &error));
  CHECK(strcmp(sennet_builder_value_name(builder, port), "x") == 0);
  CHECK_OK(sennet_builder_connect(builder, value, port, &error));

  const float most = 150;
  const sennet_tensor bound = {&most, SENNET_FLOAT32, {0, {0}}};
  sennet_value inputs[] = {SENNET_NO_VALUE, SENNET_NO_VALUE, SENNET_NO_VALUE};
  CHECK_OK(sennet_builder_part_find(builder, part, "y", &inputs[0], &error));
  CHECK_OK(sennet_builder_constant(builder, &bound, &inputs[2], &error));
  CHECK_OK(sennet_builder_node(builder, "Clip", inputs, 3, NULL, 0, &value, 1, &error));
  CHECK_OK(sennet_builder_output(builder, value, "clipped", &error));
  CHECK_OK(sennet_builder_part_find(builder, part, "sum_out", &value, &error));
  CHECK_OK(sennet_builder_output(builder, value, NULL, &error));

  const sennet_import_options options = counter_import_options();
  sennet_model* model = NULL;
  CHECK_OK(sennet_builder_build(builder, &options, &model, &error));
  sennet_builder_destroy(builder);
  CHECK(heap.held == 0);
  check_result(model, "clipped", 103, 150);
  sennet_model_destroy(model);
}

static void test_subgraphs_and_lists(void) {
  Heap heap = {0};
  sennet_builder* builder = create_builder(&heap);
  const sennet_value raw = add_raw_input(builder);
  const float offsets[] = {10, 20};
  const sennet_node_attribute offset = {"offset", SENNET_ATTRIBUTE_REALS, 2, offsets};
  sennet_subgraph branch = 0;
  sennet_value value = SENNET_NO_VALUE;
  CHECK_OK(sennet_builder_begin_subgraph(builder, &error));
  CHECK_OK(sennet_builder_node(builder, "ai.onnx.ml.Scaler", &raw, 1, &offset, 1, &value, 1, &error));
  CHECK_OK(sennet_builder_output(builder, value, NULL, &error));
  CHECK_OK(sennet_builder_end_subgraph(builder, &branch, &error));

  const uint8_t yes = 1;
  const sennet_tensor truth = {&yes, SENNET_BOOL, {0, {0}}};
  const sennet_node_attribute constant = {"value", SENNET_ATTRIBUTE_TENSOR, 1, &truth};
  const sennet_node_attribute branches[] = {{"then_branch", SENNET_ATTRIBUTE_SUBGRAPH, 1, &branch},
                                            {"else_branch", SENNET_ATTRIBUTE_SUBGRAPH, 1, &branch}};
  CHECK_OK(sennet_builder_node(builder, "Constant", NULL, 0, &constant, 1, &value, 1, &error));
  CHECK_OK(sennet_builder_node(builder, "If", &value, 1, branches, 2, &value, 1, &error));
  CHECK_OK(sennet_builder_output(builder, value, "y", &error));

  sennet_model* model = NULL;
  CHECK_OK(sennet_builder_build(builder, NULL, &model, &error));
  check_result(model, "y", -9, -22);
  sennet_model_destroy(model);
  sennet_builder_destroy(builder);
}

static void test_builder_refusals(void) {
  Heap heap = {0};
  sennet_builder* builder = create_builder(&heap);
  const sennet_value raw = add_raw_input(builder);
  sennet_value value = SENNET_NO_VALUE;
  sennet_part part = 0;
  sennet_model* model = NULL;
  CHECK(sennet_builder_add_model(builder, "missing.onnx", &part, &error) == SENNET_IO_ERROR && part == -1);
  CHECK(sennet_builder_add_model(builder, NULL, &part, &error) == SENNET_INVALID_ARGUMENT);
  CHECK(sennet_builder_part_output(builder, part, 0, &value, &error) == SENNET_INVALID_ARGUMENT && value == -1);
  CHECK(sennet_builder_node(builder, "Neg", &value, 1, NULL, 0, &value, 1, &error) == SENNET_INVALID_ARGUMENT);
  CHECK(strstr(error.message, "node('Neg'): input 0") != NULL);
  CHECK(sennet_builder_node(builder, "Neg", NULL, 1, NULL, 0, &value, 1, &error) == SENNET_INVALID_ARGUMENT);
  const sennet_node_attribute no_kind = {"axis", 0, 1, &raw};
  CHECK(sennet_builder_node(builder, "Softmax", &raw, 1, &no_kind, 1, &value, 1, &error) == SENNET_INVALID_ARGUMENT);
  CHECK(sennet_builder_constant(builder, NULL, &value, &error) == SENNET_INVALID_ARGUMENT);
  CHECK(sennet_builder_output(NULL, raw, "y", &error) == SENNET_INVALID_ARGUMENT);
  CHECK(sennet_builder_build(NULL, NULL, &model, &error) == SENNET_INVALID_ARGUMENT && model == NULL);
  CHECK(*sennet_builder_value_name(NULL, raw) == 0 && sennet_builder_part_input_count(builder, 9) == 0);

  const sennet_tensor one = {&raw, SENNET_INT32, {0, {0}}};
  heap.failing_call = heap.calls + 1;
  CHECK(sennet_builder_constant(builder, &one, &value, &error) == SENNET_OUT_OF_MEMORY);

  /* None of that has harmed it. */
  CHECK_OK(sennet_builder_output(builder, raw, "y", &error));
  CHECK_OK(sennet_builder_build(builder, NULL, &model, &error));
  check_result(model, "y", 1, -2);
  sennet_model_destroy(model);
  sennet_builder_destroy(builder);
  sennet_builder_destroy(NULL);
  CHECK(heap.held == 0);
}

void test_builders(void) {
  test_nodes_around_a_file();
  test_subgraphs_and_lists();
  test_builder_refusals();
}
