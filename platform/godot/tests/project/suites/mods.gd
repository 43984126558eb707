extends "../suite.gd"
## Imports while the game runs.

var _importer := SennetImporter.new()


func test_a_baked_mod_loads_in_every_game() -> void:
	var model := _importer.import_file(_install("baked.sennet"))
	same(model.get_input_names(), ["target"])
	same(model.max_work, _importer.max_work)
	same(_importer.get_progress(), 1.0)
	var bytes := model.asset
	bytes[-1] ^= 1
	check(_importer.import_buffer(bytes) == null)
	same(_importer.get_error(), ERR_FILE_CORRUPT)
	logged("hash")
	check(_importer.import_file("user://mods/absent.onnx") == null)
	same(_importer.get_error(), ERR_FILE_CANT_OPEN)
	logged("user://mods/absent.onnx: there is no such file")


func test_onnx_needs_the_importer() -> void:
	var model := _importer.import_file(_install("catapult.onnx"))
	if OS.has_feature("editor") or OS.has_feature("sennet_importer"):
		same(model.asset, model_of("catapult").asset)
		_check_broken_files()
		_check_limits()
		_check_weight_files()
		_check_options()
		_check_cancelling()
	else:
		same(_importer.get_error(), ERR_UNAVAILABLE)
		logged("add sennet_importer to the custom features")


func _check_broken_files() -> void:
	var whole := _bytes_of("catapult.onnx")
	var pointer := "version https://git-lfs.github.com/spec/v1\n".to_utf8_buffer()
	for broken: Array in [[whole.slice(0, 1000), "again"], [PackedByteArray(), "empty"], [pointer, "git lfs pull"]]:
		_refuses(write_file("user://mods/möd 1.onnx", broken[0]), ERR_FILE_CORRUPT, broken[1])
		check(_importer.get_error_message().begins_with("user://mods/möd 1.onnx: "))
	_refuses(_install("unsupported.onnx"), ERR_UNAVAILABLE, "Teleport")
	check("Levitate" in _importer.get_error_message())


func _check_limits() -> void:
	var path := _install("painter.onnx")
	for limit: String in ["max_file_bytes", "max_nodes", "max_memory", "max_bake_work"]:
		for value: int in [2, -1]:
			_importer = SennetImporter.new()
			_importer.set(limit, value)
			_refuses(path, ERR_PARAMETER_RANGE_ERROR, limit)

	_importer = SennetImporter.new()
	var heights := PackedFloat32Array()
	heights.resize(2 * 600 * 600)
	var worker := _importer.import_file(path).create_worker()
	worker.set_input("input", heights, [1, 2, 600, 600])
	same(worker.prepare(), ERR_PARAMETER_RANGE_ERROR)
	logged("max_work")
	_importer.lift_limits()
	worker = _importer.import_file(path).create_worker()
	worker.set_input("input", heights, [1, 2, 600, 600])
	same(worker.prepare(), OK)
	_importer.max_worker_memory = 16
	check(_importer.import_file(path).create_worker() == null)
	logged("max_memory")


func _check_weight_files() -> void:
	_importer = SennetImporter.new()
	var path := _install("external.onnx")
	var mods := DirAccess.open("user://mods")
	mods.remove("external.weights")
	_refuses(path, ERR_FILE_CANT_OPEN, "its weight file 'external.weights'")
	_install("external.weights")
	same(_importer.import_file(path).asset, model_of("external").asset)
	check(_importer.import_buffer(_bytes_of("external.onnx")) == null)
	logged("a buffer has no folder")
	mods.remove("external.weights")
	mods.create_link(source_path("models/external.weights"), "user://mods/external.weights")
	_refuses(path, ERR_FILE_CORRUPT, "symbolic link")
	mods.remove("external.weights")

	var packer := PCKPacker.new()
	packer.pck_start("user://mod.pck")
	for file: String in ["external.onnx", "external.weights"]:
		packer.add_file("res://packed_mod/" + file, source_path("models/" + file))
	packer.flush()
	ProjectSettings.load_resource_pack("user://mod.pck")
	same(_importer.import_file("res://packed_mod/external.onnx").asset, model_of("external").asset)


func _check_options() -> void:
	_importer = SennetImporter.new()
	_importer.states = {"sum_out": "sum_in"}
	_importer.shapes["obs"] = [3, -1]
	var model := _importer.import_buffer(_bytes_of("counter.onnx"))
	check(model.is_state("sum_in"))
	same(model.get_input_shape("obs"), [3, 1])

	_importer = SennetImporter.new()
	_importer.constants = {flag = true}
	same(_importer.import_buffer(_bytes_of("integers.onnx")).get_input_names().has("flag"), false)
	_importer.constants = {"flag": "yes"}
	_refuses(_install("integers.onnx"), ERR_INVALID_DATA, "the constant 'flag'")

	_importer = SennetImporter.new()
	_importer.outputs = ["state_outs"]
	same(_importer.import_buffer(_bytes_of("echo.onnx")).get_input_names(), ["state_ins"])

	_importer = SennetImporter.new()
	_importer.last_logits = true
	var worker := _importer.import_buffer(_bytes_of("logits.onnx")).create_worker()
	worker.set_input("x", [1, 2, 3, 4])
	worker.run()
	same(worker.get_output("logits"), [-3.0, -4.0])

	_importer = SennetImporter.new()
	_importer.channels_last_io = true
	_importer.weights = SennetImporter.WEIGHTS_FLOAT16
	model = _importer.import_buffer(_bytes_of("painter.onnx"))
	same(model.get_input_shape("input"), [1, -1, -1, 2])
	check(model.asset.size() < model_of("painter").asset.size())
	_importer.set("weights", 4)
	_refuses(_install("painter.onnx"), ERR_INVALID_PARAMETER, "SennetImporter.Weights")


func _check_cancelling() -> void:
	_importer = SennetImporter.new()
	var bytes := _bytes_of("painter.onnx")
	var import_until_cancelled := func() -> void:
		while _importer.import_buffer(bytes):
			pass
	var task := WorkerThreadPool.add_task(import_until_cancelled)
	while not WorkerThreadPool.is_task_completed(task):
		_importer.cancel()
	WorkerThreadPool.wait_for_task_completion(task)
	same(_importer.get_error(), ERR_SKIP)


func _refuses(path: String, error: Error, text: String) -> void:
	check(_importer.import_file(path) == null, text)
	same(_importer.get_error(), error)
	logged(text)


func _bytes_of(file: String) -> PackedByteArray:
	return FileAccess.get_file_as_bytes(source_path("models".path_join(file)))


func _install(file: String) -> String:
	return write_file("user://mods".path_join(file), _bytes_of(file))
