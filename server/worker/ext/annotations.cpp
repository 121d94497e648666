// LLVM-C can add to named metadata, but cannot take from it.
#include "server/worker/ext/internal.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Metadata.h>

using namespace llvm;

void ext_function_set_annotation(LLVMValueRef function, const char *key, uint32_t value) {
    Function *subject = unwrap<Function>(function);
    LLVMContext &context = subject->getContext();
    NamedMDNode *list = subject->getParent()->getOrInsertNamedMetadata("nvvm.annotations");
    Metadata *self = ValueAsMetadata::get(subject), *name = MDString::get(context, key);
    SmallVector<MDNode *> nodes;
    for (MDNode *node : list->operands()) {
        SmallVector<Metadata *> items(node->op_begin(), node->op_end());
        const size_t before = items.size();
        for (size_t i = 1; i + 1 < items.size() && items[0] == self;)
            if (items[i] == name)
                items.erase(&items[i], &items[i + 1] + 1);
            else
                i += 2;
        if (items.size() == before)
            nodes.push_back(node);
        else if (items.size() > 1)
            nodes.push_back(MDNode::get(context, items));
    }
    Metadata *number = ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(context), value));
    if (value)
        nodes.push_back(MDNode::get(context, {self, name, number}));
    list->clearOperands();
    for (MDNode *node : nodes)
        list->addOperand(node);
}
