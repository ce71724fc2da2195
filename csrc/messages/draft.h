/* A finding while it is being put into words.
 *
 * A finding is facts first. Whoever meets the bug fills in a Finding's plain fields, and passes it
 * with any further facts to a function in this folder. That reads no device, ledger or checker:
 *
 *     Draft draft = {.finding = facts};
 *     draft_say(&draft, "%s was freed a second time.", facts.buffer);
 *     draft_detail(&draft, "It had been freed");
 *     draft_site(&draft, freed_at);
 *     draft_say(&draft, ".");
 *     draft_hint(&draft, "Remove one of the two frees.");
 *     return draft_report(&draft, findings, error);
 *
 * Nothing but draft_report fails: it notices if the host ran out of memory on the way.
 */
#ifndef MESSAGES_DRAFT_H
#define MESSAGES_DRAFT_H

#include "code/source.h"
#include "device/finding.h"
#include "messages/phrases.h"

typedef struct {
    Finding finding;
    bool whole_program; /* it is read beside CUDA C, and not beside Python */
    Text message, headline, details, hint;
    Arena arena; /* for the strings that go into sentences */
} Draft;

/* The first goes on with the current line, which is at first the headline. The second starts a line
 * of detail. Both spell out control characters, so a name cannot break a line. */
void draft_say(Draft *draft, const char *format, ...) PRINTF_LIKE(2);
void draft_detail(Draft *draft, const char *format, ...) PRINTF_LIKE(2);
/* Says text of several lines, such as an Error's: each line after the first is a detail. */
void draft_lines(Draft *draft, const char *lines);
/* Says " at k.cu:6", or nothing if the site is unknown. */
void draft_site(Draft *draft, Site site);
/* Adds the detail "`event` at k.cu:6.", or nothing if the site is unknown. */
void draft_event(Draft *draft, const char *event, Site site);
/* After the headline: quotes the finding's own line in its message, and sets its `source`. */
void draft_quote(Draft *draft, SourceSlice line);
/* Ends a sentence with the site of the finding's other half and that line, its `other.source`. */
void draft_other_half(Draft *draft, SourceSlice line);
void draft_hint(Draft *draft, const char *format, ...) PRINTF_LIKE(2);

/* Strings that last as long as the draft. */
const char *draft_format(Draft *draft, const char *format, ...) PRINTF_LIKE(2);
const char *draft_phrase(const Draft *draft, Phrase phrase);

/* Reports the finding, and frees the draft. */
bool draft_report(Draft *draft, Findings *findings, Error *error);

#endif
