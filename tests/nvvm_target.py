"""Compiles kernels with numba-cuda-mlir, and runs its LLVM code on the CPU.

That compiler gives some Python constructs another meaning than Numba does, which valid PTX alone would not reveal.
"""

import ctypes
import re
from weakref import WeakKeyDictionary

import llvmlite.binding as llvm
import numpy as np
import torch
from numba_cuda_mlir.compiler import _compile_and_optimize
from numba_cuda_mlir.mlir_optimization import get_llvmir
from numba_cuda_mlir.numba_cuda.typing.typeof import typeof
from torch.utils._pytree import tree_leaves

from lgrl.envs.navigation.cuda.kernels import compile_kernel, map_leaves

REPLACEMENTS = {
    r"^(target |@llvm.used|!nvvm|declare \w+ @__nv_(powi|isnand)).*|ptx_kernel ": "",
    r"call i32 asm \"mov.u32 \$0, %tid.x;.*": "load i32, ptr @thread",  # one block holds all threads
    r"call i32 asm \"mov.u32 .*": "add i32 0, 0",
    r"call i32 @__nv_isnand": "call i32 @is_nan",
    r"@__nv_powi": "@llvm.powi.f64.i32",
    r"@__nv_": "@",  # the C library has the other functions of libdevice
}
LAUNCHER = """
@thread = global i32 0
declare double @llvm.powi.f64.i32(double, i32)
define i32 @is_nan(double %value) {{
  %is_nan = fcmp uno double %value, %value
  %result = zext i1 %is_nan to i32
  ret i32 %result
}}
define void @launch(i32 %count, ptr %parameters) {{
entry:
  {loads}
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %loop]
  store i32 %index, ptr @thread
  call void {name}({arguments})
  %next = add i32 %index, 1
  %continues = icmp ult i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}}
"""


def _build_engine(code):
    assert not re.search(r"= (trunc|fpto[su]i) .* to i1$", code, re.MULTILINE), "a number is used as a truth value"
    name, parameters = re.search(r"define ptx_kernel void (@\S+?)\((.*?)\)", code).groups()
    types = [parameter.split()[0] for parameter in parameters.split(", ")]
    for pattern, replacement in REPLACEMENTS.items():
        code = re.sub(pattern, replacement, code, flags=re.MULTILINE)
    load = "%address{0} = getelementptr i64, ptr %parameters, i64 {0}\n%value{0} = load {1}, ptr %address{0}\n"
    loads = "".join(load.format(*pair) for pair in enumerate(types))
    arguments = ", ".join(f"{type_name} %value{index}" for index, type_name in enumerate(types))
    module = llvm.parse_assembly(code + LAUNCHER.format(loads=loads, name=name, arguments=arguments))
    engine = llvm.create_mcjit_compiler(module, llvm.Target.from_default_triple().create_target_machine(opt=0))
    engine.finalize_object()
    return engine


def _pack_parameter(value):
    """A scalar takes eight bytes. An array is two addresses, an offset, its shape, and its strides in elements."""
    if torch.is_tensor(value):
        value = np.array([value.data_ptr(), value.data_ptr(), 0, *value.shape, *value.stride()])
    return np.asarray(value).tobytes().ljust(8, b"\0")


class NvvmTarget:
    def __init__(self):
        self.ptx_by_kernel, self._engines, self._launchers = {}, {}, WeakKeyDictionary()

    def _compile_kernel(self, kernel):
        arrays = map_leaves(lambda leaf: leaf.numpy() if torch.is_tensor(leaf) else leaf, kernel.arguments)
        signature = tuple(map(typeof, (1, kernel.threads_per_env, arrays)))
        source = compile_kernel(kernel.function, "cuda", kernel.fastmath).py_func
        options = {"cc": (7, 5), "fastmath": kernel.fastmath, "_compile_output": "ptx", "lto": False}
        result = _compile_and_optimize(source, signature, options)  # `compile_ptx` would discard the LLVM code
        return result.ptx, _build_engine(get_llvmir(result))

    def launch_threads(self, kernel, env_count):
        if (name := kernel.function.__name__) not in self._engines:
            self.ptx_by_kernel[name], self._engines[name] = self._compile_kernel(kernel)
        if kernel not in self._launchers:
            address = self._engines[name].get_function_address("launch")
            parameters = b"".join(map(_pack_parameter, tree_leaves((kernel.threads_per_env, kernel.arguments))))
            self._launchers[kernel] = ctypes.CFUNCTYPE(None, ctypes.c_int32, ctypes.c_char_p)(address), parameters
        launcher, parameters = self._launchers[kernel]
        launcher(env_count * kernel.threads_per_env, _pack_parameter(env_count) + parameters)
