// Prints one function or variable in a time that does not grow with its module. One slot tracker serves the
// whole job, which also keeps the numbers steady from step to step.
#include "server/worker/ext/internal.hpp"
#include "server/worker/trace/trace_state.hpp"
#include "server/worker/trace/tracing.hpp"

#include <llvm/ADT/DenseSet.h>
#include <llvm/CodeGen/MachineConstantPool.h>
#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineJumpTableInfo.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ModuleSlotTracker.h>
#include <llvm/IR/TypeFinder.h>

using namespace llvm;

namespace {

std::unique_ptr<ModuleSlotTracker> slots;
DenseSet<const GlobalValue *> numberedGlobals;
DenseMap<uintptr_t, unsigned> typeNumbers;
std::string text;

// Stand-ins that belong to the context of the numbered module, and not to that module.
struct {
    Module *emptyModule;
    Function *blank;
    CallInst *exhibit;
} props;

void makeProps(LLVMContext &context) {
    const auto newFunction = [&context] {
        return Function::Create(FunctionType::get(Type::getVoidTy(context), false),
                                GlobalValue::ExternalLinkage);
    };
    Function *caller = newFunction();
    props = {new Module("", context), newFunction(),
             CallInst::Create(caller, "", BasicBlock::Create(context, "", caller))};
}

// The tracker numbers what is newer than itself only when it meets that in a function's body, so it is shown
// a call that has it. That also makes it forget the local numbers of the last function.
void giveNumbers(AttributeSet attributes, MDNode *node) {
    CallInst &call = *props.exhibit;
    call.setAttributes(AttributeList::get(call.getContext(), attributes, {}, {}));
    call.setMetadata(LLVMContext::MD_annotation, node);
    slots->incorporateFunction(*props.blank); // it skips a function that it believes it knows
    slots->incorporateFunction(*call.getFunction());
    slots->getLocalSlot(call.getParent());
    call.setMetadata(LLVMContext::MD_annotation, nullptr);
}

void numberWhatIsNewIn(const GlobalValue &global) {
    if (const auto *function = dyn_cast<Function>(&global)) {
        giveNumbers(function->getAttributes().getFnAttrs(), nullptr);
    } else if (const auto *variable = dyn_cast<GlobalVariable>(&global)) {
        SmallVector<std::pair<unsigned, MDNode *>> attachments;
        variable->getAllMetadata(attachments);
        for (const auto &attachment : attachments)
            giveNumbers({}, attachment.second);
        if (variable->hasAttributes())
            giveNumbers(variable->getAttributes(), nullptr);
    }
}

// LLVM's printer starts by walking all of its subject's module, for a list of comdats that it then does not
// print. So for that long the subject names an empty module as its own. Neither module's lists are touched.
void printApart(raw_ostream &stream, GlobalValue &global) {
    struct Access : GlobalValue {
        static constexpr auto parent() {
            return &Access::Parent;
        }
    };
    Module *const empty = props.emptyModule;
    Module *const home = global.getParent();
    if (empty->getDataLayoutStr() != home->getDataLayoutStr())
        empty->setDataLayout(home->getDataLayout());
    global.*Access::parent() = empty;
    static_cast<const Value &>(global).print(stream, *slots);
    global.*Access::parent() = home;
}

// Apart from its module, a type such as %0 is printed as its address.
void numberUnnamedTypes() {
    constexpr StringLiteral opening("%\"type 0x");
    if (!StringRef(text).contains(opening))
        return;
    std::string numbered;
    for (StringRef rest = text; !rest.empty();) {
        const auto [plain, type] = rest.split(opening);
        numbered += plain;
        rest = type;
        if (uintptr_t address = 0; !rest.consumeInteger(16, address) && rest.consume_front("\""))
            numbered +=
                "%" + std::to_string(typeNumbers.try_emplace(address, typeNumbers.size()).first->second);
    }
    text = std::move(numbered);
}

void printMachineFunction(raw_ostream &stream, const MachineFunction &function) {
    slots->incorporateFunction(function.getFunction());
    stream << "# Machine code for function " << function.getName() << "\n";
    function.getFrameInfo().print(function, stream);
    if (const MachineJumpTableInfo *tables = function.getJumpTableInfo())
        tables->print(stream);
    function.getConstantPool()->print(stream);
    for (const MachineBasicBlock &block : function) {
        stream << '\n';
        block.print(stream, *slots, nullptr, /*IsStandalone=*/false);
    }
}

template <typename Print> ExtBytes printToText(Print print) {
    text.clear();
    raw_string_ostream stream(text);
    stream.SetBufferSize(1 << 14);
    print(stream);
    stream.flush();
    numberUnnamedTypes();
    return {text.data(), text.size()};
}

} // namespace

void ext::traceMachineCode(const MachineModuleInfo &info) {
    tracedMachineCode = &info;
}

void ext_trace_number_module(LLVMModuleRef reference) {
    const Module &module = *unwrap(reference);
    const auto lacksNumber = [](const GlobalValue &global) {
        return !global.hasName() && !numberedGlobals.contains(&global);
    };
    if (!slots || slots->getModule() != &module) {
        makeProps(module.getContext());
        typeNumbers.clear();
    } else if (none_of(module.global_values(), lacksNumber)) {
        return;
    }
    ext::numberings++;
    slots = std::make_unique<ModuleSlotTracker>(&module, /*ShouldInitializeAllMetadata=*/false);
    giveNumbers({}, nullptr); // the tracker reads the module on first use
    numberedGlobals.clear();
    for (const GlobalValue &global : module.global_values())
        if (!global.hasName())
            numberedGlobals.insert(&global);
    TypeFinder types;
    types.run(module, /*onlyNamed=*/false);
    for (const StructType *type : types)
        if (!type->isLiteral() && !type->hasName())
            typeNumbers.try_emplace(reinterpret_cast<uintptr_t>(type), typeNumbers.size());
}

ExtBytes ext_trace_print_global(LLVMValueRef reference) {
    GlobalValue &global = *unwrap<GlobalValue>(reference);
    numberWhatIsNewIn(global);
    return printToText([&](raw_ostream &stream) {
        if (const MachineFunction *machine = ext::machineCodeOf(global))
            printMachineFunction(stream, *machine);
        else
            printApart(stream, global);
        if (isa<GlobalVariable>(global) || (isa<Function>(global) && !global.isDeclaration()))
            stream << '\n';
    });
}

ExtBytes ext_trace_print_function(LLVMValueRef function) {
    LLVMModuleRef module = LLVMGetGlobalParent(function);
    if (slots)
        ext_trace_print_global(function);
    if (!slots || StringRef(text).contains("<badref>")) {
        ext_trace_number_module(module);
        ext_trace_print_global(function);
    }
    return {text.data(), text.size()};
}

ExtBytes ext_trace_print_heading(LLVMModuleRef reference) {
    Module &module = *unwrap(reference);
    return printToText([&](raw_ostream &stream) {
        stream << "target datalayout = \"" << module.getDataLayoutStr() << "\"\n";
        stream << "target triple = \"" << LLVMGetTarget(reference) << "\"\n";
        for (StringRef line, rest = module.getModuleInlineAsm(); !rest.empty();) {
            std::tie(line, rest) = rest.split('\n');
            printEscapedString(line, stream << "module asm \"");
            stream << "\"\n";
        }
        for (NamedMDNode &list : module.named_metadata()) {
            stream << '!' << list.getName() << " = !{";
            ListSeparator comma;
            for (MDNode *node : list.operands()) {
                giveNumbers({}, node);
                node->printAsOperand(stream << comma, *slots);
            }
            stream << "}\n";
        }
    });
}
