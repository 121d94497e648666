// lld opens its input and output by path, and a job has no files. So the worker is linked with --wrap for the
// two functions of LLVM through which it does that, and the inputs' numbers and one fixed name stand
// for memory.
#include "server/worker/ext/internal.hpp"

#ifdef IRMILL_HAS_LLD

#include <lld/Common/Driver.h>
#include <llvm/Support/FileOutputBuffer.h>
#include <llvm/Support/MemoryBuffer.h>

using namespace llvm;

#if LLD_DECLARES_DRIVERS_ON_DEMAND
LLD_HAS_DRIVER(elf)
#endif

#if !FILE_READER_TAKES_ALIGNMENT
#define GET_FILE "_ZN4llvm12MemoryBuffer7getFileERKNS_5TwineEbbb"
#define GET_FILE_PARAMETERS const Twine &path, bool isText, bool needsNul, bool isVolatile
#define GET_FILE_ARGUMENTS path, isText, needsNul, isVolatile
#else
#define GET_FILE "_ZN4llvm12MemoryBuffer7getFileERKNS_5TwineEbbbSt8optionalINS_5AlignEE"
#define GET_FILE_PARAMETERS                                                                                  \
    const Twine &path, bool isText, bool needsNul, bool isVolatile, std::optional<Align> alignment
#define GET_FILE_ARGUMENTS path, isText, needsNul, isVolatile, alignment
#endif
#define CREATE_OUTPUT "_ZN4llvm16FileOutputBuffer6createENS_9StringRefEmj"

using InputFile = ErrorOr<std::unique_ptr<MemoryBuffer>>;
using OutputFile = Expected<std::unique_ptr<FileOutputBuffer>>;
InputFile realGetFile(GET_FILE_PARAMETERS) __asm__("__real_" GET_FILE);
InputFile wrappedGetFile(GET_FILE_PARAMETERS) __asm__("__wrap_" GET_FILE);
OutputFile realCreateOutput(StringRef path, size_t size, unsigned flags) __asm__("__real_" CREATE_OUTPUT);
OutputFile wrappedCreateOutput(StringRef path, size_t size, unsigned flags) __asm__("__wrap_" CREATE_OUTPUT);

namespace {

constexpr const char *outputName = "module.so";
StringMap<ExtBytes> inputs;
ExtBytes *output;

class MemoryOutput final : public FileOutputBuffer {
  public:
    explicit MemoryOutput(size_t length)
        : FileOutputBuffer(outputName), bytes(new uint8_t[length]()), size(length) {}
    uint8_t *getBufferStart() const override {
        return bytes.get();
    }
    uint8_t *getBufferEnd() const override {
        return bytes.get() + size;
    }
    size_t getBufferSize() const override {
        return size;
    }
    Error commit() override {
        *output = {reinterpret_cast<const char *>(bytes.release()), size};
        return Error::success();
    }

  private:
    std::unique_ptr<uint8_t[]> bytes;
    size_t size;
};

} // namespace

InputFile wrappedGetFile(GET_FILE_PARAMETERS) {
    const auto input = output ? inputs.find(path.str()) : inputs.end();
    if (input == inputs.end())
        return realGetFile(GET_FILE_ARGUMENTS);
    return MemoryBuffer::getMemBufferCopy(StringRef(input->second.bytes, input->second.size), path);
}

OutputFile wrappedCreateOutput(StringRef path, size_t size, unsigned flags) {
    if (!output || path != outputName)
        return realCreateOutput(path, size, flags);
    return std::make_unique<MemoryOutput>(size);
}

const bool ext_has_lld = true;

const char *ext_link_objects(const ExtBytes *objects, size_t count, ExtLinkKind kind, ExtBytes *linked) {
    std::vector<const char *> arguments = {"ld.lld", "--threads=1", "-o", outputName};
    if (kind == EXT_LINK_SHARED)
        arguments.insert(arguments.end(), {"-shared", "--no-undefined"});
    else
        arguments.push_back("-r");
    for (size_t i = 0; i < count; i++) {
        arguments.push_back(ext::keep(count == 1 ? "module.o" : "part-" + std::to_string(i) + ".o"));
        inputs[arguments.back()] = objects[i];
    }
    output = linked;
    std::string messages;
    raw_string_ostream stream(messages);
    const bool succeeded =
        lld::elf::link(arguments, stream, stream, /*exitEarly=*/false, /*disableOutput=*/false);
    output = nullptr;
    return succeeded ? nullptr : ext::keep(stream.str());
}

#else

const bool ext_has_lld = false;

const char *ext_link_objects(const ExtBytes *, size_t, ExtLinkKind, ExtBytes *) {
    return "this worker was built without lld";
}

#endif
