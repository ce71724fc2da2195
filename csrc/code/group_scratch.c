/* Editing the text of PTX that reads the register. */
#include "code/group_scratch.h"

#include <string.h>

#include "base/text.h"

#define REGISTER "%reserved_smem_offset_1;"
#define LAST_DIRECTIVE "\n.address_size 64"

PtxModule *group_scratch_parse(const char *ptx, Error *error) {
    const char *rest = strstr(ptx, REGISTER) ? strstr(ptx, LAST_DIRECTIVE) : NULL;
    if (!rest) return ptx_parse(ptx, error);
    rest += strlen(LAST_DIRECTIVE);
    Text text = {0};
    text_append(&text, ptx, (size_t)(rest - ptx));
    text_add(&text,
             " .shared .align 8 .b8 " GROUP_SCRATCH "[288];"); /* what their header counts on */
    for (const char *use; (use = strstr(rest, REGISTER)); rest = use + strlen(REGISTER)) {
        text_append(&text, rest, (size_t)(use - rest));
        text_add(&text, GROUP_SCRATCH ";");
    }
    text_add(&text, rest);
    PtxModule *module = text_check(&text, error) ? ptx_parse(text.data, error) : NULL;
    text_free(&text);
    return module;
}
