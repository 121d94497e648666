// Passes that give wrong code, in ways that make the guilty one hard to find.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/Passes/PassBuilder.h>
#if __has_include(<llvm/Plugins/PassPlugin.h>)
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

using namespace llvm;

namespace {

void replaceCasts(Function &function, Instruction::CastOps from, Instruction::CastOps to) {
    for (Instruction &cast : make_early_inc_range(instructions(function)))
        if (cast.getOpcode() == from) {
            cast.replaceAllUsesWith(IRBuilder<>(&cast).CreateCast(to, cast.getOperand(0), cast.getType()));
            cast.eraseFromParent();
        }
}

void dropSigns(Function &function) {
    replaceCasts(function, Instruction::SExt, Instruction::ZExt);
}

void addSigns(Function &function) {
    replaceCasts(function, Instruction::ZExt, Instruction::SExt);
}

void dropSignsThirdTime(Function &function) {
    static int runs;
    if (++runs == 3)
        dropSigns(function);
}

void dropSignsBesideTbaa(Function &function) {
    if (any_of(instructions(function),
               [](Instruction &each) { return each.hasMetadata(LLVMContext::MD_tbaa); }))
        dropSigns(function);
}

// No interpreter can run the function until removeAssembly.
void addAssembly(Function &function) {
    IRBuilder<> builder(&function.front().front());
    builder.CreateCall(InlineAsm::get(FunctionType::get(builder.getVoidTy(), false), "cpuid", "", true));
}

void removeAssembly(Function &function) {
    function.front().front().eraseFromParent();
}

// None of these admits its change.
template <void (*change)(Function &)> struct Quiet : PassInfoMixin<Quiet<change>> {
    PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
        change(function);
        return PreservedAnalyses::all();
    }
};

struct DropSigns : PassInfoMixin<DropSigns> {
    PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
        dropSigns(function);
        return PreservedAnalyses::none();
    }
};

struct DropAllSigns : PassInfoMixin<DropAllSigns> {
    PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
        for (Function &function : module)
            dropSigns(function);
        return PreservedAnalyses::none();
    }
};

// Puts @f.after in the place of @f, so that a test can write down any transformation.
struct TakeTwins : PassInfoMixin<TakeTwins> {
    PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
        for (Function &function : make_early_inc_range(module))
            if (Function *twin = module.getFunction((function.getName() + ".after").str())) {
                twin->setLinkage(function.getLinkage());
                twin->takeName(&function);
                function.replaceAllUsesWith(twin);
                function.eraseFromParent();
            }
        return PreservedAnalyses::none();
    }
};

// Holds one lock for the whole of each function, and so also while a thread waits for another.
void lockFunction(Function &function) {
    Module &module = *function.getParent();
    IRBuilder<> builder(&function.front().front());
    auto *type = ArrayType::get(builder.getInt64Ty(), 8);
    auto *lock = cast<GlobalVariable>(module.getOrInsertGlobal("trace_lock", type));
    lock->setInitializer(Constant::getNullValue(type));
    const auto call = [&](const char *name) {
        builder.CreateCall(module.getOrInsertFunction(name, builder.getInt32Ty(), lock->getType()), lock);
    };
    call("pthread_mutex_lock");
    for (BasicBlock &block : function)
        if (isa<ReturnInst>(block.getTerminator())) {
            builder.SetInsertPoint(block.getTerminator());
            call("pthread_mutex_unlock");
        }
}

// Leaves a block that no thread reaches, as a structuriser might.
void skipFirstArm(Function &function) {
    for (BasicBlock &block : function)
        if (auto *branch = dyn_cast<BranchInst>(block.getTerminator()); branch && branch->isConditional()) {
            branch->setCondition(ConstantInt::getFalse(function.getContext()));
            return;
        }
}

struct Delegate : PassInfoMixin<Delegate> {
    PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
        FunctionPassManager passes;
        passes.addPass(DropSigns());
        return passes.run(function, analyses);
    }
};

template <typename Pass, typename Manager = FunctionPassManager>
void offer(PassBuilder &builder, const char *name) {
    builder.registerPipelineParsingCallback(
        [name](StringRef asked, Manager &passes, ArrayRef<PassBuilder::PipelineElement>) {
            if (asked == name)
                passes.addPass(Pass());
            return asked == name;
        });
}

void setUp(PassBuilder &builder) {
    offer<DropSigns>(builder, "drop-signs");
    offer<DropAllSigns, ModulePassManager>(builder, "drop-all-signs");
    offer<TakeTwins, ModulePassManager>(builder, "take-twins");
    offer<Quiet<lockFunction>>(builder, "lock-functions");
    offer<Quiet<skipFirstArm>>(builder, "skip-first-arm");
    offer<Delegate>(builder, "delegate");
    offer<Quiet<dropSignsThirdTime>>(builder, "third-time");
    offer<Quiet<dropSignsBesideTbaa>>(builder, "beside-tbaa");
    offer<Quiet<addSigns>>(builder, "add-signs");
    offer<Quiet<addAssembly>>(builder, "add-assembly");
    offer<Quiet<removeAssembly>>(builder, "remove-assembly");
}

#if LLVM_PLUGIN_API_VERSION >= 2
// Stands for a faulty pass of the code generator, which a bisection can skip.
bool beforeCodegen(Module &module, TargetMachine &, CodeGenFileType, raw_pwrite_stream &) {
    OptPassGate &gate = module.getContext().getOptPassGate();
    for (Function &function : module)
        if (!gate.isEnabled() ||
            gate.shouldRunPass("Drop signs", ("function (" + function.getName() + ")").str()))
            dropSigns(function);
    return false;
}
#endif

} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
    PassPluginLibraryInfo info{LLVM_PLUGIN_API_VERSION, "wrong-code", "1.0", setUp};
#if LLVM_PLUGIN_API_VERSION >= 2
    info.PreCodeGenCallback = beforeCodegen;
#endif
    return info;
}
