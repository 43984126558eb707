/* Draws a circle, and expects the embedded gesture model to call it one. */
#include <sennet/sennet.h>
#include <stdio.h>

#include "model_asset.h"

enum { kSide = 24, kCircle = 0 };

int main(void) {
  static float drawing[kSide][kSide];
  const sennet_tensor input = {drawing, SENNET_FLOAT32, {4, {1, 1, kSide, kSide}}};
  sennet_tensor output;
  sennet_error error;
  sennet_model* model = NULL;
  sennet_worker* worker = NULL;
  float chance = 0;
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) {
      const int squared_diameter = (2 * x - 23) * (2 * x - 23) + (2 * y - 23) * (2 * y - 23);
      drawing[y][x] = squared_diameter > 17 * 17 && squared_diameter < 20 * 20 ? 1.0f : 0.0f;
    }
  }

  if (sennet_model_borrow(model_asset, model_asset_size, NULL, &model, &error) ||
      sennet_worker_create(model, NULL, &worker, &error) || sennet_worker_set_input(worker, 0, &input, &error) ||
      sennet_worker_run(worker, &error)) {
    puts(error.message);
  } else if (sennet_worker_output(worker, 0, &output)) {
    chance = ((const float*)output.data)[kCircle];
    printf("Sennet %s takes it for a circle, with a chance of %.3f\n", sennet_version(), chance);
  }
  sennet_worker_destroy(worker);
  sennet_model_destroy(model);
  return chance > 0.9f ? 0 : 1;
}
