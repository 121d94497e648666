#include "server/worker/ext/internal.hpp"

#include <llvm/CodeGen/MIRParser/MIRParser.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/SourceMgr.h>

#include <optional>

using namespace llvm;

namespace {

// Owns the strings that an ExtDiagnostic points to.
struct Parts {
    std::string message, file, function, pass, remarkName;
    std::vector<const char *> arguments; // borrowed from the remark
    const char *remarkKind = nullptr;
    unsigned line = 0, column = 0;

    void locate(const DiagnosticInfoWithLocationBase &info) {
        function = info.getFunction().getName().str();
        if (!info.isLocationAvailable())
            return;
        StringRef path;
        info.getLocation(path, line, column);
        file = path.str();
    }

    void quote(const SMDiagnostic &source) {
        message = source.getMessage().str();
        if (source.getLineNo() <= 0)
            return;
        file = source.getFilename().str();
        line = source.getLineNo();
        column = source.getColumnNo() + 1;
    }
};

Parts partsOfRemark(const DiagnosticInfoOptimizationBase &remark) {
    Parts parts;
    parts.locate(remark);
    parts.message = remark.getMsg();
    if (const auto hotness = remark.getHotness())
        parts.message += " (hotness: " + std::to_string(*hotness) + ")";
    parts.pass = remark.getPassName().str();
    parts.remarkName = remark.getRemarkName().str();
    for (const auto &argument : remark.getArgs())
        parts.arguments.insert(parts.arguments.end(), {argument.Key.c_str(), argument.Val.c_str()});
    parts.arguments.push_back(nullptr);
    if (remark.getSeverity() == DS_Remark)
        parts.remarkKind = remark.isPassed() ? "passed" : remark.isMissed() ? "missed" : "analysis";
    return parts;
}

Parts partsOf(const DiagnosticInfo &info) {
    Parts parts;
    if (const auto *unsupported = dyn_cast<DiagnosticInfoUnsupported>(&info)) {
        parts.locate(*unsupported);
        parts.message = unsupported->getMessage().str();
    } else if (const auto *assembler = dyn_cast<DiagnosticInfoSrcMgr>(&info)) {
        parts.quote(assembler->getSMDiag());
        if (parts.line) // no file holds that text
            parts.message += "\n" + assembler->getSMDiag().getLineContents().str();
    } else if (const auto *parser = dyn_cast<DiagnosticInfoMIRParser>(&info)) {
        parts.quote(parser->getDiagnostic());
    } else {
        std::string text;
        raw_string_ostream stream(text);
        DiagnosticPrinterRawOStream printer(stream);
        info.print(printer);
        StringRef message = stream.str();
        message.consume_front("<unknown>:0:0: ");
        parts.message = message.rtrim().str();
    }
    return parts;
}

std::string printedForm(const DiagnosticInfo &info) {
    if (const auto *assembler = dyn_cast<DiagnosticInfoSrcMgr>(&info)) {
        const auto cookie = assembler->isInlineAsmDiag() ? assembler->getLocCookie() : 0;
        return ext::printed(assembler->getSMDiag()) +
               (cookie ? "note: !srcloc = " + std::to_string(cookie) + "\n" : "");
    }
    std::string text;
    raw_string_ostream stream(text);
    DiagnosticPrinterRawOStream printer(stream);
    stream << LLVMContext::getDiagnosticMessagePrefix(info.getSeverity()) << ": ";
    info.print(printer);
    return stream.str() + "\n";
}

LLVMDiagnosticSeverity severityOf(const DiagnosticInfo &info) {
    return LLVMGetDiagInfoSeverity(
        reinterpret_cast<LLVMDiagnosticInfoRef>(const_cast<DiagnosticInfo *>(&info)));
}

const char *orNull(const std::string &text) {
    return text.empty() ? nullptr : text.c_str();
}

struct Handler final : DiagnosticHandler {
    ExtDiagnosticHandler *report = nullptr;
    std::optional<Regex> remarks;
    StringRef watchedPass;
    ExtRemarkWatcher *watcher = nullptr;
    // While any remark is enabled, every pass builds all of its own. So the watched pass turns that on only
    // when it asks for its remarks, and the next remark of another turns it off.
    mutable bool watching = false;

    bool selects(StringRef pass) const {
        return remarks && remarks->match(pass);
    }
    bool isAnalysisRemarkEnabled(StringRef pass) const override {
        const bool isWatched = watcher && pass == watchedPass;
        watching |= isWatched;
        return isWatched || selectsAnalysis(pass);
    }
    bool selectsAnalysis(StringRef pass) const {
        // size-info counts every instruction after every pass, so only LLVM's own option turns it on.
        return (pass != "size-info" && selects(pass)) || DiagnosticHandler::isAnalysisRemarkEnabled(pass);
    }
    bool isMissedOptRemarkEnabled(StringRef pass) const override {
        return selects(pass) || DiagnosticHandler::isMissedOptRemarkEnabled(pass);
    }
    bool isPassedOptRemarkEnabled(StringRef pass) const override {
        return selects(pass) || DiagnosticHandler::isPassedOptRemarkEnabled(pass);
    }
    bool isAnyRemarkEnabled() const override {
        return watching || remarks || DiagnosticHandler::isAnyRemarkEnabled();
    }

    bool handleDiagnostics(const DiagnosticInfo &info) override {
        const auto *remark = dyn_cast<DiagnosticInfoOptimizationBase>(&info);
        watching = remark && watcher && remark->getPassName() == watchedPass;
        if (watching) {
            for (const auto &argument : remark->getArgs())
                watcher(remark->getFunction().getName().str().c_str(), argument.Key.c_str(),
                        argument.Val.c_str());
            if (!selectsAnalysis(watchedPass))
                return true;
        }
        if (remark && (!remark->isEnabled() || (remark->isVerbose() && !remark->getHotness())))
            return true;
        const Parts parts = remark ? partsOfRemark(*remark) : partsOf(info);
        const std::string printed = printedForm(info);
        const ExtDiagnostic diagnostic = {severityOf(info),
                                          parts.message.c_str(),
                                          orNull(parts.file),
                                          orNull(parts.function),
                                          orNull(parts.pass),
                                          parts.remarkKind,
                                          parts.line,
                                          parts.column,
                                          printed.c_str(),
                                          orNull(parts.remarkName),
                                          parts.arguments.data()};
        report(&diagnostic);
        return true;
    }
};

} // namespace

std::string ext::printed(const SMDiagnostic &diagnostic) {
    std::string text;
    raw_string_ostream stream(text);
    diagnostic.print(nullptr, stream, false);
    return stream.str();
}

const char *ext_context_configure(LLVMContextRef reference, ExtContextOptions options, const char *remarks,
                                  ExtDiagnosticHandler *report) {
    auto handler = std::make_unique<Handler>();
    handler->report = report;
    std::string fault;
    if (remarks && !handler->remarks.emplace(remarks).isValid(fault))
        return ext::keep(fault);

    LLVMContext &context = *unwrap(reference);
    context.setDiagnosticHandler(std::move(handler));
    context.setDiscardValueNames(options.discards_value_names);
    if (options.uniques_debug_types)
        context.enableDebugTypeODRUniquing();
    return nullptr;
}

void ext_context_watch_remarks(LLVMContextRef context, const char *pass, ExtRemarkWatcher *watcher) {
    auto *handler =
        static_cast<Handler *>(const_cast<DiagnosticHandler *>(unwrap(context)->getDiagHandlerPtr()));
    handler->watchedPass = pass;
    handler->watcher = watcher;
}
