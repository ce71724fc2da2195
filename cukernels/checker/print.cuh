// printf into the checker's own buffer, where a fault cannot lose it. The host does the formatting.
//
// record := its size (4 bytes), the format with its NUL, then for each argument its 4 or 8 bytes,
//           followed, for a string that is not null, by the characters and a NUL
// Records start at multiples of 4. A size of 0 ends the buffer.
#pragma once

#include "access.cuh"

extern "C" __device__ uint32_t __pycumem_access(CheckThread *, uint64_t, uint64_t, uint64_t,
                                                uint32_t);

namespace pycumem {

enum { MAX_PRINTED_STRING = 1 << 20 };

// Counts, and with a target also copies.
struct Printer {
    CheckThread *thread;
    uint32_t place;
    const char *arguments;
    uint64_t argument_bytes; // that can be read
    char *target;
    uint32_t room; // another thread may lengthen a string between counting and copying
    uint32_t size, offset, count;
};

INLINE void put(Printer &printer, char byte) {
    if (printer.size < printer.room) printer.target[printer.size] = byte;
    printer.size++;
}

OUTLINE uint64_t readable_bytes(const CheckThread *thread, const char *start) {
    Target target = aim(thread, (uint64_t)start, CHECK_NO_ORIGIN);
    if (target.id == CHECK_ID_NOTHING || target.is_freed) return 0;
    return target.detail.begin + target.detail.size - (uint64_t)start;
}

// Reports the first of the bytes that is unwritten, or on the stack is tainted.
OUTLINE void check_printed(const Printer &printer, const char *start, uint32_t size) {
    CheckThread *thread = printer.thread;
    uint64_t address = (uint64_t)start;
    Target target = aim(thread, address, CHECK_NO_ORIGIN);
    if (!target.cells && !(target.taints && thread->has_taint)) return;
#pragma unroll 1
    for (uint64_t end = address + size; address < end; address++) {
        if (target.cells && !(written_from(target.cells, address) & 1)) {
            CheckAccess access = {0};
            access.size = access.element_size = access.needed = 1;
            __pycumem_access(thread, address, CHECK_NO_ORIGIN, access.bits(), printer.place);
            return;
        }
        if (target.cells) continue;
        CheckTaint taint = {*(const uint64_t *)(address / 8 * 8 + target.taints)};
        taint.bytes &= 1u << address % 8;
        if (taint.bytes) return report_taint(thread, taint.bits(), printer.place);
    }
}

// A string that runs out of its memory is cut there, and reported as the read of its next byte.
OUTLINE uint32_t put_string(Printer &printer, const char *string, uint32_t limit) {
    uint64_t readable = readable_bytes(printer.thread, string);
    uint32_t length = 0;
#pragma unroll 1
    for (; length < limit && length < readable && string[length]; length++)
        put(printer, string[length]);
    put(printer, 0);
    if (!printer.target)
        check_printed(printer, string, min((uint64_t)min(length + 1, limit), readable));
    if (!printer.target && length < limit && length == readable) {
        CheckAccess access = {0};
        access.size = access.element_size = 1;
        __pycumem_access(printer.thread, (uint64_t)string + length,
                         find(printer.thread, (uint64_t)string), access.bits(), printer.place);
    }
    return length;
}

// An argument that the caller did not pass reads as 0.
OUTLINE uint64_t put_argument(Printer &printer, uint32_t size) {
    uint32_t offset = (printer.offset + size - 1) & -size;
    uint64_t value = 0;
#pragma unroll 1
    for (uint32_t i = 0; i < size; i++) {
        uint8_t byte = offset + size <= printer.argument_bytes ? printer.arguments[offset + i] : 0;
        value |= (uint64_t)byte << 8 * i;
        put(printer, byte);
    }
    if (printer.thread->has_taint && !printer.target && offset + size <= printer.argument_bytes)
        check_printed(printer, printer.arguments + offset, size);
    printer.offset = offset + size;
    printer.count++;
    return value;
}

struct Format {
    const char *at, *end;

    INLINE char next() const {
        return at < end ? *at : 0;
    }
    INLINE bool accept(char wanted) {
        if (next() != wanted) return false;
        at++;
        return true;
    }
};

INLINE int32_t put_number(Printer &printer, Format &format) {
    if (format.accept('*')) return put_argument(printer, 4);
    uint32_t number = 0;
#pragma unroll 1
    for (; format.next() >= '0' && format.next() <= '9'; format.at++)
        number = min(number * 10 + (*format.at - '0'), (uint32_t)MAX_PRINTED_STRING);
    return number;
}

// Whether `letter` is in a set of characters that lie within 64 of the set's first.
template <char First, char... Rest> INLINE bool is_one_of(char letter) {
    constexpr uint64_t set = (1 | ... | ((uint64_t)1 << (Rest - First)));
    return (uint8_t)(letter - First) < 64 && set >> (letter - First) & 1;
}

// Takes arguments exactly as base/format.c will ask for them.
INLINE void put_conversion(Printer &printer, Format &format) {
    while (is_one_of<' ', '#', '+', '-', '0'>(format.next())) format.at++;
    put_number(printer, format);
    int32_t precision = format.accept('.') ? put_number(printer, format) : -1;
    bool is_long = false;
    for (; is_one_of<'h', 'j', 'l', 't', 'z'>(format.next()); format.at++)
        is_long |= *format.at != 'h';
    char letter = format.next();
    format.at++;
    bool is_integer = is_one_of<'X', 'd', 'i', 'o', 'u', 'x'>(letter);
    bool is_wide = is_one_of<'A', 'E', 'F', 'G', 'a', 'e', 'f', 'g', 'p', 's'>(letter);
    if (!is_integer && !is_wide && letter != 'c') return;
    uint64_t value = put_argument(printer, is_wide || (is_integer && is_long) ? 8 : 4);
    if (letter == 's' && value)
        put_string(printer, (const char *)value, min((uint32_t)precision, MAX_PRINTED_STRING));
}

OUTLINE void put_record(Printer &printer, const char *text) {
    printer.size = sizeof(uint32_t);
    printer.offset = printer.count = 0;
    Format format = {text, text + put_string(printer, text, MAX_PRINTED_STRING)};
#pragma unroll 1
    while (format.at < format.end)
        if (*format.at++ == '%') put_conversion(printer, format);
}

INLINE int print(CheckThread *thread, const char *format, const char *arguments, uint32_t place) {
    if (!format) return -1;
    const CheckLaunch *launch = launch_of(thread);
    Printer printer = {thread, place, arguments, readable_bytes(thread, arguments)};
    put_record(printer, format);
    uint32_t size = (printer.size + 3) / 4 * 4, room = launch->output_bytes;
    CheckSummary &summary = open_report(launch)->summary;
    uint64_t at = add_to(summary.output_bytes, size);
    bool fits = at + size <= room;
    if (at < room) *global<uint32_t>(launch->output + at) = fits ? size : 0;
    if (!fits) {
        add_to(summary.output_lost, 1);
        return printer.count;
    }
    printer.target = global<char>(launch->output + at);
    printer.room = size;
    put_record(printer, format);
    return printer.count;
}

} // namespace pycumem
