using System;
using System.Runtime.InteropServices;

namespace Sennet.Interop
{
    // The functions of sennet.h for tensors, models and textures.
    internal static unsafe partial class Native
    {
        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern byte* sennet_version();

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern byte* sennet_isa_name(Isa isa);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_isa_available(Isa isa);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern byte* sennet_type_name(DataType type);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern long sennet_shape_count(Shape* shape);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern nuint sennet_byte_size(DataType type, long count);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern void sennet_convert(
            void* from, DataType fromType, void* to, DataType toType, long count);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_model_load(
            byte* path, sennet_load_options* options, out IntPtr model, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_model_borrow(
            void* asset, nuint size, sennet_load_options* options, out IntPtr model, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_model_copy(
            void* asset, nuint size, sennet_load_options* options, out IntPtr model, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern void sennet_model_destroy(IntPtr model);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_is_asset(void* start, nuint size);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_model_save(ModelHandle model, byte* path, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern void* sennet_model_asset(ModelHandle model);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern nuint sennet_model_asset_size(ModelHandle model);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern nuint sennet_model_weight_bytes(ModelHandle model);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ulong sennet_model_content_hash(ModelHandle model);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_model_check_hash(ModelHandle model, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_model_input_count(ModelHandle model);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_model_output_count(ModelHandle model);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_model_state_count(ModelHandle model);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_model_layer_count(ModelHandle model);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_model_constant_count(ModelHandle model);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_model_metadata_count(ModelHandle model);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_model_warning_count(ModelHandle model);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_model_find_input(ModelHandle model, byte* name);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_model_find_output(ModelHandle model, byte* name);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern uint sennet_model_input_value(ModelHandle model, int index);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern uint sennet_model_output_value(ModelHandle model, int index);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_model_input(ModelHandle model, int index, sennet_tensor_info* info);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_model_input_default(ModelHandle model, int index, TensorView* tensor);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_model_output(ModelHandle model, int index, sennet_tensor_info* info);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_model_state(ModelHandle model, int index, sennet_state_info* info);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_model_layer(ModelHandle model, int index, sennet_layer_info* info);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_model_constant(ModelHandle model, int index, TensorView* tensor);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern int sennet_model_find_constant(ModelHandle model, byte* name, TensorView* tensor);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern byte* sennet_model_constant_name(ModelHandle model, int index);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern byte* sennet_model_metadata_key(ModelHandle model, int index);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern byte* sennet_model_metadata_value(ModelHandle model, int index);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern byte* sennet_model_find_metadata(ModelHandle model, byte* key);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern byte* sennet_model_warning(ModelHandle model, int index);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_texture_to_tensor(
            void* pixels, nuint pixelBytes, sennet_texture_layout* texture, float* tensor, nuint floatCount,
            sennet_image_layout* image, sennet_texture_options* options, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_tensor_to_texture(
            float* tensor, nuint floatCount, sennet_image_layout* image, void* pixels, nuint pixelBytes,
            sennet_texture_layout* texture, sennet_texture_options* options, sennet_error* error);

        [DllImport(Runtime, CallingConvention = Cdecl)]
        internal static extern void sennet_letterbox_rect(
            int sourceWidth, int sourceHeight, int destinationWidth, int destinationHeight, PixelRect* rect);
    }
}
