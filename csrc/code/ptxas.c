/* Running ptxas -v, and reading its report. Its files are in memory, so nothing is left behind. */
#include "code/ptxas.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The child's standard input, output and error. */
enum { FILE_PTX, FILE_CODE, FILE_REPORT, FILES };

#define FRAME_HEADING "Function properties for "

/* Above the standard three, even if the program has closed those. */
static int open_memory_file(void) {
    int low = memfd_create("ptxas", MFD_CLOEXEC);
    if (low < 0) return -1;
    int high = fcntl(low, F_DUPFD_CLOEXEC, FILES);
    close(low);
    return high;
}

static bool write_all(int file, const char *text) {
    for (size_t left = strlen(text); left;) {
        ssize_t written = write(file, text, left);
        if (written < 0) return false;
        text += written;
        left -= (size_t)written;
    }
    return true;
}

static void read_all(int file, Text *text) {
    char bytes[4096];
    for (ssize_t count;
         !text->failed && (count = pread(file, bytes, sizeof bytes, (off_t)text->length)) > 0;)
        text_append(text, bytes, (size_t)count);
}

/* Returns an errno. The child's status is not read, since the program may reap it first; and it
 * gets no variables, since a preloaded sanitizer would crash it. */
static int run(const char *const *words, const int files[FILES]) {
    posix_spawn_file_actions_t actions;
    pid_t child = 0;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure) return failure;
    for (int i = 0; i < FILES && !failure; i++)
        failure = posix_spawn_file_actions_adddup2(&actions, files[i], i);
    if (!failure)
        failure = posix_spawnp(&child, words[0], &actions, NULL, (char **)words, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    while (!failure && waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
    return failure;
}

static bool fetch_report(const char *ptx, const char *kernel, int target, Text *report,
                         Error *error) {
    const char *named = getenv("PYCUMEM_PTXAS");
    char architecture[32];
    snprintf(architecture, sizeof architecture, "-arch=sm_%d", target);
    const char *words[] = {named && *named ? named : "ptxas",
                           "-v",
                           architecture,
                           "-e",
                           kernel,
                           "/proc/self/fd/0",
                           "-o",
                           "/proc/self/fd/1",
                           NULL};
    int files[FILES] = {0}, opened = 0;
    while (opened < FILES && (files[opened] = open_memory_file()) >= 0) opened++;
    int failure = opened == FILES && write_all(files[FILE_PTX], ptx) ? run(words, files) : errno;
    if (!failure) read_all(files[FILE_REPORT], report);
    while (opened) close(files[--opened]);
    if (!failure) return text_check(report, error);
    return error_set(error, ERROR_UNSUPPORTED, "%s could not be run (%s)", words[0],
                     strerror(failure));
}

/* The number before `unit` in the line that starts at `line`, or 0. */
static uint32_t number_before(const char *line, const char *unit) {
    const char *end = memmem(line, strcspn(line, "\n"), unit, strlen(unit)), *start = end;
    if (!end) return 0;
    while (start > line && start[-1] >= '0' && start[-1] <= '9') start--;
    return (uint32_t)strtoul(start, NULL, 10);
}

bool ptxas_assemble(const char *ptx, const char *kernel, int target, Assembly *assembly,
                    Error *error) {
    if (!fetch_report(ptx, kernel, target, &assembly->report, error)) return false;
    const char *report = text_string(&assembly->report), *summary = strstr(report, ": Used ");
    if (!summary)
        return error_set(error, ERROR_UNSUPPORTED, "ptxas did not assemble it (%.*s)",
                         (int)strcspn(report, "\n"), report);
    uint32_t own = ptxas_frame(assembly, kernel);
    uint32_t with_calls = number_before(summary, " bytes cumulative stack");
    assembly->registers = number_before(summary, " registers");
    assembly->stack_bytes = own > with_calls ? own : with_calls;
    return true;
}

void ptxas_free(Assembly *assembly) {
    text_free(&assembly->report);
}

uint32_t ptxas_frame(const Assembly *assembly, const char *function) {
    size_t length = strlen(function);
    for (const char *at = text_string(&assembly->report); (at = strstr(at, FRAME_HEADING));) {
        at += strlen(FRAME_HEADING);
        if (!strncmp(at, function, length) && at[length] == '\n')
            return number_before(at + length + 1, " bytes stack frame");
    }
    return 0;
}
