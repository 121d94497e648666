"""Compiles LLVM IR on an irmill server.

    ptx = irmill.compile(ir, passes="default<O3>", cpu="sm_90", emit="ptx").text

The functions of this module use the server and token that the environment names. A Client can name others.
"""
from .client import Client, Variant
from .errors import CompileError, CompilerCrash, Error, JobFailed, NoAnswer, Refused
from .results import Check, Diagnostic, Kernel, Result

__all__ = ["Check", "Client", "CompileError", "CompilerCrash", "Diagnostic", "Error", "JobFailed", "Kernel", "NoAnswer",
           "Refused", "Result", "Variant", "batch", "check", "compile", "run"]

_default = Client()
compile, batch, check, run = _default.compile, _default.batch, _default.check, _default.run
