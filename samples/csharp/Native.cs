// The part of sennet.h that Sennet.cs uses, field by field.
using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Sennet
{
    static class Native
    {
        // "__Internal" on platforms that link plug-ins statically.
        const string Library = "sennet_runtime";
        const CallingConvention C = CallingConvention.Cdecl;

        public const int Float32 = 1;
        /// <summary>Of a sennet_error: a 4-byte code, then the message. Passed as bytes, it is not marshalled.</summary>
        public const int ErrorSize = 512;

        [StructLayout(LayoutKind.Sequential)]
        public struct Shape
        {
            public int rank;
            public long size0, size1, size2, size3, size4, size5, size6, size7;

            public static Shape Of(long[] sizes)
            {
                var all = new long[8];
                sizes.CopyTo(all, 0);
                return new Shape
                {
                    rank = sizes.Length,
                    size0 = all[0], size1 = all[1], size2 = all[2], size3 = all[3],
                    size4 = all[4], size5 = all[5], size6 = all[6], size7 = all[7],
                };
            }
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Tensor
        {
            public IntPtr data;
            public int type;
            public Shape shape;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Progress
        {
            public int done;
            public float fraction;
        }

        public static byte[] Utf8(string text) => Encoding.UTF8.GetBytes(text + "\0");

        public static void Check(int code, byte[] error)
        {
            if (code == 0) return;
            throw new SennetException(Encoding.UTF8.GetString(error, 4, Array.IndexOf(error, (byte)0, 4) - 4));
        }

        [DllImport(Library, CallingConvention = C)]
        public static extern long sennet_shape_count(ref Shape shape);
        [DllImport(Library, CallingConvention = C)]
        public static extern int sennet_model_copy(
            byte[] asset, UIntPtr size, IntPtr options, out IntPtr model, [Out] byte[] error);
        [DllImport(Library, CallingConvention = C)]
        public static extern void sennet_model_destroy(IntPtr model);
        [DllImport(Library, CallingConvention = C)]
        public static extern int sennet_model_input_count(Model model);
        [DllImport(Library, CallingConvention = C)]
        public static extern int sennet_model_find_input(Model model, byte[] name);
        [DllImport(Library, CallingConvention = C)]
        public static extern int sennet_model_find_output(Model model, byte[] name);
        [DllImport(Library, CallingConvention = C)]
        public static extern int sennet_worker_create(
            Model model, IntPtr options, out IntPtr worker, [Out] byte[] error);
        [DllImport(Library, CallingConvention = C)]
        public static extern void sennet_worker_destroy(IntPtr worker);
        [DllImport(Library, CallingConvention = C)]
        public static extern int sennet_worker_set_input(
            Worker worker, int index, ref Tensor tensor, [Out] byte[] error);
        [DllImport(Library, CallingConvention = C)]
        public static extern int sennet_worker_run(Worker worker, [Out] byte[] error);
        [DllImport(Library, CallingConvention = C)]
        public static extern int sennet_worker_start(Worker worker, [Out] byte[] error);
        [DllImport(Library, CallingConvention = C)]
        public static extern int sennet_worker_step(
            Worker worker, long nanoseconds, out Progress progress, [Out] byte[] error);
        [DllImport(Library, CallingConvention = C)]
        public static extern int sennet_worker_running(Worker worker);
        [DllImport(Library, CallingConvention = C)]
        public static extern int sennet_worker_output(Worker worker, int index, out Tensor tensor);
    }
}
