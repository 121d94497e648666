#include "server/worker/ext/internal.hpp"
#include "server/worker/ext/pieces.h"

#include <llvm/BinaryFormat/MsgPackDocument.h>
#include <llvm/Object/ELF.h>

using namespace llvm;

namespace {

StringRef metadataIn(StringRef bytes) {
    const auto file = expectedToOptional(object::ELF64LEFile::create(bytes));
    const auto sections = expectedToOptional(file ? file->sections() : object::ELF64LE::ShdrRange());
    if (!sections)
        return {};
    StringRef blob;
    for (const auto &section : *sections) {
        if (section.sh_type != ELF::SHT_NOTE)
            continue;
        Error error = Error::success();
        for (const auto &note : file->notes(section, error)) {
            if (note.getType() != ELF::NT_AMDGPU_METADATA)
                continue;
#if !ELF_NOTES_TAKE_ALIGNMENT
            blob = note.getDescAsStringRef();
#else
            blob = note.getDescAsStringRef(section.sh_addralign);
#endif
        }
        consumeError(std::move(error));
    }
    return blob;
}

bool readFromObject(StringRef bytes, msgpack::Document &document) {
    const StringRef blob = metadataIn(bytes);
    return !blob.empty() && document.readFromBlob(blob, /*Multi=*/false);
}

bool readFromAssembly(StringRef text, msgpack::Document &document) {
    const StringRef yaml = text.rsplit("\t.amdgpu_metadata\n").second.rsplit("\t.end_amdgpu_metadata").first;
    return !yaml.empty() && document.fromYAML(yaml);
}

} // namespace

void ext_amdgpu_each_fact(ExtBytes output, bool is_object, ExtKernelFactVisitor *visit, void *user) {
    const StringRef bytes(output.bytes, output.size);
    msgpack::Document document;
    if (!(is_object ? readFromObject(bytes, document) : readFromAssembly(bytes, document)) ||
        !document.getRoot().isMap())
        return;
    for (msgpack::DocNode &kernel :
         document.getRoot().getMap()["amdhsa.kernels"].getArray(/*Convert=*/true)) {
        msgpack::MapDocNode &facts = kernel.getMap(/*Convert=*/true);
        const auto name = facts.find(".name");
        if (name == facts.end() || !name->second.isString())
            continue;
        for (const auto &[key, value] : facts) {
            const msgpack::Type kind = value.getKind();
            if (key.isString() && (kind == msgpack::Type::UInt || kind == msgpack::Type::Boolean))
                visit(user, name->second.getString().str().c_str(), key.getString().str().c_str(),
                      kind == msgpack::Type::UInt ? value.getUInt() : value.getBool());
        }
    }
}

ExtBytes ext_amdgpu_merge_metadata(const ExtBytes *objects, size_t count) {
    // Lists of kernels are joined. Of all else the last counts, where the parts with kernels come.
    const auto merge = [](msgpack::DocNode *known, msgpack::DocNode added, msgpack::DocNode key) {
        if (known->isArray() && added.isArray())
            return key.isString() && key.getString() == "amdhsa.kernels"
                       ? static_cast<int>(known->getArray().size())
                       : 0;
        if (!known->isMap())
            *known = added;
        return 0;
    };
    msgpack::Document document;
    for (const ExtBytes &object : ArrayRef<ExtBytes>(objects, count))
        if (const StringRef blob = metadataIn({object.bytes, object.size}); !blob.empty())
            document.readFromBlob(blob, /*Multi=*/false, merge);
    std::string merged;
    if (document.getRoot().isMap())
        document.writeToBlob(merged);
    return {ext::keep(merged), merged.size()};
}
