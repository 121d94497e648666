#include "server/worker/ext/arithmetic.h"

#include "server/worker/ext/internal.hpp"

#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/APSInt.h>
#include <llvm/ADT/SmallString.h>

using namespace llvm;

namespace {

constexpr RoundingMode toNearest = RoundingMode::NearestTiesToEven;

APInt integerOf(unsigned bits, const uint64_t *words) {
    return words ? APInt(bits, ArrayRef<uint64_t>(words, APInt::getNumWords(bits))) : APInt(bits, 0);
}

void storeWords(const APInt &value, uint64_t *words) {
    std::copy_n(value.getRawData(), value.getNumWords(), words);
}

const fltSemantics &formatOf(LLVMTypeRef type) {
    return unwrap(type)->getFltSemantics();
}

APFloat floatOf(LLVMTypeRef type, const uint64_t *words) {
    return {formatOf(type), integerOf(unwrap(type)->getScalarSizeInBits(), words)};
}

APFloat converted(APFloat value, const fltSemantics &format) {
    bool losesInfo = false;
    value.convert(format, toNearest, &losesInfo);
    return value;
}

using Overflowing = APInt (APInt::*)(const APInt &, bool &) const;

APInt withOverflow(const APInt &a, const APInt &b, Overflowing asSigned, Overflowing asUnsigned,
                   unsigned &broken) {
    bool signedOverflow = false, unsignedOverflow = false;
    (void)(a.*asSigned)(b, signedOverflow);
    APInt result = (a.*asUnsigned)(b, unsignedOverflow);
    broken = (signedOverflow ? EXT_NSW : 0) | (unsignedOverflow ? EXT_NUW : 0);
    return result;
}

APInt divide(ExtIntOperation operation, const APInt &a, const APInt &b, unsigned &broken) {
    const bool isSigned = operation == INT_SDIV || operation == INT_SREM;
    if (b.isZero() || (isSigned && a.isMinSignedValue() && b.isAllOnes())) {
        broken = b.isZero() ? +EXT_DIVIDES_BY_ZERO : +EXT_NSW;
        return a;
    }
    APInt remainder = isSigned ? a.srem(b) : a.urem(b);
    broken = remainder.isZero() ? 0 : EXT_EXACT;
    return operation == INT_SDIV ? a.sdiv(b) : operation == INT_UDIV ? a.udiv(b) : remainder;
}

APInt shift(ExtIntOperation operation, const APInt &a, const APInt &b, unsigned &broken) {
    if (b.uge(a.getBitWidth())) {
        broken = EXT_SHIFTS_TOO_FAR;
        return a;
    }
    if (operation == INT_USHL_SAT || operation == INT_SSHL_SAT)
        return operation == INT_USHL_SAT ? a.ushl_sat(b) : a.sshl_sat(b);
    APInt result = operation == INT_SHL ? a.shl(b) : operation == INT_LSHR ? a.lshr(b) : a.ashr(b);
    if (operation == INT_SHL)
        broken = (result.ashr(b) != a ? EXT_NSW : 0) | (result.lshr(b) != a ? EXT_NUW : 0);
    else
        broken = result.shl(b) != a ? EXT_EXACT : 0;
    return result;
}

APInt funnel(const APInt &high, const APInt &low, unsigned leftBy) {
    return high.shl(leftBy) | low.lshr(high.getBitWidth() - leftBy);
}

APInt count(const APInt &a, unsigned number, bool isBroken, unsigned &broken) {
    broken = isBroken ? EXT_NSW : 0;
    return APInt(64, number).zextOrTrunc(a.getBitWidth());
}

APInt operateOnIntegers(ExtIntOperation operation, const APInt &a, const APInt &b, const APInt &c,
                        unsigned &broken) {
    const unsigned bits = a.getBitWidth();
    switch (operation) {
    case INT_ADD:
        return withOverflow(a, b, &APInt::sadd_ov, &APInt::uadd_ov, broken);
    case INT_SUB:
        return withOverflow(a, b, &APInt::ssub_ov, &APInt::usub_ov, broken);
    case INT_MUL:
        return withOverflow(a, b, &APInt::smul_ov, &APInt::umul_ov, broken);
    case INT_UDIV:
    case INT_SDIV:
    case INT_UREM:
    case INT_SREM:
        return divide(operation, a, b, broken);
    case INT_SHL:
    case INT_LSHR:
    case INT_ASHR:
    case INT_USHL_SAT:
    case INT_SSHL_SAT:
        return shift(operation, a, b, broken);
    case INT_AND:
        return a & b;
    case INT_OR:
        broken = a.intersects(b) ? EXT_DISJOINT : 0;
        return a | b;
    case INT_XOR:
        return a ^ b;
    case INT_UMIN:
        return APIntOps::umin(a, b);
    case INT_UMAX:
        return APIntOps::umax(a, b);
    case INT_SMIN:
        return APIntOps::smin(a, b);
    case INT_SMAX:
        return APIntOps::smax(a, b);
    case INT_UADD_SAT:
        return a.uadd_sat(b);
    case INT_SADD_SAT:
        return a.sadd_sat(b);
    case INT_USUB_SAT:
        return a.usub_sat(b);
    case INT_SSUB_SAT:
        return a.ssub_sat(b);
    case INT_FSHL:
        return funnel(a, b, c.urem(bits));
    case INT_FSHR:
        return funnel(a, b, bits - c.urem(bits));
    case INT_ABS:
        broken = a.isMinSignedValue() ? EXT_NSW : 0;
        return a.abs();
#if APINT_HAS_STANDARD_NAMES
    case INT_CTPOP:
        return count(a, a.popcount(), false, broken);
    case INT_CTTZ:
        return count(a, a.countr_zero(), a.isZero(), broken);
#else
    case INT_CTPOP:
        return count(a, a.countPopulation(), false, broken);
    case INT_CTTZ:
        return count(a, a.countTrailingZeros(), a.isZero(), broken);
#endif
    case INT_CTLZ:
        return count(a, bits - a.getActiveBits(), a.isZero(), broken);
    case INT_BSWAP:
        return a.byteSwap();
    case INT_BITREVERSE:
        return a.reverseBits();
    }
    return a;
}

APFloat::opStatus operateOnFloats(ExtFloatOperation operation, APFloat &a, const APFloat &b,
                                  const APFloat &c) {
    switch (operation) {
    case FLOAT_ADD:
        return a.add(b, toNearest);
    case FLOAT_SUB:
        return a.subtract(b, toNearest);
    case FLOAT_MUL:
        return a.multiply(b, toNearest);
    case FLOAT_DIV:
        return a.divide(b, toNearest);
    case FLOAT_REM:
        return a.mod(b);
    case FLOAT_FMA:
        return a.fusedMultiplyAdd(b, c, toNearest);
    case FLOAT_FLOOR:
        a.roundToIntegral(RoundingMode::TowardNegative);
        break;
    case FLOAT_CEIL:
        a.roundToIntegral(RoundingMode::TowardPositive);
        break;
    case FLOAT_TRUNC:
        a.roundToIntegral(RoundingMode::TowardZero);
        break;
    case FLOAT_ROUND:
        a.roundToIntegral(RoundingMode::NearestTiesToAway);
        break;
    case FLOAT_RINT:
        a.roundToIntegral(toNearest);
        break;
    case FLOAT_MINNUM:
        a = minnum(a, b);
        break;
    case FLOAT_MAXNUM:
        a = maxnum(a, b);
        break;
    case FLOAT_MINIMUM:
        a = minimum(a, b);
        break;
    case FLOAT_MAXIMUM:
        a = maximum(a, b);
        break;
    case FLOAT_NEG:
        a.changeSign();
        break;
    case FLOAT_ABS:
        a.clearSign();
        break;
    case FLOAT_COPYSIGN:
        a.copySign(b);
        break;
    default:
        break;
    }
    return APFloat::opOK;
}

const char *untilNextCall(SmallString<32> text) {
    static auto *const kept = new SmallString<32>;
    *kept = std::move(text);
    return kept->c_str();
}

} // namespace

