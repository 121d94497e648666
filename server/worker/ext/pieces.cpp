#include "server/worker/ext/pieces.h"

#include "server/worker/ext/internal.hpp"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/ValueHandle.h>

using namespace llvm;

// Outside a module its global is a declaration, and the rest waits here.
struct ExtPiece {
    GlobalValue *global;
    GlobalValue *standIn; // that which is declared, and which all uses name: another global for an alias
    GlobalValue::VisibilityTypes visibility;
    bool isDsoLocal, isDefinition;
    Comdat *comdat = nullptr;
    std::vector<BasicBlock *> blocks = {};
    std::array<WeakTrackingVH, 3> constants = {}; // the initialiser; or the personality, prefix and prologue
    SmallVector<std::pair<unsigned, MDNode *>, 2> attachments = {};
};

namespace {

std::vector<ExtPiece *> placedPieces;
DenseSet<const Metadata *> attachedVariables; // the debug info that some variable has

void insertGlobal(Module &module, GlobalValue *global) {
    if (auto *function = dyn_cast<Function>(global))
        module.getFunctionList().push_back(function);
#if MODULE_HIDES_ITS_LISTS
    else if (auto *variable = dyn_cast<GlobalVariable>(global))
        module.insertGlobalVariable(variable);
    else if (auto *alias = dyn_cast<GlobalAlias>(global))
        module.insertAlias(alias);
    else
        module.insertIFunc(cast<GlobalIFunc>(global));
#else
    else if (auto *variable = dyn_cast<GlobalVariable>(global))
        module.getGlobalList().push_back(variable);
    else if (auto *alias = dyn_cast<GlobalAlias>(global))
        module.getAliasList().push_back(alias);
    else
        module.getIFuncList().push_back(cast<GlobalIFunc>(global));
#endif
}

GlobalValue *declarationLike(const GlobalValue &alias) {
    GlobalValue *declared = nullptr;
    if (auto *type = dyn_cast<FunctionType>(alias.getValueType()))
        declared = Function::Create(type, GlobalValue::ExternalLinkage, alias.getAddressSpace());
    else
        declared = new GlobalVariable(alias.getValueType(), false, GlobalValue::ExternalLinkage, nullptr, "",
                                      alias.getThreadLocalMode(), alias.getAddressSpace());
    declared->setName(alias.getName());
    // Or LLVM would take it for different from its target.
    declared->setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
    return declared;
}

void setConstants(GlobalValue *global, const std::array<WeakTrackingVH, 3> &constants) {
    const auto constant = [&](size_t index) { return cast_or_null<Constant>(constants[index]); };
    if (auto *variable = dyn_cast<GlobalVariable>(global)) {
        variable->setInitializer(constant(0));
    } else if (auto *function = dyn_cast<Function>(global)) {
        function->setPersonalityFn(constant(0));
        function->setPrefixData(constant(1));
        function->setPrologueData(constant(2));
    }
}

void hollow(ExtPiece &piece) {
    if (piece.standIn != piece.global) {
        piece.global->replaceAllUsesWith(piece.standIn);
        return;
    }
    for (BasicBlock *block : piece.blocks)
        block->removeFromParent();
    setConstants(piece.global, {});
    cast<GlobalObject>(piece.global)->clearMetadata();
    cast<GlobalObject>(piece.global)->setComdat(nullptr);
}

void remember(ExtPiece &piece) {
    auto *object = cast<GlobalObject>(piece.global);
    piece.comdat = object->getComdat();
    object->getAllMetadata(piece.attachments);
    if (auto *variable = dyn_cast<GlobalVariable>(object)) {
        piece.constants[0] = variable->getInitializer();
        for (const auto &[kind, node] : piece.attachments)
            attachedVariables.insert(node);
        return;
    }
    auto *function = cast<Function>(object);
    for (BasicBlock &block : *function)
        piece.blocks.push_back(&block);
    piece.constants = {function->hasPersonalityFn() ? function->getPersonalityFn() : nullptr,
                       function->hasPrefixData() ? function->getPrefixData() : nullptr,
                       function->hasPrologueData() ? function->getPrologueData() : nullptr};
}

void place(ExtPiece *piece, GlobalValue *form, Module &module, GlobalValue::LinkageTypes linkage) {
    form->setLinkage(linkage);
    if (!form->hasLocalLinkage()) {
        form->setVisibility(piece->visibility);
        form->setDSOLocal(piece->isDsoLocal);
    }
    insertGlobal(module, form);
    placedPieces.push_back(piece);
}

// A function's own types would tie the lists to every edit of it. Those that it uses are described anyway.
bool belongsToFunction(const Metadata *entry) {
    const DIScope *scope = nullptr;
    if (const auto *import = dyn_cast<DIImportedEntity>(entry))
        scope = import->getScope();
    else if (const auto *type = dyn_cast<DIType>(entry))
        scope = type->getScope();
    while (scope && !isa<DILocalScope>(scope))
        scope = scope->getScope();
    return scope != nullptr;
}

template <typename Filter> MDTuple *filtered(const MDTuple *list, Filter stays) {
    SmallVector<Metadata *> staying;
    for (const MDOperand &entry : list ? list->operands() : MDNode::op_range(nullptr, nullptr))
        if (entry && stays(entry.get()))
            staying.push_back(entry);
    return staying.empty() ? nullptr : MDTuple::get(list->getContext(), staying);
}

struct UnitLists {
    MDTuple *variables, *enumerations, *types, *imports, *macros;
};

void chooseLists(Module &module, bool withLists) {
    static DenseMap<DICompileUnit *, UnitLists> whole;
    DenseSet<const Metadata *> defined;
    for (const GlobalVariable &variable : module.globals()) {
        SmallVector<MDNode *> described;
        variable.getMetadata(LLVMContext::MD_dbg, described);
        defined.insert(described.begin(), described.end());
    }
    const auto isShared = [](const Metadata *entry) { return !belongsToFunction(entry); };
    const NamedMDNode *units = module.getNamedMetadata("llvm.dbg.cu");
    for (unsigned i = 0; units && i < units->getNumOperands(); i++) {
        auto *unit = cast<DICompileUnit>(units->getOperand(i));
        const UnitLists own = {unit->getGlobalVariables().get(), unit->getEnumTypes().get(),
                               unit->getRetainedTypes().get(), unit->getImportedEntities().get(),
                               unit->getMacros().get()};
        const UnitLists lists = whole.try_emplace(unit, own).first->second;
        unit->replaceGlobalVariables(filtered(lists.variables, [&](const Metadata *entry) {
            return defined.contains(entry) || (withLists && !attachedVariables.contains(entry));
        }));
        unit->replaceEnumTypes(withLists ? filtered(lists.enumerations, isShared) : nullptr);
        unit->replaceRetainedTypes(withLists ? filtered(lists.types, isShared) : nullptr);
        unit->replaceImportedEntities(withLists ? filtered(lists.imports, isShared) : nullptr);
        unit->replaceMacros(withLists ? lists.macros : nullptr);
    }
}

} // namespace

