@tool
extends "../../suite.gd"

const DROPPED := "res://dropped.onnx"


func test_first_scan() -> void:
	same(load("res://models/catapult.onnx").get_input_names(), ["target"])


func test_dropped_files() -> void:
	var whole := FileAccess.get_file_as_bytes("res://models/catapult.onnx")
	await _drop(whole.slice(0, 1000))
	logged(DROPPED + ": ")
	await _drop(FileAccess.get_file_as_bytes("res://models/unsupported.onnx"))
	logged("Teleport")
	await _drop(whole)
	var model: SennetModel = load(DROPPED)
	same(model.get_input_names(), ["target"])
	await _drop(FileAccess.get_file_as_bytes("res://models/lookup.onnx"))
	same(model.get_input_names(), ["index"])

	var settings := ConfigFile.new()
	settings.load(DROPPED + ".import")
	same(settings.get_value("params", "optimize"), true)
	check(not settings.has_section_key("params", "max_work"))


func test_help() -> void:
	var classes := Array(ClassDB.get_class_list()).filter(func(type: String) -> bool: return type.begins_with("Sennet"))
	var shown := 0
	for type: String in classes:
		if ClassDB.class_get_api_type(type) == ClassDB.API_EDITOR_EXTENSION:
			continue
		var page := await _help_page(type)
		shown += 1
		check("no description" not in page, page)
		for method: Dictionary in ClassDB.class_get_method_list(type, true):
			check(method.name.begins_with("_") or method.name in page, "%s.%s" % [type, method.name])
	same(shown, 5)
	var policy_page := await _help_page("SennetPolicy")
	check("Gives each agent an action" in policy_page and "no description" not in policy_page, policy_page)


func _drop(bytes: PackedByteArray) -> void:
	var files := EditorInterface.get_resource_filesystem()
	while files.is_scanning():
		await get_tree().process_frame
	write_file(DROPPED, bytes)
	if FileAccess.file_exists(DROPPED + ".import"):
		files.reimport_files([DROPPED])  # A scan would miss a change within the same second.
	else:
		files.scan()
		await files.resources_reimported
	await get_tree().process_frame


func _help_page(type: String) -> String:
	var editor := EditorInterface.get_script_editor()
	editor.goto_help("class_name:" + type)
	await get_tree().process_frame
	var page: Node = editor.find_child(type, true, false)
	var label: RichTextLabel = page.find_children("*", "RichTextLabel", true, false)[0]
	return label.get_parsed_text()
