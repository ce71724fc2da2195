/* Short names for the kernels of Numba, Thrust, CUB and the like. */
#include "messages/kernel_name.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NAME_BYTES = 72 };

static void add_without_tags(Text *text, const char *name) {
    for (const char *tag; (tag = strstr(name, "[abi:"));) {
        text_append(text, name, (size_t)(tag - name));
        name = tag + strcspn(tag, "]");
        name += *name == ']';
    }
    text_add(text, name);
}

/* The demangler gives up on a symbol of over 1,024 bytes, as CUTLASS's are. Its scopes and its name
 * come first, each after its length. */
static void add_start_of_mangled(Text *text, const char *mangled) {
    char *at = (char *)mangled + strspn(mangled, "_ZNL");
    for (const char *separator = ""; *at >= '1' && *at <= '9'; separator = "::") {
        size_t length = strtoul(at, &at, 10);
        length = strnlen(at, length);
        text_format(text, "%s%.*s", separator, (int)length, at);
        at += length;
    }
    text_add(text, *at == 'I' ? "<...>" : *at == 'E' ? "" : "...");
}

void kernel_name_shorten(Text *text, const CSymbol *symbol) {
    const char *name = symbol->name;
    size_t start = text->length;
    add_without_tags(text, name);
    if (text->failed || text->length - start <= MAX_NAME_BYTES) return;
    text_truncate(text, start);
    if (!strncmp(name, "_Z", 2)) return add_start_of_mangled(text, name);
    size_t outermost = strcspn(name, ":<([");
    if (name[outermost] == ':') text_format(text, "%.*s::", (int)outermost, name);
    text_format(text, "%s%s", symbol->base_name, name[strlen(name) - 1] == '>' ? "<...>" : "");
}
