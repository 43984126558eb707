extends "../suite.gd"

const SIZE := Vector2i(4, 2)

var _worker := model_of("images").create_worker()


func test_pixels_go_in_and_come_out() -> void:
	var pictures: Array[Image] = [_gradient(0), _gradient(100)]
	var grey := Image.create_from_data(3, 1, false, Image.FORMAT_L8, [0, 77, 255])
	same(_worker.set_input_images("colour", pictures), OK)
	same(_worker.set_input_image("grey", grey), OK)
	_worker.run()
	same(_worker.get_output_shape("colour_out"), [2, 3, 2, 4])
	var values := _worker.get_output("colour_out")
	for i: int in values.size():
		@warning_ignore("integer_division")
		check(is_equal_approx(values[i], pictures[i / 24].get_pixel(i % 4, i / 4 % 2)[i / 8 % 3]))
	same(_worker.get_output_image("colour_out", null, 1).get_data(), pictures[1].get_data())
	same(_worker.get_output_ints("grey_out"), [0, 77, 255])
	same(_worker.get_output_image("grey_out").get_data(), grey.get_data())


func test_other_formats_are_converted_and_left_as_they_were() -> void:
	for format: Image.Format in [Image.FORMAT_RGB8, Image.FORMAT_RGBF, Image.FORMAT_RGBAF, Image.FORMAT_RGBAH]:
		var picture := _gradient(0)
		picture.convert(format)
		picture.generate_mipmaps()
		_run(picture, null)
		same(_worker.get_output_image("colour_out").get_data(), _gradient(0).get_data())
		same(picture.get_format(), format)


func test_options_scale_swap_and_letterbox() -> void:
	var options := SennetImageOptions.new()
	options.scale = Vector4(2, 3, 4, 1)
	options.bias = Vector4(-1, 0, 0, 0)
	options.bgr = true
	options.letterbox = true
	options.border = Color.BLUE
	var picture := Image.create_empty(8, 8, false, Image.FORMAT_RGBA8)
	picture.fill(Color.YELLOW)
	_run(picture, options)
	var values := _worker.get_output("colour_out")
	same(values.slice(0, 4), [1.0, -1.0, -1.0, 1.0])
	same(values.slice(8, 12), [0.0, 3.0, 3.0, 0.0])
	same(values.slice(16, 20), [0.0, 4.0, 4.0, 0.0])
	same(options.get_picture_rect(picture.get_size(), SIZE), Rect2i(1, 0, 2, 2))

	options = SennetImageOptions.new()
	options.grey_weights = Vector3(0.2, 0, 0.8)
	_worker.set_input_image("grey", picture, options)
	_worker.run()
	same(_worker.get_output_ints("grey_out")[0], 51)


func test_what_is_no_image_is_refused() -> void:
	for picture: Image in [null, Image.new()]:
		same(_worker.set_input_image("colour", picture), ERR_INVALID_DATA)
		logged("expected an Image")
	for pictures: Array in [[], [_gradient(0), "a path"], [self]]:
		same(_worker.set_input_images("colour", pictures), ERR_INVALID_DATA)
		logged("expected an Image")
	same(_worker.set_input_images("grey", [_gradient(0), _gradient(0)]), ERR_INVALID_DATA)
	logged("2 images do not fit the shape [1, -1, -1, 1]")
	same(model_of("catapult").create_worker().set_input_image("target", _gradient(0)), ERR_INVALID_DATA)
	logged("[-1, 2] is not that of images")
	_run(_gradient(0), null)
	check(_worker.get_output_image("colour_out", null, 1) == null)
	logged("has no row 1")


func _run(picture: Image, options: SennetImageOptions) -> void:
	same(_worker.set_input_image("colour", picture, options), OK)
	_worker.set_input("grey", 0, [1, 1, 1, 1])
	same(_worker.run(), OK)


func _gradient(blue: int) -> Image:
	var picture := Image.create_empty(SIZE.x, SIZE.y, false, Image.FORMAT_RGBA8)
	for y: int in SIZE.y:
		for x: int in SIZE.x:
			picture.set_pixel(x, y, Color.from_rgba8(60 * x + 5, 200 * y + 7, blue))
	return picture
