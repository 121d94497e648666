// lld opens its input and output by path, and a job has no files. So the worker is linked with --wrap for the
// two functions of LLVM through which it does that, and two fixed names stand for memory.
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

constexpr const char *inputName = "module.o", *outputName = "module.so";
ExtBytes input, *output;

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
    if (!output || path.str() != inputName)
        return realGetFile(GET_FILE_ARGUMENTS);
    return MemoryBuffer::getMemBufferCopy(StringRef(input.bytes, input.size), inputName);
}

OutputFile wrappedCreateOutput(StringRef path, size_t size, unsigned flags) {
    if (!output || path != outputName)
        return realCreateOutput(path, size, flags);
    return std::make_unique<MemoryOutput>(size);
}

const bool ext_has_lld = true;

const char *ext_link_shared_object(ExtBytes object, ExtBytes *linked) {
    input = object;
    output = linked;
    std::string messages;
    raw_string_ostream stream(messages);
    const bool succeeded = lld::elf::link(
        {"ld.lld", "-shared", "--no-undefined", "--threads=1", inputName, "-o", outputName}, stream, stream,
        /*exitEarly=*/false, /*disableOutput=*/false);
    output = nullptr;
    return succeeded ? nullptr : ext::keep(stream.str());
}

#else

const bool ext_has_lld = false;

const char *ext_link_shared_object(ExtBytes, ExtBytes *) {
    return "this worker was built without lld";
}

#endif