unsigned ext_int_operate(ExtIntOperation operation, unsigned bits, const uint64_t *const operands[3],
                         uint64_t *result) {
    unsigned broken = 0;
    storeWords(operateOnIntegers(operation, integerOf(bits, operands[0]), integerOf(bits, operands[1]),
                                 integerOf(bits, operands[2]), broken),
               result);
    return broken;
}

int ext_int_compare(unsigned bits, const uint64_t *a, const uint64_t *b, bool is_signed) {
    return APSInt::compareValues(APSInt(integerOf(bits, a), !is_signed),
                                 APSInt(integerOf(bits, b), !is_signed));
}

unsigned ext_int_resize(unsigned bits, const uint64_t *a, unsigned new_bits, bool is_signed,
                        uint64_t *result) {
    const APInt value = integerOf(bits, a);
    storeWords(is_signed ? value.sextOrTrunc(new_bits) : value.zextOrTrunc(new_bits), result);
    return (value.isSignedIntN(new_bits) ? 0 : EXT_NSW) | (value.isIntN(new_bits) ? 0 : EXT_NUW) |
           (value.isNegative() ? EXT_NNEG : 0);
}

const char *ext_int_to_text(unsigned bits, const uint64_t *a, bool is_signed) {
    SmallString<32> text;
    integerOf(bits, a).toString(text, 10, is_signed);
    return untilNextCall(text);
}

