<?xml version="1.0" encoding="UTF-8" ?>
<class name="SennetImageOptions" inherits="Resource">
	<brief_description>
		How a [SennetWorker] turns images into inputs, and outputs into images.
	</brief_description>
	<description>
		Each value becomes [code]value * scale + bias[/code], in both directions. For a model that expects pixels from -1 to 1:
		[codeblock]
		var options := SennetImageOptions.new()
		options.scale = Vector4(2, 2, 2, 2)
		options.bias = Vector4(-1, -1, -1, -1)
		worker.set_input_image("input", picture, options)
		[/codeblock]
		Resizing is bilinear, without antialiasing.
	</description>
	<methods>
		<method name="get_picture_rect" qualifiers="const">
			<return type="Rect2i" />
			<param index="0" name="image_size" type="Vector2i" />
			<param index="1" name="tensor_size" type="Vector2i" />
			<description>
				Returns where an image lands in an input of that width and height. It maps a detector's boxes back when [member letterbox] is on.
			</description>
		</method>
	</methods>
	<members>
		<member name="bgr" type="bool" setter="set_bgr" getter="get_bgr" default="false">
			The model has blue first and red third, as models trained with OpenCV do.
		</member>
		<member name="bias" type="Vector4" setter="set_bias" getter="get_bias" default="Vector4(0, 0, 0, 0)">
			What is added to each of the tensor's channels, after [member scale].
		</member>
		<member name="border" type="Color" setter="set_border" getter="get_border" default="Color(0, 0, 0, 0)">
			The color around a letterboxed image. It is scaled like any pixel.
		</member>
		<member name="grey_weights" type="Vector3" setter="set_grey_weights" getter="get_grey_weights" default="Vector3(0.299, 0.587, 0.114)">
			The shares of red, green and blue where color goes into one channel.
		</member>
		<member name="letterbox" type="bool" setter="set_letterbox" getter="get_letterbox" default="false">
			Keeps the image's aspect ratio, centers it, and fills the rest with [member border]. Otherwise the image is stretched.
		</member>
		<member name="scale" type="Vector4" setter="set_scale" getter="get_scale" default="Vector4(1, 1, 1, 1)">
			A factor for each of the tensor's channels.
		</member>
	</members>
</class>
