/* Succeeds if the embedded asset is aligned, and has the bytes of the file that it is given. Also compiled as C++. */
#include <stdint.h>
#include <stdio.h>

#include "the_model_asset.h"

int main(int argc, char** argv) {
  const unsigned char* embedded = (const unsigned char*)the_model_asset;
  FILE* file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  size_t equal = 0;
  if (!file) return 2;
  while (equal < the_model_asset_size && fgetc(file) == embedded[equal]) ++equal;
  printf("%lu bytes are equal\n", (unsigned long)equal);
  return equal != the_model_asset_size || fgetc(file) != EOF || (uintptr_t)embedded % 64 != 0;
}
