// What llc's two pass managers have in common.
#pragma once

#include "server/worker/drivers/common.hpp"

#include <llvm/ADT/SmallString.h>
#include <llvm/CodeGen/MIRParser/MIRParser.h>

struct ExtCodegen {
    explicit ExtCodegen(const ExtCodegenOrder &order)
        : machine(static_cast<ext::CodegenMachine &>(*ext::unwrapMachine(order.machine))),
          splitDwarfName(order.flags->split_dwarf_output) {}
    virtual ~ExtCodegen() = default;

    virtual bool read(llvm::Module &module, llvm::MIRParser &mir) = 0;
    virtual void run(llvm::Module &module) = 0;
    virtual const char *text() {
        return "";
    }

    llvm::raw_pwrite_stream *splitDwarfStream() {
        return splitDwarfName ? &splitDwarfWriter : nullptr;
    }

    ext::CodegenMachine &machine;
    const char *splitDwarfName;
    llvm::SmallString<0> buffer, splitDwarf;
    llvm::raw_svector_ostream stream{buffer}, splitDwarfWriter{splitDwarf};
};

namespace ext {

// As ext_codegen_create, for the new pass manager.
ExtCodegen *createMachinePipeline(const ExtCodegenOrder &order, llvm::CodeGenFileType type,
                                  const char **fault);

} // namespace ext