bool ext_int_from_text(unsigned bits, const char *text, uint64_t *result) {
    StringRef digits = text;
    const bool isNegative = digits.consume_front("-");
    APInt value;
    const unsigned radix = digits.consume_front("0x") ? 16 : 10;
    if (digits.getAsInteger(radix, value) || value.getActiveBits() > bits)
        return false;
    value = value.zextOrTrunc(bits);
    storeWords(isNegative ? -value : value, result);
    return !isNegative || value.ule(APInt::getSignedMinValue(bits));
}

bool ext_float_operate(ExtFloatOperation operation, LLVMTypeRef type, const uint64_t *const operands[3],
                       uint64_t *result) {
    APFloat value = floatOf(type, operands[0]);
    const auto status =
        operateOnFloats(operation, value, floatOf(type, operands[1]), floatOf(type, operands[2]));
    storeWords(value.bitcastToAPInt(), result);
    return status & APFloat::opInexact;
}

unsigned ext_float_class(LLVMTypeRef type, const uint64_t *a) {
    const APFloat value = floatOf(type, a);
    if (value.isNaN())
        return value.isSignaling() ? CLASS_SNAN : CLASS_NAN - CLASS_SNAN;
    // The classes lie in the order of the numbers, with the zeros at bits 5 and 6.
    const unsigned distance = value.isZero() ? 0 : value.isDenormal() ? 1 : value.isFinite() ? 2 : 3;
    return 1U << (value.isNegative() ? 5 - distance : 6 + distance);
}

LLVMRealPredicate ext_float_compare(LLVMTypeRef type, const uint64_t *a, const uint64_t *b) {
    const LLVMRealPredicate byResult[] = {LLVMRealOLT, LLVMRealOEQ, LLVMRealOGT, LLVMRealUNO};
    return byResult[floatOf(type, a).compare(floatOf(type, b))];
}

void ext_float_convert(LLVMTypeRef type, const uint64_t *a, LLVMTypeRef new_type, uint64_t *result) {
    storeWords(converted(floatOf(type, a), formatOf(new_type)).bitcastToAPInt(), result);
}

void ext_float_from_int(unsigned bits, const uint64_t *a, bool is_signed, LLVMTypeRef type,
                        uint64_t *result) {
    APFloat value(formatOf(type));
    value.convertFromAPInt(integerOf(bits, a), is_signed, toNearest);
    storeWords(value.bitcastToAPInt(), result);
}

bool ext_float_to_int(LLVMTypeRef type, const uint64_t *a, unsigned bits, bool is_signed, uint64_t *result) {
    APSInt value(bits, !is_signed);
    bool isExact = false;
    const auto status = floatOf(type, a).convertToInteger(value, RoundingMode::TowardZero, &isExact);
    storeWords(value, result);
    return status != APFloat::opInvalidOp;
}

void ext_float_from_double(double value, LLVMTypeRef type, uint64_t *result) {
    storeWords(converted(APFloat(value), formatOf(type)).bitcastToAPInt(), result);
}

double ext_float_to_double(LLVMTypeRef type, const uint64_t *a) {
    return converted(floatOf(type, a), APFloat::IEEEdouble()).convertToDouble();
}

void ext_float_ldexp(LLVMTypeRef type, const uint64_t *a, int exponent, uint64_t *result) {
    storeWords(scalbn(floatOf(type, a), exponent, toNearest).bitcastToAPInt(), result);
}

int ext_float_frexp(LLVMTypeRef type, const uint64_t *a, uint64_t *fraction) {
    int exponent = 0;
    storeWords(frexp(floatOf(type, a), exponent, toNearest).bitcastToAPInt(), fraction);
    return exponent;
}

const char *ext_float_to_text(LLVMTypeRef type, const uint64_t *a) {
    SmallString<32> text;
    floatOf(type, a).toString(text, 0, 6);
    return untilNextCall(text);
}

bool ext_float_from_text(LLVMTypeRef type, const char *text, uint64_t *result) {
    APFloat value(formatOf(type));
    if (errorToBool(value.convertFromString(text, toNearest).takeError()))
        return false;
    storeWords(value.bitcastToAPInt(), result);
    return true;
}
