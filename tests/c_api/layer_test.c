/* Follows the values of the counter model from its inputs, through its layers, to its outputs. */
#include "tests.h"

static int lists(const uint32_t* ids, int32_t count, uint32_t id) {
  for (int32_t i = 0; i < count; ++i) {
    if (ids[i] == id) return 1;
  }
  return 0;
}

static int reads(const sennet_layer_info* layer, uint32_t id) { return lists(layer->inputs, layer->input_count, id); }

/* The only layer that writes the value. */
static sennet_layer_info writer_of(const sennet_model* model, uint32_t id) {
  sennet_layer_info writer = {0};
  sennet_layer_info layer = {sizeof layer};
  int writers = 0;
  for (int32_t index = 0; sennet_model_layer(model, index, &layer); ++index) {
    if (!lists(layer.outputs, layer.output_count, id)) continue;
    writer = layer;
    ++writers;
  }
  CHECK(writers == 1);
  return writer;
}

static void links_layers_by_their_values(void) {
  sennet_model* model = import_counter(NULL);
  const uint32_t x = sennet_model_input_value(model, sennet_model_find_input(model, "x"));
  const uint32_t sum_in = sennet_model_input_value(model, sennet_model_find_input(model, "sum_in"));
  const uint32_t y = sennet_model_output_value(model, sennet_model_find_output(model, "y"));
  const uint32_t sum_out = sennet_model_output_value(model, sennet_model_find_output(model, "sum_out"));
  CHECK(x != 0 && sum_in != 0 && x != sum_in && y != 0 && sum_out != 0 && y != sum_out);

  const sennet_layer_info sum = writer_of(model, sum_out);
  CHECK(sum.output_count == 1 && reads(&sum, x) && reads(&sum, sum_in));

  sennet_layer_info scale = {sizeof scale};
  CHECK(sennet_model_layer(model, 1, &scale) && strcmp(scale.type, "Custom") == 0);
  CHECK(scale.output_count == 1 && reads(&scale, sum_out) && !reads(&scale, x));

  const sennet_layer_info shift = writer_of(model, y);
  CHECK(reads(&shift, scale.outputs[0]) && !reads(&shift, sum_out));

  CHECK(sennet_model_input_value(model, -1) == 0 && sennet_model_input_value(model, 2) == 0);
  CHECK(sennet_model_output_value(model, 2) == 0 && sennet_model_output_value(NULL, 0) == 0);
  sennet_model_destroy(model);
}

static void writes_nothing_past_an_older_struct(void) {
  struct {
    struct OlderLayerInfo {
      size_t struct_size;
      const char* type;
      const char* name;
      size_t weight_bytes;
      int32_t shapes_only;
    } info;
    unsigned char after[sizeof(sennet_layer_info)];
  } older = {{sizeof(struct OlderLayerInfo)}, {0}};
  const unsigned char zeros[sizeof older.after] = {0};
  CHECK(offsetof(sennet_layer_info, inputs) >= sizeof older.info);

  sennet_model* model = import_counter(NULL);
  CHECK(sennet_model_layer(model, 1, (sennet_layer_info*)(void*)&older));
  CHECK(strcmp(older.info.type, "Custom") == 0 && memcmp(older.after, zeros, sizeof zeros) == 0);
  sennet_model_destroy(model);
}

void test_layers(void) {
  links_layers_by_their_values();
  writes_nothing_past_an_older_struct();
}
