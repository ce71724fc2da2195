/* The values that each attribute of a stream may have. */
#include "cudart/runtime/stream_attributes.h"

#include "cudart/runtime/device.h"
#include "gpu/gpu.h"

enum { ID_WINDOW = 1, ID_SYNC_POLICY = 3, ID_PRIORITY = 8, ID_DOMAINS = 9, ID_DOMAIN = 10 };
enum { PERSISTING = 2, LAST_SYNC_POLICY = 4, REMOTE_DOMAIN = 1, DOMAINS = 4 };

int stream_clamp_priority(int priority) {
    if (priority > LEAST_PRIORITY) return LEAST_PRIORITY;
    return priority < GREATEST_PRIORITY ? GREATEST_PRIORITY : priority;
}

bool stream_check_window(App *app, const AccessWindow *window) {
    int widest = 0;
    if (!app_attribute(app, ATTRIBUTE_WIDEST_WINDOW, &widest)) return false;
    if (window->size > (size_t)widest) {
        app_fail(app, CODE_INVALID_VALUE, "its window has %zu bytes, and the limit is %d.",
                 window->size, widest);
        return app_hint(app, "Keep num_bytes within the device's accessPolicyMaxWindowSize.");
    }
    if (!(window->hit_ratio >= 0 && window->hit_ratio <= 1))
        return app_fail(app, CODE_INVALID_VALUE, "its hitRatio, %g, is not from 0 to 1",
                        window->hit_ratio);
    return window->miss != PERSISTING ||
           app_fail(app, CODE_INVALID_VALUE, "its missProp cannot be cudaAccessPropertyPersisting");
}

static bool refuse_id(App *app, int id) {
    return app_fail(app, CODE_INVALID_VALUE, "a stream has no attribute %d", id);
}

bool stream_get_attribute(App *app, const StreamAttributes *attributes, int id,
                          AttributeValue *value) {
    if (!app_require(app, value)) return false;
    switch (id) {
    case ID_WINDOW: value->window = attributes->window; return true;
    case ID_SYNC_POLICY: value->number = attributes->sync_policy; return true;
    case ID_PRIORITY: value->number = attributes->priority; return true;
    case ID_DOMAIN: value->number = attributes->domain; return true;
    case ID_DOMAINS:
        memcpy(value->domains, attributes->domains, sizeof value->domains);
        return true;
    default: return refuse_id(app, id);
    }
}

static bool check_number(App *app, int number, int least, int most) {
    return (number >= least && number <= most) ||
           app_fail(app, CODE_INVALID_VALUE, "its value, %d, is not from %d to %d", number, least,
                    most);
}

static bool check_value(App *app, int id, const AttributeValue *value) {
    switch (id) {
    case ID_WINDOW: return stream_check_window(app, &value->window);
    case ID_SYNC_POLICY: return check_number(app, value->number, 1, LAST_SYNC_POLICY);
    case ID_PRIORITY: return true;
    case ID_DOMAIN: return check_number(app, value->number, 0, REMOTE_DOMAIN);
    case ID_DOMAINS:
        return check_number(app, value->domains[0], 0, DOMAINS - 1) &&
               check_number(app, value->domains[1], 0, DOMAINS - 1);
    default: return refuse_id(app, id);
    }
}

bool stream_set_attribute(App *app, StreamAttributes *attributes, int id,
                          const AttributeValue *value) {
    if (!value) return app_fail(app, CODE_INVALID_VALUE, "its value is a null pointer");
    if (!check_value(app, id, value)) return false;
    if (id == ID_WINDOW) attributes->window = value->window;
    if (id == ID_SYNC_POLICY) attributes->sync_policy = value->number;
    if (id == ID_PRIORITY) attributes->priority = stream_clamp_priority(value->number);
    if (id == ID_DOMAIN) attributes->domain = value->number;
    if (id == ID_DOMAINS) memcpy(attributes->domains, value->domains, sizeof value->domains);
    return true;
}
