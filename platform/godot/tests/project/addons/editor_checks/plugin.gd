@tool
extends EditorPlugin

const Checks := preload("checks.gd")


func _ready() -> void:
	if OS.has_environment("SENNET_CHECK_EDITOR"):
		# No await here: the editor reloads scripts once it has found the extension, which would end it.
		EditorInterface.get_resource_filesystem().sources_changed.connect(_run, CONNECT_ONE_SHOT)


func _run(_have_changed: bool) -> void:
	await get_tree().process_frame
	var failures := 0
	var tests: PackedStringArray = ["test_first_scan", "test_dropped_files", "test_help"]
	for test: String in tests:
		var checks := Checks.new()
		add_child(checks)
		failures += int(not await checks.passes(test))
		checks.queue_free()
	print("Ran %d tests" % tests.size())
	get_tree().quit(int(failures > 0))