// Bitcode lists all such names that its context knows, so the first use of one would change every part.
void ext_pieces_prepare(LLVMContextRef context) {
    for (const char *kind : {"srcloc", "amdgpu.no.fine.grained.memory", "amdgpu.no.remote.memory",
                             "amdgpu.ignore.denormal.mode"})
        unwrap(context)->getMDKindID(kind);
    unwrap(context)->getOrInsertSyncScopeID("one-as");
    for (const std::string scope : {"singlethread", "wavefront", "workgroup", "cluster", "agent"}) {
        unwrap(context)->getOrInsertSyncScopeID(scope);
        unwrap(context)->getOrInsertSyncScopeID(scope + "-one-as");
    }
}

ExtPiece *ext_piece_take(LLVMValueRef reference) {
    auto *global = unwrap<GlobalValue>(reference);
    auto *piece =
        new ExtPiece{global, global, global->getVisibility(), global->isDSOLocal(), !global->isDeclaration()};
    if (isa<GlobalAlias, GlobalIFunc>(global)) {
        piece->isDefinition = true;
        piece->standIn = declarationLike(*global);
    } else if (piece->isDefinition) {
        remember(*piece);
    }
    global->removeFromParent();
    if (piece->isDefinition)
        hollow(*piece);
    return piece;
}

void ext_piece_declare(ExtPiece *piece, LLVMModuleRef module) {
    place(piece, piece->standIn, *unwrap(module),
          piece->isDefinition ? GlobalValue::ExternalLinkage : piece->global->getLinkage());
}

void ext_piece_define(ExtPiece *piece, LLVMModuleRef module, LLVMLinkage linkage) {
    LLVMSetLinkage(wrap(piece->global), linkage);
    place(piece, piece->global, *unwrap(module), piece->global->getLinkage());
    if (piece->standIn != piece->global) {
        piece->standIn->replaceAllUsesWith(piece->global);
        return;
    }
    auto *object = cast<GlobalObject>(piece->global);
    for (BasicBlock *block : piece->blocks)
        block->insertInto(cast<Function>(object));
    setConstants(object, piece->constants);
    // The debug info of a copied string has the line of its first use, wherever that is.
    const bool isMereCopy = object->hasAvailableExternallyLinkage() || object->hasPrivateLinkage();
    for (const auto &[kind, node] : piece->attachments)
        if (kind != LLVMContext::MD_dbg || !isMereCopy || isa<Function>(object))
            object->addMetadata(kind, *node);
    object->setComdat(isMereCopy || object->hasLocalLinkage() ? nullptr : piece->comdat);
}

ExtBytes ext_pieces_write(LLVMModuleRef module, bool with_lists) {
    chooseLists(*unwrap(module), with_lists);
    auto *bytes = new SmallVector<char, 0>;
    {
        BitcodeWriter writer(*bytes);
        writer.writeModule(*unwrap(module));
        writer.writeStrtab();
    }
    for (ExtPiece *piece : std::exchange(placedPieces, {})) {
        GlobalValue *placed = piece->global->getParent() ? piece->global : piece->standIn;
        const bool isFilled =
            piece->standIn == piece->global ? !placed->isDeclaration() : placed == piece->global;
        placed->removeFromParent();
        if (isFilled)
            hollow(*piece);
    }
    return {bytes->data(), bytes->size()};
}
