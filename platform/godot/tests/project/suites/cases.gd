extends "../suite.gd"
## The editor's imports, against the outputs of ONNX Runtime and the bits of the sennet command.

const TensorFile := preload("../tensor_file.gd")


func test_stored_outputs() -> void:
	for case_name: String in DirAccess.get_directories_at(source_path("cases")):
		var model: SennetModel = load("res://cases/%s/model.onnx" % case_name)
		var folder := source_path("cases".path_join(case_name))
		var rules: Dictionary = JSON.parse_string(FileAccess.get_file_as_string(folder.path_join("case.json")))
		for data_set: String in DirAccess.get_directories_at(folder):
			_check_data_set(model, folder.path_join(data_set), rules)


func test_an_exported_game_holds_no_onnx() -> void:
	same(FileAccess.file_exists("res://models/catapult.onnx"), OS.has_feature("editor"))
	same(model_of("catapult").asset, FileAccess.get_file_as_bytes(source_path("models/baked.sennet")))


func _check_data_set(model: SennetModel, folder: String, rules: Dictionary) -> void:
	var worker := model.create_worker()
	var inputs := model.get_input_names()
	for i: int in inputs.size():
		var input := TensorFile.new("%s/input_%d.pb" % [folder, i])
		same(worker.set_input(inputs[i], input.values, input.shape), OK)
	same(worker.run(), OK)

	var outputs := model.get_output_names()
	for i: int in outputs.size():
		var output := outputs[i]
		var stored := TensorFile.new("%s/output_%d.pb" % [folder, i])
		var of_tool := TensorFile.new("%s/tool/output_%d.pb" % [folder, i])
		same(worker.get_output_shape(output), stored.shape)
		var is_random: bool = output in rules.get("random_outputs", [])
		if stored.values is PackedInt64Array:
			same(worker.get_output_ints(output), of_tool.values)
			check(is_random or worker.get_output_ints(output) == stored.values, "the values in " + folder)
		else:
			var got := worker.get_output(output)
			var bits := PackedFloat32Array(Array(of_tool.values)).to_byte_array()
			check(got.to_byte_array() == bits, "the tool's bits in " + folder)
			check(is_random or _are_close(got, stored, output, rules), "the values in " + folder)


## By the rules of `sennet verify`, but with no more than its smallest default for atol.
func _are_close(got: PackedFloat32Array, stored: TensorFile, output: String, rules: Dictionary) -> bool:
	var atol: float = rules.get("atol_per_output", {}).get(output, rules.get("atol", 2e-6))
	var rtol: float = rules.get("rtol", 0.001) * (8 if stored.is_half else 1)
	for i: int in stored.values.size():
		var expected: float = stored.values[i]
		var are_equal := got[i] == expected or (is_nan(got[i]) and is_nan(expected))
		if not are_equal and not absf(got[i] - expected) <= atol + rtol * absf(expected):
			return false
	return true
