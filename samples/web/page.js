// Runs a model a step in each animation frame. The address may preset the form, and name a file to fetch, as in
// ?model=catapult.onnx&size=1000. It then starts by itself.
import createSennet from "./sennet_web.js";

const SHOWN_ELEMENTS = 8;
const sennet = await createSennet();
const form = document.querySelector("form");
const preset = new URLSearchParams(location.search);

function check(message) {
  if (message) throw new Error(sennet.UTF8ToString(message));
}

/** Calls `use` with the address of a copy of a typed array in Sennet's memory. */
function withCopy(array, use) {
  const address = sennet._malloc(array.byteLength + 1);
  if (!address) throw new Error("out of memory");
  try {
    sennet.HEAPU8.set(new Uint8Array(array.buffer), address);
    return use(address);
  } finally {
    sennet._free(address);
  }
}

async function readModel() {
  const [chosen] = form.elements.file.files;
  const source = chosen ?? (await fetch(preset.get("model") ?? "catapult.onnx"));
  if (source.ok === false) throw new Error(`cannot fetch the model: ${source.status} ${source.statusText}`);
  return new Uint8Array(await source.arrayBuffer());
}

function describeOutput(index) {
  const elements = withCopy(new Float64Array(SHOWN_ELEMENTS), (address) => {
    const count = sennet._read_output(index, address, SHOWN_ELEMENTS);
    return Array.from(sennet.HEAPF64.subarray(address / 8, address / 8 + count));
  });
  const name = sennet.UTF8ToString(sennet._output_name(index));
  return `${name} ends with ${elements.map((element) => element.toPrecision(6)).join(", ")}`;
}

async function run() {
  const numbers = Float64Array.from(form.elements.numbers.value.trim().split(/[\s,]+/), Number);
  if (numbers.some(Number.isNaN)) throw new Error("expected numbers, separated by commas");
  const file = await readModel();
  check(withCopy(file, (address) => sennet._load_model(address, file.length)));
  check(withCopy(numbers, (address) => sennet._start_run(address, numbers.length, form.elements.size.valueAsNumber)));

  let frames = 0;
  let longest = 0;
  while (!sennet._run_is_done()) {
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    check(sennet._step_run(form.elements.budget.valueAsNumber));
    longest = Math.max(longest, performance.now() - start);
    frames += 1;
    document.querySelector("progress").value = sennet._run_fraction();
  }
  const outputs = Array.from({ length: sennet._output_count() }, (_, index) => describeOutput(index));
  return [`Frames: ${frames}. Longest step: ${longest.toFixed(1)} ms.`, ...outputs].join("\n");
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  form.inert = true;
  const report = await run().catch((error) => `Error: ${error.message}`);
  form.inert = false;
  document.querySelector("pre").textContent = report;
  console.log(`Sennet: ${report.replaceAll("\n", " ")}`);
});

for (const name of ["numbers", "size", "budget"]) {
  if (preset.has(name)) form.elements[name].value = preset.get(name);
}
if (preset.has("model")) form.requestSubmit();
