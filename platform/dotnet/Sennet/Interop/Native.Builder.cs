#if !SENNET_RUNTIME_ONLY
using System;
using System.Runtime.InteropServices;

// What sennet_builder.h declares.
namespace Sennet.Interop
{
    internal enum AttributeKind
    {
        Real = 1,
        Integer = 2,
        Text = 3,
        Tensor = 4,
        Subgraph = 5,
        Reals = 6,
        Integers = 7,
        Texts = 8,
    }

    [StructLayout(LayoutKind.Sequential)]
    internal unsafe struct sennet_node_attribute
    {
        public byte* name;
        public AttributeKind kind;
        public int count;
        public void* values;
    }

    [StructLayout(LayoutKind.Sequential)]
    internal struct sennet_builder_options
    {
        public nuint struct_size;
        public sennet_allocator allocator;
        public sennet_external_data external_data;
        public ulong max_file_bytes;
        public ulong max_memory;
        public long max_nodes;
        public long max_bake_work;
        public int max_depth;
        public int follow_links;
    }

    internal sealed class BuilderHandle : OwningHandle
    {
        protected override void Destroy() => Native.sennet_builder_destroy(handle);
    }

    internal static unsafe partial class Native
    {
        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_builder_create(
            sennet_builder_options* options, out IntPtr builder, sennet_error* error);

        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern void sennet_builder_destroy(IntPtr builder);

        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_builder_add_model(
            BuilderHandle builder, byte* path, out int part, sennet_error* error);

        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_builder_add_model_bytes(
            BuilderHandle builder, void* contents, nuint size, out int part, sennet_error* error);

        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern int sennet_builder_part_input_count(BuilderHandle builder, int part);

        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern int sennet_builder_part_output_count(BuilderHandle builder, int part);

        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_builder_part_input(
            BuilderHandle builder, int part, int index, out int value, sennet_error* error);

        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_builder_part_output(
            BuilderHandle builder, int part, int index, out int value, sennet_error* error);

        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_builder_part_find(
            BuilderHandle builder, int part, byte* name, out int value, sennet_error* error);

        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern byte* sennet_builder_value_name(BuilderHandle builder, int value);

        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_builder_connect(
            BuilderHandle builder, int value, int input, sennet_error* error);

        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_builder_input(
            BuilderHandle builder, byte* name, DataType type, Shape* shape, out int value, sennet_error* error);

        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_builder_constant(
            BuilderHandle builder, TensorView* elements, out int value, sennet_error* error);

        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_builder_node(
            BuilderHandle builder, byte* op, int* inputs, int inputCount, sennet_node_attribute* attributes,
            int attributeCount, int* outputs, int outputCount, sennet_error* error);

        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_builder_output(
            BuilderHandle builder, int value, byte* name, sennet_error* error);

        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_builder_begin_subgraph(BuilderHandle builder, sennet_error* error);

        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_builder_end_subgraph(
            BuilderHandle builder, out int subgraph, sennet_error* error);

        [DllImport(Importer, CallingConvention = Cdecl)]
        internal static extern ErrorCode sennet_builder_build(
            BuilderHandle builder, sennet_import_options* options, out IntPtr model, sennet_error* error);
    }
}
#endif
